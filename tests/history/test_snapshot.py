import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import eventually, git


def start_repository(folder):
    git(folder, "init", "--quiet")
    git(folder, "config", "user.name", "Test")
    git(folder, "config", "user.email", "test@example.invalid")


def committed(space, commit):
    """The Lean files of a commit, which must be those that its lock lists."""
    listed = {json.loads(line)["path"] for line in git(space.root, "show", f"{commit}:./lemmata.lock").splitlines()}
    paths = git(space.root, "ls-tree", "-r", "--name-only", commit).split()
    assert listed == {path for path in paths if path.endswith(".lean")}
    return listed


def test_snapshots_of_a_busy_server_match_their_lock_and_leave_the_users_work_alone(space):
    assert "git init" in space.json("snapshot", code=2)["error"]
    start_repository(space.root)
    names = [f"t{n}" for n in range(12)]
    space.state(**dict.fromkeys([*names, "spare"], "1 = 1"))
    space.write("Theorems/Thm_draft.lean", "not yet")
    git(space.root, "add", space.write("staged.txt", "mine"))

    with ThreadPoolExecutor(2) as agents:
        proofs = [agents.submit(space.prove, name, "rfl") for name in names]
        while not all(proof.done() for proof in proofs):
            space.client.snapshot()
    space.client.withdraw("spare")
    assert space.json("snapshot", "-m", "--not an option")["created"]
    assert not space.client.snapshot().created

    assert all(committed(space, commit) for commit in git(space.root, "rev-list", "HEAD").split())
    assert git(space.root, "log", "-1", "--format=%s").strip() == "--not an option"
    status = git(space.root, "status", "--porcelain").splitlines()
    assert "A  staged.txt" in status and "?? Theorems/Thm_draft.lean" in status
    assert not [line for line in status if line[0] not in "A?"]

    merging = space.write(".git/MERGE_HEAD", git(space.root, "rev-parse", "HEAD~1"))
    assert "middle of a merge" in space.json("snapshot", code=1)["error"]
    merging.unlink()

    space.write("Theorems/Thm_t0.lean", "theorem t0 : True := sorry")
    assert "Thm_t0.lean has been edited" in space.json("snapshot", code=1)["error"]


@pytest.mark.parametrize("withdraws", [False, True])
def test_work_goes_on_while_git_reads_the_files(space, tmp_path, withdraws):
    start_repository(repository := space.root.parent)
    space.state(goal="1 = 1", spare="2 = 2")
    (repository / ".git/info/attributes").write_text("Thm_goal.lean filter=gate\n")
    gate = f"touch {tmp_path}/arrived; until test -e {tmp_path}/open; do sleep 0.05; done; cat"
    git(repository, "config", "filter.gate.clean", gate)
    with ThreadPoolExecutor(2) as threads:
        snapshot = threads.submit(space.client.snapshot)
        try:
            eventually((tmp_path / "arrived").exists)
            assert threads.submit(space.prove, "goal", "rfl").result(60).status == "ACCEPTED"
            if withdraws:
                space.client.withdraw("spare")
        finally:
            (tmp_path / "open").touch()
    folders = sorted(path.partition("/")[0] for path in committed(space, snapshot.result().commit))
    assert folders == (["Proofs", "Theorems"] if withdraws else ["Theorems", "Theorems"])
    assert git(repository, "diff", "--cached") == ""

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


def test_a_snapshot_has_the_library_that_the_proofs_were_judged_with(new_space, tmp_path):
    space = new_space()
    space.write("dep/lakefile.toml", 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n')
    space.write("dep/Dep.lean", "def dep := 1")
    lakefile = 'name = "own"\n[[require]]\nname = "dep"\npath = "dep"\n[[lean_lib]]\nname = "Own"\n'
    space.write("lakefile.toml", lakefile)
    space.write("Own.lean", "import Own.Deep")
    space.write("Own/Deep.lean", "import Dep\ndef deep := 1")
    space.write("Own/Step.lean", "theorem step : 1 = 1 := rfl")
    space.write("Own/Draft.lean", "not yet")
    start_repository(space.init().root)
    space.state("import Own", goal="deep = 1")
    assert space.prove("goal", "step", header="import Own\nimport Own.Step").status == "ACCEPTED"

    def snapshot():
        return set(git(space.root, "ls-tree", "-r", "--name-only", space.client.snapshot().commit).split())

    files = snapshot()
    assert {"Own.lean", "Own/Deep.lean", "Own/Step.lean", "dep/Dep.lean", "dep/lakefile.toml"} <= files
    assert "Own/Draft.lean" not in files
    space.write("Own/Deep.lean", "import Dep\ndef deep := 2")
    (space.root / "Own/Step.lean").unlink()
    assert files - snapshot() == {"Own/Step.lean"}
    assert git(space.root, "show", "HEAD:Own/Deep.lean").endswith(":= 2")

    start_repository(space.root / "dep")
    assert "a repository of its own" in space.json("snapshot", code=1)["error"]
    (space.root / "Own.lean").unlink()
    (tmp_path / "Own.lean").touch()
    (space.root / "Own.lean").symlink_to(tmp_path / "Own.lean")
    assert "outside the repository" in space.json("snapshot", code=1)["error"]

import json
from concurrent.futures import ThreadPoolExecutor

from tests.support import git


def test_snapshots_of_a_busy_server_match_their_lock_and_leave_the_users_work_alone(space):
    assert "git init" in space.json("snapshot", code=2)["error"]
    git(space.root, "init", "--quiet")
    git(space.root, "config", "user.name", "Test")
    git(space.root, "config", "user.email", "test@example.invalid")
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

    for commit in git(space.root, "rev-list", "HEAD").split():
        listed = {json.loads(line)["path"] for line in git(space.root, "show", f"{commit}:lemmata.lock").splitlines()}
        assert listed == {
            path for path in git(space.root, "ls-tree", "-r", "--name-only", commit).split() if path.endswith(".lean")
        }
    assert git(space.root, "log", "-1", "--format=%s").strip() == "--not an option"
    status = git(space.root, "status", "--porcelain").splitlines()
    assert "A  staged.txt" in status and "?? Theorems/Thm_draft.lean" in status
    assert not [line for line in status if line[0] not in "A?"]

    merging = space.write(".git/MERGE_HEAD", git(space.root, "rev-parse", "HEAD~1"))
    assert "middle of a merge" in space.json("snapshot", code=1)["error"]
    merging.unlink()

    space.write("Theorems/Thm_t0.lean", "theorem t0 : True := sorry")
    assert "Thm_t0.lean has been edited" in space.json("snapshot", code=1)["error"]

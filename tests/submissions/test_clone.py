"""What git holds is enough to rebuild the graph, and none of it is taken on trust."""

import hashlib
import json

import pytest

from tests.support import commit_all, git

pytestmark = pytest.mark.both_databases

NAMES = ["root", "zebra", "aardvark", "done", "myth"]


@pytest.fixture(scope="module")
def origin(new_shared_space):
    space = new_shared_space().init()
    space.write("Definitions/Def_one.lean", b"def one := 1\r\n")
    space.state("import Definitions.Def_one", root="one = 1", zebra="True", aardvark="True", done="True", myth="False")
    space.prove("root", "(fun _ _ => rfl) zebra done", "zebra", "done")
    space.prove("root", "myth.elim", "myth")
    # Which of these two is circular depends on their order.
    space.prove("zebra", "aardvark", "aardvark")
    space.prove("aardvark", "zebra", "zebra")
    space.prove("done", "trivial")
    space.prove("myth", "id", claim="disprove")
    commit_all(space.root)
    return space


@pytest.fixture
def clone(origin, new_space):
    clone = new_space("another name")
    git(clone.root.parent, "clone", "--config", "core.autocrlf=true", origin.root, clone.root)
    return clone


def graph(space):
    client = space.client
    return {
        name: (
            client.theorem(name).theorem_id,
            client.theorem(name).status,
            client.leaves(name),
            [(s.status, s.proof_type, s.live, s.circular, s.children) for s in client.decompositions(name)],
        )
        for name in NAMES
    }


def test_a_clone_and_sync_give_the_same_graph_and_change_no_file(origin, clone):
    assert ".lemmata" not in git(origin.root, "ls-files")
    assert clone.json("status")["unsynced"] == 12
    clone.json("sync")
    assert graph(clone) == graph(origin)
    assert [leaf.theorem_name for leaf in clone.client.leaves("root").open_leaves] == ["aardvark"]
    assert (clone.client.status().unsynced, git(clone.root, "status", "--porcelain")) == (0, "")


def test_a_clone_believes_neither_its_files_nor_its_lock(clone):
    forged = b"axiom solution : True\n"
    lines = [json.loads(line) for line in clone.workspace.lock_file.read_text().splitlines()]
    for line in lines:
        if line["path"].startswith("Proofs/done/"):
            clone.write(line["path"], forged)
            line["sha256"] = hashlib.sha256(forged).hexdigest()
        if line["path"] == "Theorems/Thm_root.lean":
            line["meaning"] = "0" * 64
    clone.write("lemmata.lock", "".join(json.dumps(line) + "\n" for line in lines))
    clone.write("Theorems/Thm_myth.lean", "theorem myth : True := sorry\n")
    result = clone.sync()
    assert [drift.path for drift in result.drift] == ["Theorems/Thm_myth.lean"]
    assert {refusal.file: refusal.reason for refusal in result.refused}["Theorems/Thm_root.lean"] == "meaning_changed"
    assert clone.client.status().theorems == {"Open": 3, "Proved": 0, "Disproved": 0}

    clone.write("lemmata.lock", "<<<<<<< HEAD\n")
    assert "lemmata.lock, line 1" in clone.json("sync", code=2)["error"]

"""Audits of unfinished work: open leaves, every goal, and what a baseline notices from one night to the next."""

import json
import shutil

import pytest

from lemmata.layout import Workspace
from lemmata.service.audit.checkout import Checkout
from lemmata.service.audit.plan import every_goal
from lemmata.service.core import lockfile
from tests.audit.conftest import culprits, edit_lock, proof_of, swap_proof
from tests.store.records import execute
from tests.support import ENGINES

WARM = ("--engine", "warm")


def test_open_leaves_fail_an_audit_whatever_the_database_says_and_pass_a_partial_one(space):
    space.state(goal="True ∧ 1 = 1", done="True", todo="1 = 1", wrong="1 = 2")
    space.prove("goal", "⟨done, todo⟩", "done", "todo")
    space.prove("goal", "absurd wrong (by decide)", "wrong")
    space.prove("done", "trivial")
    space.prove("wrong", "by decide", claim="disprove")
    space.stop()
    execute(space, "UPDATE node SET status = 'Proved' WHERE status = 'Open'")
    assert space.client.theorem("goal").status == "Proved"
    for engine in ENGINES:
        assert culprits(space, "goal", "--engine", engine) == {"todo": "open_leaf"}
        assert culprits(space, "wrong", "--engine", engine) == {proof_of(space, "wrong")[1]: "disproved"}

    certificate = space.json("audit", "goal", "--partial", *WARM)
    assert (certificate["passed"], certificate["verified"], certificate["open_leaves"]) == (True, False, ["todo"])
    assert certificate["proofs_built"] == 4
    states = {name: space.client.theorem(name).state for name in ("goal", "done", "wrong")}
    assert states == {"goal": "ready-for-verification", "done": "verified", "wrong": "verified"}

    path = swap_proof(space, "done", "theorem solution : 1 = 1 := rfl\n")
    assert culprits(space, "goal", "--partial", *WARM) == {path: "wrong_type"}
    assert culprits(space, "done", "--partial") == {path: "wrong_type"}
    space.prove("done", "True.intro")
    edit_lock(space, path, deprecated=True)
    space.stop()
    assert space.json("audit", "goal", "--partial", *WARM)["passed"]


def test_each_night_covers_every_goal_and_notices_what_was_gained_and_lost(space, tmp_path):
    space.write("Definitions/Def_Size.lean", "def size := 2")
    space.state("import Definitions.Def_Size", main="0 < size ∧ size < 9")
    space.state(step="0 < 2", spare="2 < 9")
    header = "import Definitions.Def_Size"
    space.prove("main", "⟨step, by decide⟩", "step", header=header)
    space.prove("spare", "by decide")
    space.client.create_mission("A step", "step")
    certificate, baseline = space.workspace.state / "certificate.json", tmp_path / "baseline.json"
    night = ("--partial", "--baseline", baseline, *WARM)

    first = space.json("audit", "--partial", *WARM)
    assert {goal["name"]: goal["verified"] for goal in first["goals"]} == {"main": False, "spare": True, "step": False}
    assert (first["passed"], first["verified"], first["theorem_name"]) == (True, False, "")
    shutil.copy(certificate, baseline)
    assert culprits(space) == {"step": "open_leaf"}
    assert space.client.theorem("spare").state == "verified"
    assert "audit that failed" in space.json("audit", "--baseline", certificate, code=2)["error"]
    assert "not a certificate" in space.json("audit", "--baseline", "lemmata.lock", code=2)["error"]

    space.prove("step", "by decide")
    said = space.cli("audit", *night).stdout
    for words in ("VERIFIED 3 goals", "2 more theorems linked; 0 open leaves, from 1", "only Lean's own"):
        assert words in said
    assert sorted(json.loads(certificate.read_bytes())["since"]["verified"]) == ["main", "step"]
    shutil.copy(certificate, baseline)

    # The statement's text stays, and a definition under it is replaced.
    space.json("restate", "Size", space.write("size.lean", "def size := 3"))
    assert culprits(space, "main", *night) == {
        "main": "no_longer_linked",
        "spare": "goal_missing",
        "step": "goal_missing",
    }
    failures = json.loads(certificate.read_bytes())["failures"]
    assert [each["reason"] for each in failures if each["culprit"] == "main"] == ["goal_changed", "no_longer_linked"]
    assert space.client.theorem("spare").state == "verified"


@pytest.mark.parametrize(
    ("sketches", "deprecated", "goals"),
    [
        ({"a": "b", "b": "c"}, "", "a"),
        ({"a": "b"}, "", "ac"),
        ({"a": "b", "b": "a"}, "", "ca"),
        ({"a": "bc"}, "a", "bc"),
    ],
    ids=["a chain", "one apart", "a circle", "under a deprecated theorem"],
)
def test_every_statement_lies_under_some_goal(tmp_path, sketches, deprecated, goals):
    uid = "00000000-0000-0000-0000-000000000000"
    lines = [
        lockfile.StatementLine(f"Theorems/Thm_{name}.lean", "", 1, uid, name, "", deprecated=name in deprecated)
        for name in "abc"
    ]
    for name, children in sketches.items():
        modules = tuple(f"Theorems.Thm_{child}" for child in children)
        lines.append(lockfile.ProofLine(f"Proofs/{name}/p.lean", "", 1, f"Theorems.Thm_{name}", 0, modules))
    (tmp_path / "lemmata.lock").write_bytes(lockfile.encode(lines))
    assert every_goal(Checkout(Workspace(tmp_path)), ["gone"]) == [f"Theorems.Thm_{name}" for name in goals]

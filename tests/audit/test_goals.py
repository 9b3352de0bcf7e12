"""Audits of unfinished work: open leaves, every goal, and what a baseline notices from one night to the next."""

import json
import shutil
from datetime import UTC, datetime

import msgspec
import pytest

from lemmata import wire
from lemmata.layout import Workspace
from lemmata.service.audit.baseline import Baseline
from lemmata.service.audit.checkout import Checkout
from lemmata.service.audit.plan import every_goal
from lemmata.service.core import lockfile
from tests.audit.conftest import culprits, edit_lock, proof_of, swap_proof
from tests.store.records import execute
from tests.support import ENGINES

WARM = ("--engine", "warm")
UID = "00000000-0000-0000-0000-000000000000"
BASE = """\
theorem small : 2 < 9 := by decide
def digit : Fin 9 := ⟨2, small⟩
def limit : Nat → Nat | 0 => 9 | n + 1 => n
def Claim : Prop := digit.val < limit 0
"""
# Lean gives `limit` the helper that it has made for the match in `unused`.
SAME_BASE = "def unused : Nat → Nat | 0 => 1 | k + 1 => k\ntheorem new : True := trivial\n" + BASE.replace(
    "by decide", "Nat.le_add_left 3 6"
)


def test_open_leaves_fail_an_audit_whatever_the_database_says_and_pass_a_partial_one(space):
    space.state(goal="True ∧ 1 = 1", done="True", todo="1 = 1", wrong="1 = 2")
    space.prove("goal", "⟨done, todo⟩", "done", "todo")
    space.prove("goal", "absurd wrong (by decide)", "wrong")
    space.prove("done", "trivial")
    space.client.submit("wrong", "theorem solution : 2 ≠ 1 := by decide", "disprove")  # stored with a derivation
    space.stop()
    execute(space, "UPDATE node SET status = 'Proved' WHERE status = 'Open'")
    assert space.client.theorem("goal").status == "Proved"
    for engine in ENGINES:
        assert culprits(space, "goal", "--engine", engine) == {"todo": "open_leaf"}
        assert culprits(space, "wrong", "--engine", engine) == {proof_of(space, "wrong")[1]: "disproved"}

    certificate = space.json("audit", "goal", "--partial", *WARM)
    assert (certificate["passed"], certificate["verified"], certificate["open_leaves"]) == (True, False, ["todo"])
    assert (certificate["proofs_built"], certificate["disproved"]) == (4, ["Theorems.Thm_wrong"])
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
    space.write("Base.lean", BASE)
    space.write("lakefile.toml", (space.root / "lakefile.toml").read_text() + '\n[[lean_lib]]\nname = "Base"\n')
    space.write("Definitions/Def_Size.lean", "def size := 2")
    space.state("import Definitions.Def_Size", main="0 < size ∧ size < 9")
    space.state(step="0 < 2")
    space.state("import Base", spare="Claim")
    header = "import Definitions.Def_Size"
    space.prove("main", "⟨step, by decide⟩", "step", header=header)
    space.prove("spare", "by unfold Claim; decide", header="import Base")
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
    space.write("Base.lean", SAME_BASE)
    said = space.cli("audit", *night).stdout
    for words in ("VERIFIED 3 goals", "2 more theorems linked; 0 open leaves, from 1", "only Lean's own"):
        assert words in said
    since = json.loads(certificate.read_bytes())["since"]
    assert (sorted(since["verified"]), since["library_changed"]) == (["main", "step"], ["spare"])
    shutil.copy(certificate, baseline)

    # The statements' texts stay. A definition under one is replaced, and one in the library under another is edited.
    space.json("restate", "Size", space.write("size.lean", "def size := 3"))
    space.write("Base.lean", SAME_BASE.replace("0 => 9", "0 => 99"))
    assert culprits(space, *night) == {"main": "no_longer_linked", "spare": "goal_changed"}
    failures = json.loads(certificate.read_bytes())["failures"]
    assert [each["reason"] for each in failures if each["culprit"] == "main"] == ["goal_changed", "no_longer_linked"]
    assert space.client.theorem("step").state == "verified"


def passed(linked, goals="g"):
    """Returns a certificate that has linked these versions of a lemma. A `¬` marks a disproof."""
    modules = {f"Theorems.Thm_{word.removeprefix('¬')}": word for word in linked.split()}
    return wire.Certificate(
        theorem_name="",
        passed=True,
        partial=True,
        goals=[wire.AuditedGoal(name=name) for name in goals],
        linked=list(modules),
        disproved=[module for module, word in modules.items() if word.startswith("¬")],
        lemmata_version="",
        sandboxed=True,
        started_at=datetime.now(UTC),
    )


@pytest.mark.parametrize(
    ("then", "now", "losses"),
    [
        (passed("old"), passed("new"), {}),
        (passed("old"), passed("old"), {}),
        (passed("old"), passed(""), {"lemma": "no_longer_linked"}),
        (passed("old"), passed("¬new"), {"lemma": "no_longer_linked"}),
        (passed("new"), passed("¬new"), {"lemma": "no_longer_linked"}),
        (passed("¬old"), passed(""), {}),
        (passed("¬new"), passed("¬new"), {}),
        (passed("¬new"), passed(""), {"lemma": "no_longer_linked"}),
        (passed("", goals="gh"), passed(""), {"h": "goal_missing"}),
    ],
)
def test_a_baseline_misses_a_goal_or_a_proof_and_takes_no_disproof_for_one(tmp_path, then, now, losses):
    lines = [
        lockfile.StatementLine("Theorems/Thm_old.lean", "", 1, UID, "lemma", "", replaced_by="Theorems.Thm_new"),
        lockfile.StatementLine("Theorems/Thm_new.lean", "", 1, UID, "lemma", "", version=2),
        lockfile.ProofLine("Proofs/old/p.lean", "", 1, "Theorems.Thm_old", 0, disproof=True, stale="broken"),
    ]
    (tmp_path / "lemmata.lock").write_bytes(lockfile.encode(lines))
    (tmp_path / "baseline.json").write_bytes(msgspec.json.encode(then))
    baseline = Baseline(tmp_path / "baseline.json", Checkout(Workspace(tmp_path)))
    assert {loss.culprit: loss.reason for loss in baseline.losses(now)} == losses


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
    lines = [
        lockfile.StatementLine(f"Theorems/Thm_{name}.lean", "", 1, UID, name, "", deprecated=name in deprecated)
        for name in "abc"
    ]
    for name, children in sketches.items():
        modules = tuple(f"Theorems.Thm_{child}" for child in children)
        lines.append(lockfile.ProofLine(f"Proofs/{name}/p.lean", "", 1, f"Theorems.Thm_{name}", 0, modules))
    (tmp_path / "lemmata.lock").write_bytes(lockfile.encode(lines))
    assert every_goal(Checkout(Workspace(tmp_path)), ["gone"]) == [f"Theorems.Thm_{name}" for name in goals]

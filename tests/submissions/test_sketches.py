"""Verdicts from Lean move the graph."""

import pytest

pytestmark = pytest.mark.both_databases


@pytest.fixture(scope="module")
def space(new_shared_space):
    return new_shared_space().init()


def frontier(space, theorem):
    return {leaf.theorem_name: leaf.closability for leaf in space.client.leaves(theorem).open_leaves}


def test_a_sketch_becomes_accepted_when_its_last_child_closes(space):
    space.state(root="1 = 1 ∧ 2 = 2", left="1 = 1", right="2 = 2", idle="3 = 3")
    sketch = space.prove("root", "⟨left, right⟩", "left", "right", "idle")
    assert (sketch.status, sketch.children) == ("SKETCH_ACCEPTED", ["left", "right"])
    assert sketch.unused_imports == ["Theorems.Thm_idle"]
    assert (space.client.theorem("root").state, frontier(space, "root")) == ("conditional", {"left": 0, "right": 0})

    assert space.prove("left", "rfl").closed == ["left"]
    assert (space.client.submission(sketch.id).status, frontier(space, "root")) == ("SKETCH_ACCEPTED", {"right": 1})

    assert space.prove("right", "rfl").closed == ["right", "root"]
    closed, root = space.client.submission(sketch.id), space.client.theorem("root")
    assert (closed.status, closed.accepted_at is not None) == ("ACCEPTED", True)
    assert (root.status, root.state, frontier(space, "root")) == ("Proved", "ready-for-verification", {})
    assert space.prove("idle", "(fun _ => rfl) root", "root").status == "ACCEPTED"


def test_a_circle_proves_nothing_until_one_of_its_theorems_is_proved_another_way(space):
    space.state(hen="True", egg="True")
    assert [space.prove(a, b, b).status for a, b in (("hen", "egg"), ("egg", "hen"))] == ["SKETCH_ACCEPTED"] * 2
    sketches = [sketch for name in ("hen", "egg") for sketch in space.client.decompositions(name)]
    assert [(sketch.live, sketch.circular) for sketch in sketches] == [(True, False), (False, True)]
    assert (space.client.theorem("hen").status, frontier(space, "hen")) == ("Open", {"egg": 1})
    assert "(circular)" in space.cli("show", "hen").stdout

    assert space.prove("hen", "trivial").closed == ["hen", "egg"]


def test_a_sketch_on_a_disproved_lemma_leaves_the_frontier_to_another(space):
    space.state(aim="2 ≠ 3", shortcut="False", detour="2 < 3")
    space.prove("aim", "shortcut.elim", "shortcut")
    assert space.prove("shortcut", "id", claim="disprove").status == "ACCEPTED"
    assert (space.client.theorem("shortcut").status, frontier(space, "aim")) == ("Disproved", {"aim": 0})
    space.prove("aim", "Nat.ne_of_lt detour", "detour")
    assert frontier(space, "aim") == {"detour": 1}


def test_a_disproof_waits_for_its_children_too(space):
    space.state(claim="3 ≤ 2", fact="2 < 3")
    assert space.prove("claim", "Nat.not_le.mpr fact", "fact", claim="disprove").status == "SKETCH_ACCEPTED"
    assert (space.client.theorem("claim").status, frontier(space, "claim")) == ("Open", {"claim": 0})
    space.prove("fact", "by decide")
    assert space.client.theorem("claim").status == "Disproved"


def test_sync_tells_proofs_from_disproofs_and_is_safe_to_repeat(space):
    space.state(**{"A.top": "True", "base": "True", "myth": "1 = 2", "missed": "True"})
    space.write("Solutions/Sol_A_top.lean", "import Theorems.Thm_base\ntheorem solution : True := base\n")
    space.write("Solutions/Sol_base.lean", "theorem solution : True := trivial\n")
    space.write("Solutions/Sol_myth.lean", "theorem solution : 2 ≠ 1 := by decide\n")  # stored with a derivation
    missed = space.write("Solutions/Sol_missed.lean", "theorem solution : 1 = 1 := rfl\n")
    judged = [entry["submission"] for entry in space.json("sync", code=1)["judged"]]
    assert {entry["theorem_name"]: (entry["status"], entry["proof_type"]) for entry in judged} == {
        "A.top": ("ACCEPTED", "prove"),
        "base": ("ACCEPTED", "prove"),
        "myth": ("ACCEPTED", "disprove"),
        "missed": ("WA", "prove"),
    }
    assert space.client.theorem("myth").status == "Disproved"
    assert space.sync().judged == []

    missed.write_text("theorem solution : True := trivial\n")
    assert [(entry.file, entry.submission.status) for entry in space.sync().judged] == [
        ("Solutions/Sol_missed.lean", "ACCEPTED")
    ]


def test_sync_takes_numbered_solutions_as_further_proofs_of_one_theorem(space):
    """Prove2Me names a theorem's second proof `Sol_<slug>_2.lean`."""
    space.state(twice="True")
    space.write("Solutions/Sol_twice.lean", "theorem solution : True := trivial\n")
    space.write("Solutions/Sol_twice_2.lean", "theorem solution : True := ⟨⟩\n")
    assert space.sync().refused == []
    assert space.client.submissions_of("twice").total == 2

import shutil

import pytest

from lemmata.errors import NotFound, Refused
from tests.support import registration


def leaves(space, root):
    return [leaf.theorem_name for leaf in space.client.leaves(root).open_leaves]


@pytest.mark.both_databases
def test_proofs_move_to_the_next_version_or_stay_pinned(space, new_space):
    space.state(step="∀ n : Nat, n * n < 50", fits="3 * 3 < 50", overreaches="100 * 100 < 50")
    space.client.submit(
        "fits",
        b"\xef\xbb\xbfimport Theorems.Thm_step -- Theorems.Thm_step\r\n"
        b"theorem solution : 3 * 3 < 50 := by apply step <;> omega\r\n",
    )
    pinned = space.prove("overreaches", "step 100", "step")
    disproof = space.prove("step", "fun h => absurd (h 8) (by decide)", claim="disprove")
    old = space.client.theorem("step")

    # The correction is made in the registered file itself, as an editor invites.
    file = space.write("Theorems/Thm_step.lean", "theorem step (n : Nat) (h : n < 8) : n * n < 50 := sorry\n")
    result = space.json("restate", "step", file)
    assert [(new["version"], new["path"]) for new in result["versions"]] == [(2, "Theorems/Thm_step_v2.lean")]
    assert file.read_text() == old.preamble + old.formal_statement
    (carried,) = result["carried"]
    assert (carried["theorem_name"], carried["children"]) == ("fits", ["step"])
    assert {entry["submission_id"] for entry in result["stale"]} == {pinned.id, disproof.id}
    assert any(
        b"import Theorems.Thm_step_v2 -- Theorems.Thm_step\r\n" in path.read_bytes()
        for path in space.root.glob("Proofs/fits/*")
    )
    assert space.prove("fits", "step 3", "step").reason == "replaced_statement"
    assert space.json("restate", "step", "Theorems/Thm_step_v2.lean")["carried"][0]["id"] == carried["id"]

    twin = new_space()
    shutil.copytree(space.root, twin.root, ignore=shutil.ignore_patterns(".lemmata"))
    synced = twin.sync()
    assert synced.refused == [] and all("ACCEPTED" in entry.submission.status for entry in synced.judged)
    for each in (space, twin):
        new, first = each.client.theorem("step"), each.client.theorem(old.theorem_id)
        assert (new.version, new.status, first.status, first.state) == (2, "Open", "Disproved", "stale")
        assert (leaves(each, "fits"), leaves(each, "overreaches")) == (["step"], ["overreaches"])
        assert [sketch.stale for sketch in each.client.decompositions("overreaches")] == [True]
        assert each.client.status().unsynced == 0
    assert (twin.root / "lemmata.lock").read_text() == (space.root / "lemmata.lock").read_text()

    space.write("Solutions/Sol_step.lean", "theorem solution : ∀ n : Nat, n < 8 → n * n < 50 := by decide")
    assert space.sync().judged[0].submission.closed == ["step", "fits"]
    assert space.json("audit", "fits")["verified"]


def test_a_corrected_definition_carries_the_statements_that_import_it(space):
    space.write("Definitions/Def_Rate.lean", "def rate : Nat := 1\ndef spare := 0")
    space.state("import Definitions.Def_Rate", two="rate = 2", positive="0 < rate", needs_spare="spare = 0")
    space.prove("positive", "by decide", header="import Definitions.Def_Rate")
    result = space.client.restate("Rate", "def rate : Nat := 2")
    assert sorted(new.name for new in result.versions) == ["Rate", "positive", "two"]
    assert [file.name for file in result.not_carried] == ["needs_spare"]
    assert space.client.theorem("needs_spare").state == "stale"
    assert (space.client.theorem("positive").version, space.client.theorem("positive").status) == (2, "Proved")
    # The old import comes before a Lean error, a wrong type and an unknown import.
    advice = "`Definitions.Def_Rate` is an old version. Import `Definitions.Def_Rate_v2` instead."
    old = "import Definitions.Def_Rate\n"
    for told in (
        space.prove("two", "rfl", header=old),
        space.client.check("positive", f"{old}theorem solution : 0 < rate := by decide"),
        space.client.check("two", f"{old}import Theorems.Thm_nowhere"),
        space.client.split("two", f"{old}theorem solution : rate = 2 := by sorry"),
        space.client.check_drafts("two", f"{old}theorem solution : rate = 2 := rfl", {}),
        registration(space.client, "Thm_late.lean", f"{old}theorem late : rate = 1 := sorry"),
    ):
        assert (told.reason, told.error_message) == ("replaced_statement", advice)
    with pytest.raises(Refused, match="Def_Rate_v2` instead"):
        space.client.restate("needs_spare", f"{old}theorem needs_spare : spare = 0 + 0 := sorry")
    assert space.prove("two", "rfl", header="import Definitions.Def_Rate_v2").status == "ACCEPTED"


def test_a_restatement_may_have_a_new_name_and_must_compile(space):
    space.state(typo="1 = 1", other="2 = 2")
    for text, cause in [
        ("theorem typo : nonsense := sorry", "nonsense"),
        ("theorem other : 3 = 3 := sorry", "registered already"),
    ]:
        assert cause in space.json("restate", "typo", space.write("new.lean", text), code=1)["error"]
    noisy = """#eval show IO Unit from throw (.userError ("".pushn '∀' 5000))\n""" * 5 + "theorem typo : 2 = 2 := sorry"
    refusal = space.json("restate", "typo", space.write("new.lean", noisy), code=1)["error"]
    assert "∀∀∀" in refusal and len(refusal.encode()) <= 8000
    assert space.client.theorem("typo").version == 1
    (new,) = space.client.restate("typo", "theorem mended : 1 = 1 := sorry").versions
    assert (new.path, new.version, space.client.theorem("typo").replaced_by) == (
        "Theorems/Thm_mended.lean",
        2,
        new.module,
    )


@pytest.mark.both_databases
def test_only_an_unused_statement_can_be_withdrawn_and_its_name_is_free_again(space):
    space.state(unused="1 = 2", used="1 = 1", user="1 = 1")
    space.prove("user", "used", "used")
    rejected = space.prove("unused", "rfl")
    assert "Proofs/user/" in space.json("withdraw", "used", code=1)["error"]

    kept = space.json("withdraw", "unused")["kept_as"]
    assert "1 = 2" in (space.root / kept).read_text()
    assert "unused" not in (space.root / "lemmata.lock").read_text()
    with pytest.raises(NotFound):
        space.client.theorem("unused")
    assert space.client.submission(rejected.id).status == "CE"
    assert space.client.status().theorems["Open"] == 2

    space.state(unused="2 = 2")
    assert space.prove("unused", "rfl").status == "ACCEPTED"


def test_deprecation_changes_the_frontier_and_no_status_and_can_be_taken_back(space):
    space.state(parent="1 = 1", child="1 = 1")
    sketch = space.prove("parent", "child", "child")
    lock = (space.root / "lemmata.lock").read_text()
    assert space.json("deprecate", sketch.id)["deprecated_at"]
    assert space.json("deprecate", "child")["deprecated_at"]
    assert leaves(space, "parent") == ["parent"]
    assert (space.root / "lemmata.lock").read_text().count('"deprecated":true') == 2
    for what in (sketch.id, "child"):
        assert space.json("deprecate", what, "--restore")["deprecated_at"] is None
    assert leaves(space, "parent") == ["child"]
    assert (space.root / "lemmata.lock").read_text() == lock
    space.client.deprecate_submission(sketch.id)
    assert space.prove("child", "rfl").closed == ["child", "parent"]


def test_a_third_version_is_tried_with_the_proofs_that_stayed_with_the_first(space):
    space.state(a="1 = 1", b="2 = 2", both="1 = 1 ∧ 2 = 2")
    space.prove("both", "⟨a, b⟩", "a", "b")
    assert len(space.client.restate("a", "theorem a : False ∨ True := sorry").stale) == 1
    mended = space.client.restate("a", "theorem a : 0 + 1 = 1 := sorry")
    assert ([proof.children for proof in mended.carried], mended.stale) == ([["a", "b"]], [])
    other = space.client.restate("b", "theorem b : 1 + 1 = 2 := sorry")
    assert (len(other.carried), other.stale) == (1, [])
    assert leaves(space, "both") == ["a", "b"]


def test_a_pinned_proof_that_is_still_sound_counts_when_it_is_sent_again(space):
    space.write("Definitions/Def_One.lean", "def one := 1")
    space.state(goal="0 < 1")
    proof = "import Definitions.Def_One\ntheorem solution : 0 < one := by decide"
    space.client.submit("goal", proof)
    space.client.restate("One", "def uno := 1")
    assert space.client.theorem("goal").status == "Open"
    again = space.client.submit("goal", proof)
    assert again.closed == ["goal"] and "Import `Definitions.Def_One_v2` instead" in again.warnings[0]
    assert space.client.theorem("goal").status == "Proved"

"""Finding statements, duplicates and notes."""

import pytest

from lemmata.errors import BadInput

pytestmark = pytest.mark.both_databases


@pytest.fixture(scope="module")
def space(shared):
    shared.write("Definitions/Def_Evenness.lean", "/-- Divisible by two. -/\ndef IsEven (n : Nat) := n % 2 = 0")
    shared.write("Theorems/Thm_divides.lean", "/-- Due to Erdős. -/\ntheorem divides (n : Nat) : n.gcd 2 ∣ 2 := sorry")
    shared.sync()
    shared.state("import Definitions.Def_Evenness", twice="∀ n, IsEven (n + n)")
    shared.state(gcd_comm="∀ a b : Nat, a.gcd b = b.gcd a")
    shared.state(**{"Int.gcd_ones": "Int.gcd 1 1 = 1"})
    return shared


def names(space, *arguments, **options):
    return [hit.theorem_name for hit in space.client.search(*arguments, **options).theorems]


def test_by_words_and_constants(space):
    assert names(space, "GCD") == ["gcd_comm", "Int.gcd_ones", "divides"]
    assert names(space, "erdos") == names(space, "dividing gcd") == ["divides"]
    assert sorted(names(space, "even")) == ["Evenness", "twice"]
    assert names(space, "divisible", status="Definition") == ["Evenness"]
    assert names(space, constants=["Nat.gcd"]) == ["divides", "gcd_comm"]
    assert names(space, constants=["Nat.gcd", "Eq"]) == names(space, "comm", constants=["Nat.gcd"]) == ["gcd_comm"]
    assert names(space, constants=["IsEven"]) == ["twice"]
    assert (
        names(space, constants=["gcd"]) == names(space, 'gcd" OR "twice') == names(space, "gcd", status="Proved") == []
    )
    pages = [space.client.search("gcd", limit=2, offset=offset) for offset in (0, 2)]
    assert [(len(page.theorems), page.more) for page in pages] == [(2, True), (1, False)]
    assert [hit["theorem_name"] for hit in space.json("search", "gcd", "-c", "Int.gcd")["theorems"]] == ["Int.gcd_ones"]
    assert "gcd_comm" in space.cli("search", "gcd", "comm").stdout
    for nothing in ("", "+"):
        with pytest.raises(BadInput):
            space.client.search(nothing)


def test_by_part_of_a_name(space):
    assert names(space, "gcd_com") == names(space, "D_COM") == ["gcd_comm"]
    assert names(space, "nt.gcd_on") == names(space, "cd_ one") == ["Int.gcd_ones"]
    assert names(space, "cd_") == ["gcd_comm", "Int.gcd_ones"]
    assert names(space, "cd_", constants=["Int.gcd"]) == ["Int.gcd_ones"]
    assert names(space, "IsEv") == ["Evenness"]
    assert names(space, "gcd_com", status="Proved") == names(space, "gcd_com zz") == []
    assert [space.client.search("cd_", limit=1, offset=offset).more for offset in (0, 1)] == [True, False]


def test_search_follows_changes(space):
    client = space.client
    space.state(moving="7 = 7", leaving="8 = 8")
    space.json("describe", "moving", "--text", "About zebras", "--tag", "Wild Life")
    assert names(space, "zebra") == names(space, "wild") == ["moving"]
    client.note("moving", "Stated wrongly")
    new = client.restate("moving", "theorem moving : 7 ≤ 7 := sorry").versions[0].theorem_id
    assert [hit.theorem_id for hit in client.search("zebra").theorems] == [new]
    assert [note.body_md for note in client.brief("moving").notes] == ["Stated wrongly"]
    client.deprecate("moving")
    client.withdraw("leaving")
    assert names(space, "zebra") == names(space, "leaving") == []


def test_a_duplicate_points_to_the_first(space):
    def add(name, text):
        [job] = space.json("add", space.write(f"drafts/{name}.lean", f"theorem {name}{text} := sorry"))["registered"]
        return job["duplicate_of"] and job["duplicate_of"]["theorem_name"]

    assert add("first", ".{u} (α : Type u) (a : α) : a = a") is None
    assert add("second", ".{v} : ∀ (β : Type v) (b : β), b = b") == "first"
    assert add("narrower", " (α : Type) (a : α) : a = a") is None
    third = space.write("drafts/third.lean", "theorem third.{w} (γ : Type w) (c : γ) : c = c := sorry")
    assert "third has the same type as first" in space.cli("add", third).stdout
    space.client.deprecate("first")
    assert space.client.theorem("third").duplicate_of.theorem_name == "second"
    assert space.client.theorem("second").duplicate_of is None


def test_notes_need_no_mission(space):
    client = space.client
    text = "Induction stalls. See [it][1], `[not](p2m:theorem/divides)`, <p2m:definition/Evenness>, [x](p2m:theorem/no)"
    note = space.json("note", "twice", f"{text}\n\n[1]: p2m:theorem/gcd_comm", "--tag", "attempt")
    assert [(r["type"], r["name"]) for r in note["references"]] == [("theorem", "gcd_comm"), ("definition", "Evenness")]
    assert (note["unresolved"], note["mission_id"], note["is_agent"]) == (["p2m:theorem/no"], None, False)
    client.create_mission("Parity", "twice")
    reply = space.json("note", "--mission", "Parity", "Try strong induction on [it](p2m:theorem/twice)")

    def found(*arguments, **options):
        return [comment.id for comment in client.notes(*arguments, **options).comments]

    assert found("twice") == found(words="INDUCTION") == [reply["id"], note["id"]]
    assert found("gcd_comm") == found(words="stalled induction") == found(tag="attempt") == [note["id"]]
    assert found(mission="Parity", words="induction") == [reply["id"]] and found("divides") == []
    assert "Induction stalls" in space.cli("notes", "twice", "--search", "stall").stdout
    space.json("edit-note", note["id"], "Use omega")
    assert found(words="stalls") == found("gcd_comm") == [] and found(words="omega") == [note["id"]]
    space.json("delete-note", note["id"])
    assert found(words="omega") == [] and found("twice") == [reply["id"]]
    assert "gossip" in space.json("note", "twice", "x", "--tag", "gossip", code=2)["error"]
    assert [e["status"] for e in space.json("events")["events"][-2:]] == ["edited", "deleted"]

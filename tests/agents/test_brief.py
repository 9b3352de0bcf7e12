import msgspec
import pytest

from lemmata import wire
from lemmata.client.workspace.sync import Syncer

pytestmark = pytest.mark.both_databases

# Each statement file, and what replaces its `sorry`.
STATEMENTS = {
    "plain": ("/-- Says -- little. -/\ntheorem plain (n : Nat) : n = n := by sorry", "rfl"),
    "windows": ("-- é𝔸\r\n/- 𝔸 -/ theorem windows :\r\n    True := by sorry\r\n", "trivial"),
    "A.nested": ("namespace A\nopen Box\ntheorem nested : size = 3 := by sorry\nend A\n", "rfl"),
    "Box.dotted": ("theorem Box.dotted.{u} (α : Type u) (a : α) : size = 3 ∧ a = a := by sorry\n", "simp [size]"),
    "Box.guarded": ("namespace Box\nprotected theorem guarded : size = 3 := by sorry\n", "rfl"),
    "rooted": ("namespace Box\ntheorem _root_.rooted : size = 3 := by sorry\nend Box", "rfl"),
    "included": (
        "section\nvariable (n : Nat) (h : 0 < n)\ninclude h\ntheorem included : n ≠ 0 := by sorry\nend",
        "omega",
    ),
    "Box.unclosed": (
        "variable (n : Nat) (h : n < 3)\ninclude h\ntheorem Box.unclosed : n ≠ 3 := by sorry -- so",
        "omega",
    ),
    "opened": ("open Box in\nset_option maxRecDepth 99 in\ntheorem opened : size = 3 := by sorry\n", "rfl"),
    "Box.opened": ("open Nat in\ntheorem Box.opened : succ size = 4 := by sorry\n", "rfl"),
    "tagged": ("/-- Doc. -/\n@[simp] theorem tagged : Box.size = 3 := by sorry\n", "rfl"),
    "aliased": ("theorem aliased : Box.size = 3 := by sorry\ntheorem other_name : Box.size = 3 := aliased\n", "rfl"),
    "matching": ("theorem matching (n : Nat) : (match n with | 0 => 1 | _ + 1 => 1) = 1 := by sorry", "split <;> rfl"),
    "«two words»": ("theorem «two words» : True := by sorry", "trivial"),
    "modular": ("module\npublic theorem modular.{u} (α : Sort u) (a : α) : a = a := by sorry\n", "rfl"),
    "sectioned": ("module\npublic section\ntheorem sectioned : 1 = 1 := by sorry\n", "rfl"),
}


def file_of(name):
    text = STATEMENTS[name][0]
    return "import Definitions.Def_Box\n" + text if "Box" in text else text


@pytest.fixture(scope="module")
def space(shared):
    shared.write("Definitions/Def_Three.lean", "def three := 3")
    shared.write("Definitions/Def_Box.lean", "import Definitions.Def_Three\ndef Box.size := 3")
    files = [shared.write(f"drafts/{number}.lean", file_of(name).encode()) for number, name in enumerate(STATEMENTS)]
    assert Syncer(shared.client, shared.root).add([*files, *shared.root.glob("Definitions/*.lean")]).refused == []
    return shared


@pytest.mark.parametrize("name", STATEMENTS)
def test_the_starter_compiles_up_to_its_sorry(space, name):
    brief = space.client.brief(name)
    assert brief.theorem.preamble + brief.theorem.formal_statement == file_of(name)
    assert "theorem" in brief.theorem.formal_statement and "import" not in brief.theorem.formal_statement
    unfinished = space.client.check(name, brief.starter)
    assert (unfinished.status, len(unfinished.goals)) == ("SORRY", 1), unfinished.error_message
    finished = space.client.check(name, brief.starter.replace("sorry", STATEMENTS[name][1]))
    assert (finished.status, finished.messages) == ("ACCEPTED", []), finished.error_message


def test_the_starter_is_written_once(space):
    brief = space.json("brief", "plain", "--write")
    assert brief["theorem"]["natural_language_statement"] == "Says -- little."
    file = space.root / "Solutions/Sol_plain.lean"
    assert file.read_text() == "/-- Says -- little. -/\ntheorem solution (n : Nat) : n = n := by sorry"
    assert space.sync().judged == []
    file.write_text("my work")
    assert space.json("brief", "plain", "--write")["written"] is None
    assert file.read_text() == "my work"
    file.unlink()


def test_a_brief_tells_the_story(space):
    client = space.client
    space.state("import Definitions.Def_Box", top="Box.size = 3")
    sketch = space.prove("top", "tagged", "tagged")
    client.create_mission("Boxes", "top")
    client.add_milestone("Boxes", "Measure it", theorem="tagged")
    failed = client.submit("tagged", "theorem solution : True := by omega", explanation="A guess")
    client.note("tagged", "Unfold it \x1b[31m", ["strategy"])
    client.claim("tagged")
    brief = client.brief("tagged")
    assert [definition.name for definition in brief.definitions] == ["Box", "Three"]
    assert brief.definitions[1].content == "def three := 3"
    assert msgspec.to_builtins(brief.importance) == {
        "why": "Proving it closes 1 more theorem. Every route to `top` needs it. It has beaten 1 attempt.",
        "closability": 1,
        "parents": ["top"],
        "missions": ["Boxes"],
        "milestones": ["Measure it"],
    }
    assert [(a.id, a.error_message, a.explanation) for a in brief.attempts] == [
        (failed.id, failed.error_message, "A guess")
    ]
    assert brief.claim.username == "owner" and brief.omitted == []
    assert [found.submission_id for found in client.brief("top").sketches] == [sketch.id]
    text = space.cli("brief", "tagged").stdout
    assert all(part in text for part in ("def Box.size", "omega could not", r"Unfold it \x1b[31m", "_root_.solution"))


def test_a_brief_leads_with_the_definitions_in_the_statement(space):
    filler = "".join(f"def filler{number} := {number}\n" for number in range(200))
    tree = "inductive Tree where\n  | leaf\n  | node (left : Tree)\n  deriving Repr"
    depth = "/-- How deep. -/\ndef Tree.depth : Tree → Nat\n  | leaf => three\n  | node left => left.depth + 1"
    space.write("Definitions/Def_Tree.lean", f"import Definitions.Def_Box\n{filler}{tree}\n{depth}\n")
    space.state("import Definitions.Def_Tree", deep="0 < Tree.leaf.depth")
    assert [(each.name, each.content) for each in space.client.brief("deep").declarations] == [
        ("Tree.depth", depth),
        ("Tree", tree),
        ("three", "def three := 3"),
    ]
    text = space.cli("brief", "deep").stdout
    assert text.index("def Tree.depth") < text.index("Why it matters") < text.index("def filler0")
    assert text.count("def three") == 1


def test_a_brief_has_the_parents_sketch_and_the_lemmas_beside_the_leaf(space):
    space.state(parent="1 < 5 ∧ 2 < 5 ∧ 3 < 5", proved="1 < 5", unproved="2 < 5", leaf="3 < 5")
    sketch = space.prove("parent", "⟨proved, unproved, leaf⟩", "proved", "unproved", "leaf")
    space.prove("proved", "by decide")
    [shown] = space.client.brief("leaf").parent_sketches
    assert (shown.theorem_name, shown.submission_id) == ("parent", sketch.id)
    assert shown.content == (space.root / shown.path).read_text()
    assert shown.lemmas == [wire.Lemma("proved", "Theorems.Thm_proved", "1 < 5")]
    text = space.cli("brief", "leaf").stdout
    assert "⟨proved, unproved, leaf⟩" in text and "proved  import Theorems.Thm_proved\n    1 < 5" in text


def test_a_brief_is_bounded(space):
    client = space.client
    space.state("-- " + "long " * 20_000, wordy="True")
    client.describe("wordy", text="word " * 9000)
    for number in range(12):
        client.note("wordy", f"{number} " + "so " * 15_000)
    for number in range(6):
        client.submit("wordy", f"import Missing{number}", explanation="why " * 9000)
    brief = client.brief("wordy")
    assert len(msgspec.json.encode(brief)) < 35_000
    assert brief.notes[0].body_md.startswith("11 ") and "Missing5" in brief.attempts[0].error_message
    assert {"more notes", "more attempts", "the end of the preamble", "the starter file"} <= set(brief.omitted)
    assert client.starter("wordy").content.endswith("long \ntheorem solution : True := by sorry\n")

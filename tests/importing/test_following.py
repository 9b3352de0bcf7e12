"""One project, imported again after each of upstream's commits. Each test goes on from the one before."""

import shutil

import pytest

from lemmata.client.importing import import_lean
from lemmata.service.core import lockfile
from tests.support import Space

pytestmark = pytest.mark.both_databases

FIRST = """\
namespace Up
/-- Twice n. -/
def double (n : Nat) : Nat := n + n
private def triple (n : Nat) : Nat := n + n + n
def spare : Nat := 0
/-- The gap. -/
theorem double_eq (n : Nat) : double n = 2 * n := sorry
theorem comm (n : Nat) : n + n = 2 * n := by omega
theorem double_even (n : Nat) : double n % 2 = 0 := by rw [double_eq]; omega
theorem triple_eq (n : Nat) : triple n = 3 * n := by unfold triple; omega
theorem both (n : Nat) : n ≤ double n ∧ 0 ≤ n := ⟨sorry, by omega⟩
end Up
"""
AGENTS_PROOF = """\
import Theorems.Thm_Up_comm
import Theorems.Thm_helper
theorem solution (n : Nat) : Up.double n = 2 * n :=
  (fun (_ : Up.spare = 0) => (helper n).trans (Up.comm n)) rfl
"""


@pytest.fixture(scope="module")
def space(new_shared_space):
    return new_shared_space().init()


@pytest.fixture(scope="module")
def upstream(space, tmp_path_factory):
    upstream = Space(tmp_path_factory.mktemp("upstream"))
    upstream.write("Up.lean", FIRST)
    upstream.write("Old.lean", "theorem old : 1 = 1 := rfl\n")
    assert import_lean(space.client, upstream.root).theorems == {"proved": 3, "sketch": 2, "leaf": 1}
    space.state("import Definitions.Def_Up_double", helper="∀ n, Up.double n = n + n")
    assert space.prove("helper", "fun _ => rfl", header="import Definitions.Def_Up_double").status == "ACCEPTED"
    assert space.client.submit("Up.double_eq", AGENTS_PROOF).status == "ACCEPTED"
    hole = space.client.starter("Up.both_part1").content.replace("sorry", "unfold double; omega")
    assert space.client.submit("Up.both_part1", hole).status == "ACCEPTED"
    return upstream


def follow(space, upstream, *replacements):
    """Edits the source and imports it, after a dry run that must foretell the same. Returns the changes."""
    text = (upstream.root / "Up.lean").read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    upstream.write("Up.lean", text)
    lock = space.workspace.lock_file.read_bytes()
    foretold = import_lean(space.client, upstream.root, dry_run=True)
    assert space.workspace.lock_file.read_bytes() == lock
    done = import_lean(space.client, upstream.root)
    assert done.problems == 0, [item.message for item in done.items if item.reason]
    changes, expected = ({(c.action, c.kind, c.name) for c in each.changes} for each in (done, foretold))
    assert {change for change in changes if "_part" not in change[2]} == {c for c in expected if "_part" not in c[2]}
    return changes


def having(changes, action):
    return {name for done, _, name in changes if done == action}


def graph(space):
    """Returns the status of each theorem in sight, and the children of its sketches that count."""
    client, found = space.client, {}
    for theorem in (t for status in ("Open", "Proved") for t in client.search(status=status, limit=200).theorems):
        sketches = [sketch for sketch in client.decompositions(theorem.theorem_id) if not sketch.stale]
        found[theorem.theorem_name] = theorem.status, {c.theorem_name for s in sketches for c in s.children}
    return found


def test_an_unchanged_project_changes_nothing(space, upstream):
    lock = space.workspace.lock_file.read_bytes()
    assert space.cli("import", upstream.root).stdout.startswith("Nothing has changed.\n")
    assert space.workspace.lock_file.read_bytes() == lock


def test_a_change_of_words_changes_only_the_description(space, upstream):
    edits = (
        ("Twice n.", "Two times n."),
        ("/-- The gap. -/", "-- Note.\n/-- The gap! -/"),
        (":= n + n\n", ":=\n  n + n\n"),
    )
    assert follow(space, upstream, *edits) == {
        ("described", "definition", "Up_double"),
        ("described", "theorem", "Up.double_eq"),
    }
    shown = space.client.theorem("Up.double_eq")
    assert (shown.version, shown.natural_language_statement, shown.source) == (1, "The gap!", "Up.lean:8")
    assert lockfile.read_lock(space.workspace.lock_file)[shown.path].origin.place == "Up.lean:8"


def test_a_new_definition_restates_nothing_and_a_proof_may_go(space, upstream):
    edits = ("def spare", "def half (n : Nat) := n / 2\ndef spare"), ("by unfold triple; omega", "sorry")
    assert follow(space, upstream, *edits) == {
        ("added", "definition", "Up_half"),
        ("proof_changed", "theorem", "Up.triple_eq"),
    }
    assert (space.client.theorem("Up.triple_eq").state, list(space.root.glob("Proofs/Up_triple*"))) == ("open", [])


def test_a_changed_definition_is_restated_and_the_agents_work_is_carried(space, upstream):
    edits = ("private def triple", "protected def triple"), (": triple n", ": Up.triple n"), ("n + n + n", "3 * n")
    changes = follow(space, upstream, *edits)
    assert having(changes, "restated") >= {"Up_double", "Up.triple_eq", "Up.double_eq"}
    assert having(changes, "carried") == {"helper", "Up.double_eq", "Up.both_part1"}
    assert {name for name, (status, _) in graph(space).items() if status == "Open"} == {"Up.triple_eq"}


def test_what_is_deleted_is_retired_unless_an_agents_proof_uses_it(space, upstream):
    (upstream.root / "Old.lean").unlink()
    lines = [
        line for line in FIRST.splitlines(True) if line.startswith(("def spare", "theorem comm", "theorem double_ev"))
    ]
    changes = follow(space, upstream, *((line, "") for line in lines))
    assert having(changes, "retired") == {"old", "Up.double_even"}
    assert having(changes, "kept") == {"Up.comm", "Up_spare_kept"}
    assert having(changes, "not_carried") == set()
    assert not list(space.root.glob("*/*Up_double_even*"))
    assert follow(space, upstream) == set()


def test_the_graph_is_that_of_a_fresh_import_plus_the_agents_work(space, upstream, new_space):
    fresh = new_space().init()
    import_lean(fresh.client, upstream.root)
    assert graph(fresh) == {
        "Up.double_eq": ("Open", set()),
        "Up.triple_eq": ("Open", set()),
        "Up.both": ("Open", {"Up.both_part1"}),
        "Up.both_part1": ("Open", set()),
    }
    assert graph(space) == {
        "Up.double_eq": ("Proved", {"helper", "Up.comm"}),
        "Up.triple_eq": ("Open", set()),
        "Up.both": ("Proved", {"Up.both_part1"}),
        "Up.both_part1": ("Proved", set()),
        "helper": ("Proved", set()),
        "Up.comm": ("Proved", set()),
    }
    assert [finding for finding in space.client.doctor().findings if finding.level == "error"] == []


def test_a_clone_knows_where_everything_came_from(space, upstream, new_space):
    clone = new_space().init()
    clone.copy(space.root, "Definitions", "Theorems", "Proofs")
    shutil.copy(space.workspace.lock_file, clone.root)
    assert clone.sync().refused == []
    assert graph(clone) == graph(space)
    assert clone.client.theorem("Up.double_eq").natural_language_statement == "The gap!"
    assert import_lean(clone.client, upstream.root).changes == []


def test_an_error_takes_nothing_away_from_the_files_that_need_it(space, tmp_path):
    source = Space(tmp_path / "notes")
    source.write("A.lean", "def eight : Nat := 8\n")
    source.write(
        "B.lean", "import A\ntheorem about : eight = 8 := sorry\ntheorem via : 0 < 8 := (by decide : 0 < eight)\n"
    )
    source.write("C.lean", "theorem last : 2 < 3 := sorry\n")
    assert import_lean(space.client, source.root, open_only=True).problems == 0
    lock = space.workspace.lock_file.read_bytes()
    source.write("A.lean", "def eight : Nat := nonsense\n")
    source.write("C.lean", "theorem last : 2 < 3 := nonsense\n")
    broken = import_lean(space.client, source.root, open_only=True)
    assert {item.name: item.reason for item in broken.items}["last"] == "source_error"
    assert (broken.changes, space.workspace.lock_file.read_bytes()) == ([], lock)

    namesake = Space(tmp_path / "other/notes")
    namesake.write("C.lean", "theorem apart : 3 < 4 := sorry\n")
    first, second = (import_lean(space.client, namesake.root) for _ in range(2))
    assert (first.is_namesake, [change.action for change in first.changes], second.changes) == (True, ["added"], [])


def test_a_kept_lemma_keeps_a_proof_that_no_longer_fits(space, tmp_path):
    source = Space(tmp_path)
    source.write("K.lean", "theorem base : 4 = 4 := sorry\ntheorem kept : 4 = 4 := base\n")
    import_lean(space.client, source.root)
    space.state(user="4 = 4")
    assert space.prove("user", "kept", "kept").status == "SKETCH_ACCEPTED"
    [proof] = space.root.glob("Proofs/kept/*")
    source.write("K.lean", "theorem base : 5 < 6 := sorry\n")
    changes = {(change.action, change.name) for change in import_lean(space.client, source.root).changes}
    assert changes >= {("kept", "kept"), ("not_carried", "kept")}
    assert proof.exists()


def test_a_pushed_in_disproof_is_carried_to_a_changed_statement(space, tmp_path):
    source = Space(tmp_path)
    source.write("S.lean", "theorem small : ∀ n : Nat, n < 5 := sorry\n")
    import_lean(space.client, source.root)
    space.client.submit("small", "theorem solution : ∃ n : Nat, 5 ≤ n := ⟨5, by decide⟩\n", "disprove")
    source.write("S.lean", "theorem small : ∀ n : Nat, n < 5 ∧ n ≠ 9 := sorry\n")
    assert ("carried", "small") in {(c.action, c.name) for c in import_lean(space.client, source.root).changes}
    assert (space.client.theorem("small").version, space.client.theorem("small").status) == (2, "Disproved")

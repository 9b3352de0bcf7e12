"""One Lake project, with every hard case in it, imported once."""

import shutil
from pathlib import Path

import pytest

from lemmata.client.importing import import_lean
from lemmata.service.core.lockfile import read_lock

PROJECT = Path(__file__).with_name("project")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if ".lemmata" not in path.parts}


@pytest.fixture(scope="module")
def space(new_shared_space):
    return new_shared_space().init()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return Path(shutil.copytree(PROJECT, tmp_path_factory.mktemp("source") / "garden"))


@pytest.fixture(scope="module")
def items(space, source):
    before = contents(source)
    imported = space.json("import", source, code=1)
    assert contents(source) == before
    assert imported["theorems"] == {"proved": 31, "sketch": 5, "leaf": 6, "definition": 1, "lost": 1}
    return {item["name"]: item for item in imported["items"]}


def having(items, **wanted):
    return {name for name, item in items.items() if wanted.items() <= item.items()}


def children(space, theorem):
    (sketch,) = space.client.decompositions(theorem)
    return [child.theorem_name for child in sketch.children]


def text(space, item):
    return (space.root / item["path"]).read_text()


def test_sorry_and_axiom_make_leaves_and_what_rests_on_them_is_a_sketch(space, items):
    leaves = {
        "Garden.Tree.mirror_injective": "Garden.Tree.mirror_mirror_part1",
        "Garden.Tree.mirror_mirror": "Garden.Tree.mirror_mirror_part1",
        "after_let_rec": "with_let_rec",
        "above_seven": "collatz_like",
        "three_pos": "instNiceOfNatNat",
    }
    assert having(items, outcome="sketch") == leaves.keys()
    assert having(items, outcome="leaf", reason="") == {"collatz_like", "instNiceOfNatNat", "with_let_rec"}
    for theorem, leaf in leaves.items():
        assert [found.theorem_name for found in space.client.leaves(theorem).open_leaves] == [leaf]


def test_a_statement_keeps_its_authors_text(space, items):
    assert text(space, items["Garden.Tree.size_mirror"]) == (
        "/- Copyright the gardeners. -/\n\n"
        "import Definitions.Def_Garden_Tree\n\n"
        "namespace Garden\nuniverse u\nvariable {α : Type u}\nnamespace Tree\n\n"
        "/-- Mirroring keeps the size. -/\n"
        "@[simp] theorem size_mirror : ∀ t : Tree α, ‖t.mirror‖ = ‖t‖ := by sorry\n\n"
        "end Tree\nend Garden\n"
    )


def test_lemmas_that_a_proof_does_not_name_are_found(space, items):
    assert children(space, "Garden.Tree.size_twice") == ["Garden.Tree.size_mirror"]
    assert items["Garden.Tree.size_single"]["outcome"] == "proved"
    assert "@[defeq, simp] theorem size_node" in text(space, items["Garden.Tree.size_node"])


def test_a_definition_imports_the_lemma_that_it_uses(space, items):
    assert "import Theorems.Thm_Garden_Tree_aux\n" in text(space, items["Garden.Tree.rootIndex"])
    assert children(space, "Garden.Tree.rootIndex_val") == ["Garden.Tree.aux"]


@pytest.mark.parametrize(
    "name",
    [
        "Garden.Tree.size_mirror",  # recursion
        "Garden.Tree.size_default",  # an instance
        "Garden.size_times_zero",  # an implicit variable that nobody declared
        "double_even",  # a private definition
        "even_not",  # mutual
        "odd_not",
        "twice_pos",  # local notation, `include`, and a namespace with only theorems
        "true_add",  # a local instance
        "uses_helper",  # a lemma from another's `where` clause
        "finished_eq",  # after a `variable` that is lost
        "hidden",  # private to a `module`
        "Plot.width_eq",  # a lemma that an attribute made
        "assumed",  # under a command macro
        "own_syntax",  # made by one
        "by_macro",  # a tactic macro that names a lemma
        "guarded",  # under `#guard_msgs`
    ],
)
def test_arrives_proved(space, items, name):
    assert items[name]["outcome"] == "proved"
    assert space.client.theorem(name).status == "Proved"


def test_a_name_or_slug_that_is_taken_gets_a_number(space, items):
    renamed = {name: item["renamed_from"] for name, item in items.items() if item["renamed_from"]}
    assert renamed == {"Garden.Tree.aux_2": "Garden.Tree.aux", "Sum_le.self_2": "Sum_le.self", "solution_2": "solution"}
    assert renamed.keys() <= having(items, outcome="proved")
    assert children(space, "Garden.size_times_zero") == ["Garden.Tree.aux_2"]


def test_what_is_not_carried_over_is_listed_with_its_reason(items):
    assert {name: (item["outcome"], item["reason"]) for name, item in items.items() if item["reason"]} == {
        "unfinished": ("lost", "sorry_in_definition"),
        "about_unfinished": ("lost", "needs_lost"),
        "via_unfinished": ("leaf", "needs_lost"),
        "by_native": ("leaf", "native_code"),
        "wrong_proof": ("leaf", "source_error"),
        "example : ‖(leaf : Tree Nat)‖ = 0 := rfl": ("omitted", "example"),
    }
    assert (items["unfinished"]["file"], items["unfinished"]["line"]) == ("Garden/Sums.lean", 72)


def test_an_imported_theorem_passes_the_audit(space, items):
    assert space.json("audit", "Garden.Tree.rootIndex_val")["verified"]


def test_an_unfinished_definition_is_a_placeholder_on_all_that_rests_on_it(space, items):
    assert having(items, is_placeholder=True) == {"Tidy", "instAddBed"}
    assert '/-- To be defined. -/\n@[extern "lemmata_placeholder"] opaque Tidy (n : Nat) : Prop\n' in text(
        space, items["Tidy"]
    )
    shown = {name: space.client.theorem(name) for name in ("kept_pos", "above_kept", "by_macro")}
    assert [(each.status, each.placeholders) for each in shown.values()] == [
        ("Proved", ["Tidy"]),
        ("Proved", ["Tidy"]),
        ("Proved", []),
    ]
    assert read_lock(space.workspace.lock_file)[shown["kept_pos"].path].placeholders == ("Tidy",)
    certificate = space.json("audit", "above_kept", code=1)
    assert (certificate["verified"], certificate["failures"][0]["reason"]) == (False, "placeholder")


def test_a_partial_audit_leaves_a_placeholder_unverified_whatever_the_lock_says(space, items):
    lock = space.workspace.lock_file.read_bytes()
    space.workspace.lock_file.write_bytes(lock.replace(b'"placeholders":["Tidy"],', b""))
    assert not any(
        getattr(line, "placeholders", ()) == ("Tidy",) for line in read_lock(space.workspace.lock_file).values()
    )
    certificate = space.json("audit", "above_kept", "--partial")
    space.workspace.lock_file.write_bytes(lock)
    [goal] = certificate["goals"]
    assert (certificate["verified"], goal["verified"], goal["placeholders"]) == (False, False, ["Tidy"])
    assert space.client.theorem("above_kept").state != "verified"


def test_a_second_run_adds_only_what_is_new_in_the_source(space, source, items):
    file, before = source / "Garden/Tree.lean", contents(space.root)
    again = import_lean(space.client, file)
    assert contents(space.root) == before
    assert [item.outcome for item in again.items] == [i["outcome"] for i in items.values() if "/Tree" in i["file"]]

    edited = file.read_text().replace("  cases t\n  · rfl\n  · sorry", "  induction t <;> simp_all [mirror]")
    edited = edited.replace("‖t.mirror.mirror‖ = ‖t‖", "‖t‖ = ‖t.mirror.mirror‖")
    file.write_text(edited.replace("scoped notation", "def sapling : Tree Nat := leaf\n\nscoped notation"))
    changed = {item.name: item for item in import_lean(space.client, file).items}
    assert changed["Garden.Tree.mirror_injective"].outcome == "proved"
    assert changed["Garden.Tree.sapling"].path == "Definitions/Def_Garden_Tree_sapling.lean"
    assert changed["Garden.Tree.size"].path == items["Garden.Tree.size"]["path"]
    assert changed["Garden.Tree.size_twice"].path == "Theorems/Thm_Garden_Tree_size_twice_v2.lean"
    assert changed["Garden.Tree.size_twice"].outcome == "proved"

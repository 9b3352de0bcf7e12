"""`add` and `sync` take files in any order and from anywhere."""

import pytest

from lemmata.client.workspace.sync import Syncer


@pytest.fixture(scope="module")
def space(new_shared_space):
    return new_shared_space().init()


def add(space, **files):
    paths = [space.write(f"drafts/{name}.lean", text) for name, text in files.items()]
    return Syncer(space.client, space.root).add(paths)


def test_a_file_may_come_before_those_that_it_imports(space):
    result = add(
        space,
        top="import Theorems.Thm_middle\ntheorem top : two = 2 := sorry",
        middle="import Definitions.Def_two\ntheorem middle : one < two := sorry",
        Def_two="import Definitions.Def_one\ndef two := one + one",
        Def_one="def one := 1",
    )
    assert result.refused == []
    assert [job.name for job in result.registered] == ["top", "middle", "two", "one"]


def test_a_file_may_import_one_that_is_sent_in_a_later_request(space):
    padding = f"-- {'x' * 400_000}\n"
    result = add(
        space,
        early=f"import Definitions.Def_late\n{padding}theorem early : late = 1 := sorry",
        Def_late=f"{padding}def late := 1",
    )
    assert (result.refused, len(result.registered)) == ([], 2)


def test_a_cycle_of_imports_is_refused_and_the_rest_goes_on(space):
    result = add(
        space,
        hen="import Theorems.Thm_egg\ntheorem hen : True := sorry",
        egg="import Theorems.Thm_hen\ntheorem egg : True := sorry",
        itself="import Theorems.Thm_itself\ntheorem itself : True := sorry",
        apart="theorem apart : True := sorry",
    )
    assert [refusal.reason for refusal in result.refused] == ["unknown_import"] * 3
    assert [job.name for job in result.registered] == ["apart"]


def test_a_file_falls_with_the_one_that_it_imports_and_can_be_added_again(space):
    user = "import Definitions.Def_base\ntheorem user : base = 1 := sorry"
    refused = add(space, user=user, Def_base="def base : Nat := true").refused
    assert {refusal.file: refusal.reason for refusal in refused} == {
        "drafts/user.lean": "unknown_import",
        "drafts/Def_base.lean": "compile_error",
    }
    assert add(space, user=user, Def_base="def base : Nat := 1").refused == []


def test_of_two_rivals_in_one_batch_exactly_one_is_registered(space):
    result = add(space, first="theorem Rival.one : 1 = 1 := sorry", second="theorem Rival_one : 2 = 2 := sorry")
    assert (len(result.registered), [refusal.reason for refusal in result.refused]) == (1, ["slug_taken"])


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("notes (final) v2.txt", "spaced"),
        ("Thm_other.lean", "Really.this"),
        ("定理", "bare"),
        ("caf\udce9.lean", "odd"),
    ],
)
def test_a_file_from_outside_is_filed_under_its_theorems_name(space, tmp_path, file, name):
    source = tmp_path / file
    source.write_text(f"theorem {name} : True := sorry\n")
    [job] = space.json("add", source)["registered"]
    assert (job["name"], job["path"]) == (name, f"Theorems/Thm_{name.replace('.', '_')}.lean")
    assert (space.root / job["path"]).read_bytes() == source.read_bytes()
    assert space.prove(name, "trivial").status == "ACCEPTED"


def test_the_same_file_again_is_no_error_and_changes_nothing(space):
    [first] = add(space, once="theorem once : True := sorry").registered
    lock = space.workspace.lock_file.read_bytes()
    [again] = add(space, copy="theorem once : True := sorry").registered
    assert (first.existing, again.existing, again.theorem_id) == (False, True, first.theorem_id)
    assert space.workspace.lock_file.read_bytes() == lock


def test_sync_passes_over_the_files_of_editors(space):
    for name in (".#Thm_x.lean", "Thm_x.lean~", ".Thm_x.lean.swp", "README.md"):
        space.write(f"Theorems/{name}", "not Lean")
    result = space.sync()
    assert (result.refused, result.registered) == ([], [])

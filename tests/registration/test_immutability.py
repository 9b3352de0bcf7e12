"""An edit to a registered file never changes what is checked. It is reported by name, with how to undo it."""

import shutil

import pytest

from tests.support import ENGINES

STATEMENT, DEFINITION = "Theorems/Thm_hard.lean", "Definitions/Def_level.lean"
HEADER = "import Definitions.Def_level\n"


@pytest.fixture(scope="module")
def seeded(new_shared_space):
    space = new_shared_space().init()
    space.write(DEFINITION, "def level := 1\n")
    space.state(HEADER, hard="level = 2", easy="level = 1")
    assert space.prove("easy", "rfl", header=HEADER).status == "ACCEPTED"
    return space


@pytest.fixture
def space(seeded):
    yield seeded
    seeded.client.restore()


@pytest.mark.parametrize("engine", ENGINES)
def test_the_registered_text_is_what_is_checked(space, engine):
    space.write(STATEMENT, "theorem hard : True := by sorry\n")
    space.write(DEFINITION, "def level := 2\n")
    weakened = space.client.check("hard", "theorem solution : True := trivial", engine=engine)
    redefined = space.client.check("hard", f"{HEADER}theorem solution : level = 2 := rfl", engine=engine)
    assert (weakened.status, redefined.status) == ("WA", "CE")
    assert weakened.reason == "wrong_type" and "level = 2" in redefined.error_message
    assert [warning.split()[0] for warning in redefined.warnings] == [STATEMENT, DEFINITION]


def test_a_module_that_must_be_compiled_again_is_taken_from_the_database(space):
    space.write(DEFINITION, "def level := 2\n")
    for entry in (space.workspace.state / "compiled").iterdir():
        shutil.rmtree(entry)
    assert space.client.check("easy", f"{HEADER}theorem solution : level = 1 := rfl").status == "ACCEPTED"


def test_status_sync_and_doctor_name_the_file_and_the_way_back(space):
    space.write(STATEMENT, "theorem hard : True := by sorry\n")
    for command, code in (("status", 0), ("sync", 1), ("doctor", 1)):
        done = space.cli(command)
        assert done.returncode == code
        assert f"{STATEMENT} has been edited" in done.stdout
        assert "lemmata sync --restore" in done.stdout
    assert space.client.theorem("hard").type == "level = 2"


def test_add_refuses_the_edited_file(space):
    space.write(STATEMENT, "theorem hard : True := by sorry\n")
    assert [refusal["reason"] for refusal in space.json("add", STATEMENT, code=1)["refused"]] == ["edited"]


def test_restore_puts_everything_back_and_keeps_the_edits_aside(space):
    [proof] = space.root.glob("Proofs/easy/*.lean")
    originals = {path: path.read_bytes() for path in (space.root / STATEMENT, space.root / DEFINITION, proof)}
    space.write(STATEMENT, "-- my edit\n")
    (space.root / DEFINITION).unlink()
    shutil.rmtree(proof.parent)
    assert sorted(drift.problem for drift in space.client.status().drift) == ["edited", "missing", "missing"]
    result = space.json("sync", "--restore")
    assert {path: path.read_bytes() for path in originals} == originals
    assert [(space.root / backup).read_text() for backup in result["backups"]] == ["-- my edit\n"]
    assert (len(result["restored"]), result["drift"], result["judged"]) == (3, [], [])


def test_a_deleted_lock_is_written_again(space):
    lines = space.workspace.lock_file.read_text().splitlines()
    space.workspace.lock_file.unlink()
    assert space.sync().drift == []
    assert sorted(space.workspace.lock_file.read_text().splitlines()) == sorted(lines)

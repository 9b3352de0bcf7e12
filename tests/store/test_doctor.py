"""Each thing that is kept twice is spoilt in turn. `doctor` finds it, and its advice mends it."""

from contextlib import closing

import pytest

from lemmata.service.core.project import Project
from lemmata.service.upkeep import consistency
from lemmata.service.upkeep.rebuild import rebuild
from lemmata.service.upkeep.restore import restore
from lemmata.settings import Settings
from tests.store.records import execute, files_of

pytestmark = pytest.mark.both_databases
RIGHT, GOAL, LEFT = (f"(SELECT id FROM module WHERE name = '{name}')" for name in ("right", "goal", "left"))


@pytest.fixture(scope="module")
def space(new_shared_space, old_backup):
    space = new_shared_space()
    restore(space.workspace, old_backup, space.database or "", False, False)
    return space


def faults(space):
    with closing(Project(space.workspace, Settings.load(space.workspace))) as project:
        parts = (consistency.graph_faults, consistency.lock_faults, consistency.file_faults)
        return "\n".join(f"{found.level} {found.subject}: {found.text}" for part in parts for found in part(project))


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        (f"UPDATE node SET status = 'Proved' WHERE id = {RIGHT}", "`right`, status: the tables have Proved"),
        (f"UPDATE node SET conflict = true WHERE id = {LEFT}", "`left`, conflict"),
        (f"UPDATE node SET closability = 7 WHERE id = {RIGHT}", "have 7, and the accepted submissions give 1"),
        (f"UPDATE node SET live_sketches = 0 WHERE id = {GOAL}", "`goal`, live_sketches"),
        ("UPDATE node SET level = 0", "`goal`, level"),
        ("DELETE FROM node WHERE id = (SELECT id FROM module WHERE name = 'twice_zero')", "`twice_zero`, row"),
        (f"UPDATE sketch SET live = false WHERE parent = {GOAL}", ": live"),
        ("UPDATE sketch SET circular = false", ": circular"),
        (f"DELETE FROM sketch WHERE parent = {LEFT}", ": row: the tables have none"),
        (f"DELETE FROM edge WHERE child = {RIGHT}", ": children"),
        (f"DELETE FROM closure_member WHERE theorem = {GOAL}", "`right`, record of what it would close"),
        ("DELETE FROM circle_link", "`right`, record of the circle"),
        (f"DELETE FROM reach WHERE theorem = {RIGHT}", "`right`, place in the frontier"),
        ("UPDATE reach SET priority = 5", ": priority"),
        ("UPDATE leaf_count SET leaves = 9", "`goal`, number of open leaves"),
        ("DELETE FROM leaf_count", "`goal`, number of open leaves"),
        (f"UPDATE submission SET status = 'ACCEPTED' WHERE theorem_id = {GOAL}", "give SKETCH_ACCEPTED"),
        (f"UPDATE submission SET status = 'CE' WHERE theorem_id = {LEFT}", "give ACCEPTED"),
    ],
)
def test_a_wrong_table_is_found_and_rebuilt(space, damage, finding):
    files = files_of(space)
    execute(space, damage)
    found = faults(space)
    assert finding in found and "error graph" in found and "lemmata database rebuild" in found
    assert rebuild(space.workspace).mended and faults(space) == "" and files_of(space) == files


def test_a_rejection_that_claims_to_be_accepted_proves_nothing(space):
    [(id,)] = execute(space, "SELECT min(id) FROM submission WHERE status = 'CE'")
    execute(space, f"UPDATE submission SET status = 'ACCEPTED' WHERE id = {id}")
    assert "give PENDING" in faults(space)
    rebuild(space.workspace)
    assert execute(space, f"SELECT status FROM node WHERE id = {RIGHT}") == [("Open",)]
    assert execute(space, "UPDATE submission SET status = 'CE' WHERE status = 'PENDING' RETURNING id") == [(id,)]


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ('"target":"Theorems.Thm_goal"', '"target":"Theorems.Thm_left"', "error lock: The line for Proofs/goal/"),
        ('"disproof":true', '"disproof":false', "differs from the database in `disproof`"),
        ('"name":"left"', '"name":"lift"', "differs from the database in `name`"),
        ("Theorems/Thm_left.lean", "Theorems/Thm_lift.lean", "has no line for Theorems/Thm_left.lean"),
        ("Theorems/Thm_left.lean", "Theorems/Thm_lift.lean", "the database lacks, such as Theorems/Thm_lift.lean"),
    ],
)
def test_a_wrong_line_is_found(space, old, new, finding):
    file = space.workspace.lock_file
    text = file.read_text()
    file.write_text(text.replace(old, new))
    assert finding in faults(space)
    rebuild(space.workspace)
    assert set(file.read_text().splitlines()) >= set(text.splitlines())
    file.write_text(text)


def test_files_that_are_missing_edited_or_stray(space):
    [proof], [disproof] = (list(space.root.glob(f"Proofs/{name}/*")) for name in ("left", "wrong"))
    proof.unlink()
    disproof.write_text("-- edited")
    strays = [space.write(f"Proofs/left/stray{n:02}.lean", "") for n in range(25)]
    strays.append(space.write("Definitions/Def_New.lean", ""))
    found = faults(space)
    assert f"{proof.name} is missing" in found and f"{disproof.name} has been edited" in found
    assert "Proofs/left/stray00.lean is in neither" in found and "Def_New.lean is in neither" in found
    assert "And 6 more" in found
    for stray in strays:
        stray.unlink()
    with closing(Project(space.workspace, Settings.load(space.workspace))) as project:
        project.ledger.restore()
    assert faults(space) == ""


def test_the_commands(space, backend):
    execute(space, "UPDATE leaf_count SET leaves = 9")
    found = space.init().json("doctor", code=1)["findings"]
    assert [finding["subject"] for finding in found if finding["level"] == "error"] == ["graph"]
    assert any(backend in finding["text"].lower() for finding in found if finding["subject"] == "database")
    assert space.json("database", "rebuild")["mended"] == 1
    space.stop()
    assert faults(space) == ""

"""The backups that nobody asks for."""

import os
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from subprocess import CalledProcessError

import pytest

from lemmata.errors import BadInput
from lemmata.layout import data_folder
from lemmata.service.upkeep import archive, automatic_backups, backup_folder
from lemmata.service.upkeep.backup import backup
from lemmata.service.upkeep.restore import restore
from lemmata.settings import Settings
from lemmata.store import schema, sqlite
from tests.store.records import execute, sql
from tests.support import commit_all, eventually, git, has_ended, server_of


def shelved(space, occasion):
    return [file for file in backup_folder.newest_first(space.workspace) if file.stem.endswith(occasion)]


def open_up(space):
    automatic_backups.before_opening(space.workspace, Settings.load(space.workspace))


def test_a_migration_has_a_backup_and_git_clean_loses_nothing(old, tmp_path):
    old.client.note("left", "Written a moment ago")
    [file] = shelved(old, "before-migration")
    with zipfile.ZipFile(file) as members:
        assert sqlite.peek(Path(members.extract(archive.DATABASE, tmp_path)), schema.REVISION_QUERY) == "0001"
    assert file.is_relative_to(data_folder())

    commit_all(old.root)
    server = server_of(old)
    with suppress(CalledProcessError):  # the server may make a file in a folder that git has just emptied
        git(old.root, "clean", "-xdf")
    eventually(lambda: has_ended(server))
    offer = old.json("notes", code=2)["error"]
    assert "`lemmata restore`" in offer and str(shelved(old, "rescued")[0]) in offer
    assert not old.workspace.database.exists()
    old.json("restore")
    assert old.client.notes(words="moment").pagination.total == 1


@pytest.mark.both_databases
def test_a_server_backs_up_once_a_day(new_space, old_backup):
    space = new_space()
    restore(space.workspace, old_backup, space.database or "", False, False)
    yesterday = time.time() - automatic_backups.DAY_SECONDS
    os.utime(backup(space.workspace, None).file, (yesterday, yesterday))
    space.client.keys()
    [file] = eventually(lambda: shelved(space, "daily"))
    assert archive.manifest_of(file).rows["comment"] == 1


def test_only_the_newest_automatic_backups_are_kept_and_all_that_a_person_made(old):
    open_up(old)
    folder = shelved(old, "before-migration")[0].parent
    days = range(backup_folder.KEPT, 0, -1)
    for occasion, kept in (("daily", backup_folder.KEPT - 1), ("manual", backup_folder.KEPT)):
        earlier = [folder / f"lemmata-2020010{day}T000000.000Z-{occasion}.zip" for day in days]
        for file in earlier:
            file.touch()
        made = Path(backup(old.workspace, None, occasion).file)
        assert shelved(old, occasion) == [made, *earlier[:kept]]
    assert len(shelved(old, "before-migration")) == 1


def test_with_no_home_folder_to_write_in_a_backup_is_still_made(old, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(old.workspace.settings_file))
    assert Path(backup(old.workspace, None).file).parent == old.workspace.state / "backups"


@pytest.mark.both_databases
def test_the_offer_can_be_turned_down(new_space, old_backup):
    space = new_space()
    restore(space.workspace, old_backup, space.database or "", False, False)
    file = Path(backup(space.workspace, None).file)
    with pytest.raises(BadInput, match="has a database"):
        automatic_backups.start_anew(space.workspace)
    if space.database:
        sql(space.database, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    for lost in (space.workspace.database, space.workspace.last_database):
        lost.unlink(missing_ok=True)
    with pytest.raises(BadInput, match="lemmata database new"):
        open_up(space)
    space.json("database", "new")
    open_up(space)
    assert execute(space, "SELECT count(*) FROM comment") == [(0,)] and file.exists()


def test_the_offered_backup_brings_back_untracked_files_and_undoes_no_checkout(space):
    space.state(kept="True")
    commit_all(space.root)
    space.state(untracked="1 = 1")
    listing = space.workspace.lock_file.read_text()
    space.state(elsewhere="2 = 2")
    backup(space.workspace, None)
    space.stop()
    space.write("lemmata.lock", listing)
    git(space.root, "clean", "-xdf")
    with pytest.raises(BadInput, match="lemmata restore"):
        open_up(space)
    restore(space.workspace, None, "", False, False)
    status = space.client.status()
    assert (status.theorems["Open"], status.set_aside, status.drift) == (2, 1, [])
    assert git(space.root, "status", "--porcelain").split() == [
        "M",
        "lemmata.lock",
        "??",
        "Theorems/Thm_untracked.lean",
    ]
    assert space.workspace.lock_file.read_text() == listing

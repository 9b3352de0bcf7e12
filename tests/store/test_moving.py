"""`database move` and `database take-over`."""

import json
import shutil
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import psutil
import psycopg
import pytest

from lemmata.errors import BadInput, LemmataError
from lemmata.service.core.outages import Postponed
from lemmata.service.core.project import Project
from lemmata.service.upkeep.move import move, take_over
from lemmata.service.upkeep.restore import restore
from lemmata.settings import Settings
from tests.protocol.serving import serving
from tests.store.records import files_of, rows_of, server, sql, write
from tests.support import LEMMATA, Gate, Space, eventually


def test_a_served_workspace_moves_with_its_tokens_and_pending_work(old, postgres):
    bare, full = postgres.new_guarded_database("s3cret")
    old.init()
    old.write("lemmata.toml", settings := b"# Ours.\r\nprobes = false  # for now")
    with serving(old) as served:
        ada, gate = served.http("ada"), Gate(old)
        pending = old.client.submit("right", f"{gate.wait}\ntheorem solution : 2 = 2 := rfl", wait=False)
        gate.await_arrival()
        done = old.cli("database", "move", full)
        assert done.returncode == 0 and bare in done.stdout and "s3cret" not in done.stdout + done.stderr
        assert sql(full, f"SELECT status FROM submission WHERE uid = '{pending.id}'") == [("PENDING",)]
        gate.open()
        eventually(old.workspace.socket.exists)
        assert ada.get("/verify", submission_id=pending.id, wait=120)["closed"] == ["right", "goal"]
        assert [hit.theorem_name for hit in old.client.search("doubled").theorems] == ["Twice", "twice_zero"]
        old.state(fresh="5 = 5")
        assert old.client.doctor().ok
    assert old.workspace.settings_file.read_bytes() == settings + f'\r\ndatabase = "{bare}"\r\n'.encode()
    assert [name for name, content in files_of(old, state=True).items() if b"s3cret" in content] == [
        ".lemmata/database.secret"
    ]
    assert old.workspace.database_login.stat().st_mode & 0o777 == 0o600


def test_a_move_that_is_cut_short_at_any_step_can_be_repeated(old, postgres):
    url, settings = postgres.new_database(), old.workspace.settings_file.read_bytes()
    due = rows_of(old)

    # Killed in the middle of its transaction.
    with psycopg.connect(url) as obstacle:
        obstacle.execute("CREATE TABLE submission (id int)")
        with subprocess.Popen([LEMMATA, "database", "move", url], cwd=old.root, stderr=subprocess.DEVNULL) as moving:
            eventually(lambda: sql(url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
            for process in psutil.Process(moving.pid).children():
                process.kill()
        obstacle.rollback()
    assert moving.returncode == 3 and old.workspace.settings_file.read_bytes() == settings and rows_of(old) == due

    # The copy was committed, and work went on in SQLite.
    [aside] = move(old.workspace, url).set_aside
    assert rows_of(old) == due
    shutil.copy(aside, old.workspace.database)
    with pytest.raises(BadInput, match="database move"), server(old):
        pass
    old.workspace.settings_file.write_bytes(settings)
    old.workspace.last_database.unlink()
    with server(old) as database:
        write(database)
    due = rows_of(old)
    move(old.workspace, url)
    assert rows_of(old) == due and not old.workspace.database.exists()

    # It had finished, and a server has used the copy.
    with server(old) as database:
        write(database, b"in PostgreSQL")
    due = rows_of(old)
    assert move(old.workspace, url).rows == {}
    shutil.copy(aside, old.workspace.database)
    with pytest.raises(BadInput, match="is not empty"):
        move(old.workspace, url)
    assert rows_of(old) == due


def test_a_move_that_cannot_be_made_changes_nothing(old, old_backup, postgres, tmp_path):
    taken, foreign, empty = (postgres.new_database() for _ in range(3))
    restore(Space(tmp_path / "other").workspace, old_backup, taken, False, False)
    sql(foreign, "CREATE TABLE invoices (id int)")
    with old.opened() as database, database.engine.connect() as connection:
        connection.connection.executescript("PRAGMA foreign_keys = OFF; UPDATE mission SET author_id = 99")
    before = rows_of(old), files_of(old)
    for url, cause in [(taken, "not empty"), (foreign, "not empty"), ("", "Give the"), (empty, "foreign key")]:
        with pytest.raises(LemmataError, match=cause):
            move(old.workspace, url)
    assert (rows_of(old), files_of(old)) == before
    assert sql(empty, "SELECT * FROM pg_tables WHERE schemaname = 'public'") == []


def test_a_clone_takes_over_on_purpose(old, postgres, tmp_path):
    url, clone = postgres.new_database(), Space(tmp_path / "clone")
    clone.configure(database=url)
    with pytest.raises(BadInput, match="nothing to take over"):
        take_over(clone.workspace, "")
    assert Path(*move(old.workspace, url).set_aside).exists()
    with server(old) as displaced:
        assert clone.json("database", "take-over")["database"] == url
        eventually(lambda: displaced.is_displaced)
    with server(clone) as database:
        write(database)
    with pytest.raises(BadInput, match="belongs to another folder"), server(old):
        pass


def test_a_clone_that_is_behind_sets_nothing_aside_until_it_is_told_to(old, postgres, tmp_path):
    def opened(space):
        return closing(Project(space.workspace, Settings.load(space.workspace)))

    with opened(old) as project:
        project.ledger.refresh()
    move(old.workspace, postgres.new_database())
    clone = Space(shutil.copytree(old.root, tmp_path / "behind", ignore=shutil.ignore_patterns(".lemmata", "Proofs")))
    lines = clone.workspace.lock_file.read_text().splitlines(keepends=True)
    clone.write("lemmata.lock", "".join(line for line in lines if '"kind":"proof"' not in line))
    take_over(clone.workspace, "")
    before = rows_of(clone), files_of(clone)
    with opened(clone) as project:
        with pytest.raises(Postponed, match="--set-aside"):
            project.readiness.require()
        assert (rows_of(clone), files_of(clone)) == before
        project.ledger.restore()
        project.ledger.require_settled()
    assert rows_of(clone) == before[0] and sorted(clone.workspace.lock_file.read_text().splitlines(True)) == sorted(
        lines
    )


def test_a_restore_into_another_database_keeps_revocations_and_can_be_undone(space, postgres):
    space.client.create_key("ada", "agent")
    file = space.json("backup")["file"]
    space.client.revoke_key("ada")
    restored = space.json("restore", file, "--database", postgres.new_database())
    assert [bool(key.revoked_at) for key in space.client.keys().keys] == [True]
    with zipfile.ZipFile(restored["set_aside"][0]) as before:
        assert json.loads(before.read("lemmata-backup.json"))["rows"]["api_key"] == 1

"""The migrations make the tables that the code declares, and a database that they cannot serve is left alone."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

import lemmata.service.core.project  # noqa: F401  (it declares every table)
from lemmata.errors import LemmataError
from lemmata.service.upkeep.backup import backup
from lemmata.service.upkeep.rebuild import rebuild
from lemmata.service.upkeep.restore import restore
from lemmata.store import schema, sqlite, text_index
from lemmata.store.database import Database
from tests.store.records import execute, of_the_first_schema, sql

_TEXT_INDEXES = tuple(index.name for index in text_index.ALL)


@pytest.mark.both_databases
def test_the_migrated_schema_is_the_declared_one(new_url):
    with closing(Database(new_url())) as database, database.engine.connect() as connection:
        # No model declares the tables of a full-text index.
        options = {"include_name": lambda name, *_: not (name or "").startswith(_TEXT_INDEXES)}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), SQLModel.metadata) == []


def test_a_database_of_the_first_schema_opens_whole(old):
    with closing(sqlite3.connect(old.workspace.database)) as connection:
        assert connection.execute(schema.REVISION_QUERY).fetchall() == [("0001",)]
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'")
        before = {}
        for (table,) in tables.fetchall():
            rows = connection.execute(f'SELECT * FROM "{table}"')
            columns = ", ".join(f'"{name}"' for name, *_ in rows.description)
            before[f'SELECT {columns} FROM "{table}"'] = rows.fetchall()
    assert len(before) > 20 and all(before.values())
    assert execute(old, schema.REVISION_QUERY) == [(schema.REVISIONS[-1],)]
    assert {query: execute(old, query) for query in before} == before

    client = old.init().client
    assert client.doctor().ok
    assert [client.theorem(name).status for name in ("goal", "left", "wrong")] == ["Open", "Proved", "Disproved"]
    assert [hit.theorem_name for hit in client.search("erdos").theorems] == ["twice_zero"]
    assert [hit.theorem_name for hit in client.search("ice_zer").theorems] == ["twice_zero"]
    assert [note.references[0].name for note in client.notes(words="stalled").comments] == ["left"]
    assert old.prove("right", "rfl").closed == ["right", "goal"]


def test_a_flag_that_was_confirmed_over_counts_as_answered(old):
    with closing(sqlite3.connect(old.workspace.database)) as connection, connection:
        [(theorem, author, at)] = connection.execute("SELECT theorem_id, author_id, created_at FROM review LIMIT 1")
        connection.execute("DELETE FROM review")
        connection.executemany(
            "INSERT INTO review (uid, decision, theorem_id, author_id, created_at, comment) VALUES (?, ?, ?, ?, ?, '')",
            [(*each, theorem, author, at) for each in zip("abcd", ["flag", "confirm", "confirm", "flag"], strict=True)],
        )
    assert execute(old, "SELECT answer FROM review ORDER BY id") == [("b",), (None,), (None,), (None,)]


def refuses_everything(space, old_backup):
    assert "newer Lemmata" in space.json("status", code=3)["error"]
    for work in (lambda w: backup(w, None), lambda w: restore(w, old_backup, "", False, False), rebuild):
        with pytest.raises(LemmataError, match="newer Lemmata"):
            work(space.workspace)


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_sqlite_database_from_a_newer_version_keeps_every_byte(old, old_backup, tmp_path, journal):
    crashed = of_the_first_schema(tmp_path / "crashed")
    with closing(sqlite3.connect(old.workspace.database, isolation_level=None)) as connection:
        connection.execute(f"PRAGMA journal_mode = {journal}")
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        for file in sqlite.files_of(old.workspace.database):  # with the change still in the log
            shutil.copy(file, crashed.workspace.state)

    def content():
        return {f: f.read_bytes() for f in sqlite.files_of(crashed.workspace.database) if not f.name.endswith("shm")}

    before = content()
    refuses_everything(crashed, old_backup)
    assert content() == before


def test_a_postgresql_database_from_a_newer_version_is_not_written(new_space, old_backup, postgres):
    space, url = new_space(), postgres.new_database()
    space.configure(database=url)
    restore(space.workspace, old_backup, "", False, False)
    sql(url, "UPDATE alembic_version SET version_num = '9999'")
    versions = "SELECT xmin::text FROM home UNION ALL SELECT xmin::text FROM alembic_version UNION ALL "
    before = sql(url, versions := f"{versions} SELECT xmin::text FROM module")
    refuses_everything(space, old_backup)
    assert sql(url, versions) == before


def test_a_damaged_database_is_refused_with_the_way_to_rebuild_it(old):
    path = old.write(".lemmata/lemmata.db", "not a database" * 100)
    assert "lemmata sync" in old.json("status", code=3)["error"]
    assert path.read_text() == "not a database" * 100

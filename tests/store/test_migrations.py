"""The migrations make the tables that the code declares, and a database that they cannot serve is left alone."""

import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from lemmata.store import graph_tables, shared_tables, tables, task_tables, team_tables
from lemmata.store.database import Database
from lemmata.store.location import sqlite_url


@pytest.mark.both_databases
def test_the_migrated_schema_is_the_declared_one(new_url):
    declared = {
        getattr(value, "__tablename__", None)
        for m in (tables, graph_tables, shared_tables, task_tables, team_tables)
        for value in vars(m).values()
    }
    assert declared >= SQLModel.metadata.tables.keys()
    with (
        closing(Database(new_url())) as database,
        database.engine.connect() as connection,
    ):
        # SQLite makes the tables of a full-text index itself, so no model declares them.
        options = {"include_name": lambda name, *_: not (name or "").startswith(("module_text", "comment_text"))}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), SQLModel.metadata) == []


@pytest.fixture
def bare(new_space):
    space = new_space()
    space.configure()
    space.workspace.make_state()
    return space


def test_a_database_from_a_newer_version_is_refused_and_kept(bare):
    path = bare.workspace.state / "lemmata.db"
    Database(sqlite_url(bare.workspace)).close()
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        assert "newer Lemmata" in bare.json("status", code=3)["error"]
        assert connection.execute("SELECT version_num FROM alembic_version").fetchall() == [("9999",)]


def test_a_damaged_database_is_refused_with_the_way_to_rebuild_it(bare):
    path = bare.write(".lemmata/lemmata.db", "not a database" * 100)
    assert "lemmata sync" in bare.json("status", code=3)["error"]
    assert path.read_text() == "not a database" * 100

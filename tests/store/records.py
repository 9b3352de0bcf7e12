"""A workspace with a history, which costs no Lean.

first_schema.db.gz is the database of a workspace that Lemmata ran with the first schema. Every table has rows:

    goal ← left (Proved, verified), right (claimed; a circular sketch, and two rejections, one with a NUL)
    wrong (Disproved), spare (restated), twice_zero, the definition Twice
    the mission Both with a milestone, a note, a review, an audit, ada's key and bob's revoked one
"""

import gzip
from contextlib import closing
from pathlib import Path

import psycopg
from sqlalchemy import select, text
from sqlmodel import SQLModel

from lemmata.settings import Settings
from lemmata.store import queries, text_index
from lemmata.store.home import open_as_server
from tests.support import REPOSITORY, Space

UNCOPIED = {"home", "shared_job"}


def of_the_first_schema(root):
    """It has the database alone. A server or a restore writes the files."""
    space = Space(root)
    space.write("lemmata.toml", "# Ours.\nprobes = false  # for now\n")
    space.write("lean-toolchain", (REPOSITORY / "lean-toolchain").read_text())
    space.write(".lemmata/lemmata.db", gzip.decompress(Path(__file__).with_name("first_schema.db.gz").read_bytes()))
    return space


def rows_of(space):
    """All of the project's record, as the models read it."""
    with space.opened() as database, database.engine.connect() as connection:
        selects = {name: select(table) for name, table in SQLModel.metadata.tables.items() if name not in UNCOPIED}
        selects |= {index.name: text(f"SELECT rowid, terms FROM {index.name}") for index in text_index.ALL}
        # The first schema let a NUL in.
        return {
            name: sorted(repr(tuple(row)).replace("\\x00", "\ufffd") for row in connection.execute(query))
            for name, query in selects.items()
        }


def files_of(space, state=False):
    paths = (path for path in space.root.rglob("*") if path.is_file())
    found = {str(path.relative_to(space.root)): path for path in paths}
    return {
        name: path.read_bytes() for name, path in found.items() if state or not name.startswith((".lemmata", ".lake"))
    }


def execute(space, *statements):
    with space.opened() as database, database.engine.begin() as connection:
        results = [connection.exec_driver_sql(statement) for statement in statements]
        return results[-1].all() if results[-1].returns_rows else None


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def server(space):
    return closing(open_as_server(space.workspace, Settings.load(space.workspace)))


def write(database, content=b"data"):
    with database.writing() as session:
        queries.keep_content(session, content)

"""Writers on SQLite pass one connection on. Nothing else passes from one to the next."""

from contextlib import closing

import pytest
from sqlmodel import select

from lemmata.store.database import Database
from lemmata.store.location import sqlite_file
from lemmata.store.sqlite import files_of
from lemmata.store.tables import User


def add(database, name, fails=False):
    with database.writing() as session:
        session.add(User(username=name))
        session.flush()
        if fails:
            raise KeyError(name)


def test_a_failed_or_inner_block_leaves_nothing_to_the_next_and_closing_folds_the_log(tmp_path):
    with closing(Database(sqlite_file(path := tmp_path / "test.db"))) as database:
        add(database, "first")
        with database.writing() as outer:
            with pytest.raises(KeyError):
                add(database, "undone", fails=True)
            add(database, "inner")
            outer.add(User(username="outer"))
        with pytest.raises(KeyError):
            add(database, "undone too", fails=True)
        add(database, "last")
        with database.reading() as session:
            assert session.exec(select(User.username).order_by(User.id)).all() == ["first", "inner", "outer", "last"]
        assert database.engine.pool.checkedout() == 1
    assert files_of(path) == [path]

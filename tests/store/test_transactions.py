"""`Database.writing`, and prepared statements beside SQLAlchemy's ordinary path."""

from contextlib import closing

import pytest
from sqlalchemy import bindparam, select
from sqlalchemy.exc import IntegrityError

from lemmata.store import queries
from lemmata.store.database import Database, on_commit
from lemmata.store.prepared import Prepared, insert_row
from lemmata.store.tables import EnvironmentRow, User

pytestmark = pytest.mark.both_databases


@pytest.fixture(scope="module")
def database(new_url):
    with closing(Database(new_url())) as database:
        yield database


def names(database):
    with database.reading() as session:
        return set(session.scalars(select(User.username)))


def test_an_action_runs_after_the_commit_and_under_the_write_lock(database):
    seen = []
    with database.writing() as session:
        session.add(User(username="committed"))
        on_commit(session, lambda: seen.append(("committed" in names(database), database.is_writer())))
        assert seen == []
    assert seen == [(True, True)]


def test_a_block_that_raises_stores_nothing_and_runs_no_action(database):
    seen = []
    with pytest.raises(IntegrityError), database.writing() as session:
        on_commit(session, seen.append, "ran")
        insert_row(session, User, username="twice")
        insert_row(session, User, username="twice")
    assert seen == [] and "twice" not in names(database)


def test_a_block_may_hold_other_transactions_until_it_uses_its_session(database):
    with database.writing() as outer:
        with database.writing() as inner:
            inner.add(User(username="inner"))
        outer.add(User(username="outer"))
    assert {"inner", "outer"} <= names(database)


def test_prepared_statements_store_and_load_what_the_ordinary_ones_do(database):
    values = {"toolchain": "∀ a\0b", "imports": ["Init", "\ud800"], "library_rev": ""}
    with database.writing() as session:
        session.add(ordinary := EnvironmentRow(digest="ordinary", **values))
        prepared = insert_row(session, EnvironmentRow, digest="prepared", **values)
        assert prepared.id == ordinary.id + 1
    for id in (ordinary.id, prepared.id):
        with database.reading() as one, database.reading() as other:
            row = queries.by_id(one, EnvironmentRow, id)
            assert row.model_dump() == other.get_one(EnvironmentRow, id).model_dump()
            assert (row.toolchain, row.imports, row.current) == ("∀ a\ufffdb", ["Init", "\ufffd"], True)
    assert row.created_at == prepared.created_at


def test_a_loaded_row_is_the_sessions_own_and_follows_an_update(database):
    with database.writing() as session:
        id = insert_row(session, User, username="before").id
    with database.writing() as session:
        user = queries.by_id(session, User, id)
        assert session.get_one(User, id) is user
        user.username = "after"
        queries.update(session, User, [id], agent="a\0")
        assert user.agent == "a\ufffd"
    with database.reading() as session:
        assert session.execute(select(User.username, User.agent).where(User.id == id)).one() == ("after", "a\ufffd")


def test_a_list_may_be_longer_than_a_statement_has_parameters(database):
    with database.writing() as session:
        user = insert_row(session, User, username="among many")
    with database.reading() as session:
        assert user.id in queries.by_ids(session, User, range(70_000))
        assert [found.id for found in queries.by_uids(session, User, ["\0", '"', user.uid])] == [user.id]


def test_a_statement_that_is_finished_only_when_it_runs_is_refused(database):
    statement = Prepared(select(User.id).where(User.id.in_(bindparam("ids", expanding=True))))
    with database.reading() as session, pytest.raises(ValueError, match="OneOf"):
        statement.run(session, ids=[1])

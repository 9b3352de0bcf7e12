from collections import Counter
from contextlib import closing, contextmanager

import pytest
from hypothesis import given
from sqlalchemy import select, text
from sqlalchemy.exc import IntegrityError
from sqlmodel import Session

from lemmata.graph import Outcome, Status
from lemmata.store import schema
from lemmata.store.database import Database
from lemmata.store.graph import GraphStore
from lemmata.store.graph_tables import Node, Sketch
from tests.graph.histories import check_states, histories, replay, seeded

pytestmark = pytest.mark.both_databases


@pytest.fixture(scope="module")
def engine(new_url):
    with closing(Database(new_url())) as database:
        with database.engine.begin() as connection:
            # No test commits, so statistics would say that these tables are empty, however large they are.
            for table in schema.own_tables(connection) if database.is_shared else ():
                connection.exec_driver_sql(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")
        yield database.engine


def examples(engine, check, on_sqlite):
    """A query costs more in PostgreSQL, and the algorithms are the same."""
    count = on_sqlite if engine.dialect.name == "sqlite" else on_sqlite // 5
    seeded(count)(given(history=histories())(check))()


@pytest.fixture
def session(engine):
    """Never committed, so the next test finds the tables empty."""
    with Session(engine) as session:
        yield session


@pytest.fixture
def store(session):
    return GraphStore(session)


def build(store, size, sketches):
    """Theorems 0 to size - 1, and proof sketches numbered from 0, each given as (parent, *children)."""
    with store.editing() as graph:
        for theorem in range(size):
            graph.add_theorem(theorem)
        for id, (parent, *children) in enumerate(sketches):
            graph.add_sketch(id, parent, children, disproof=False, order=id)


def check_tables(session, oracle):
    def rows(model):
        return {row.id: row for row in session.connection().execute(select(model))}

    check_states(oracle, rows(Node), rows(Sketch))
    store = GraphStore(session)
    for root in oracle.theorems:
        leaves = oracle.leaves(root)
        assert store.leaves(root, limit=100) == (leaves, len(leaves))


def test_the_tables_match_the_oracle_after_every_step(engine):
    def check(history):
        with Session(engine) as session:
            store = GraphStore(session)
            for oracle in replay(history, store):
                check_tables(session, oracle)
            by_status, conflicts = store.counts()
            assert Counter(by_status) == Counter(oracle.status.values())
            assert store.conflicts() == oracle.conflicts
            assert conflicts == len(oracle.conflicts)

    examples(engine, check, 150)


def test_many_changes_can_be_written_together(engine):
    def check(history):
        with Session(engine) as session:
            with GraphStore(session).editing() as graph:
                *_, oracle = replay(history, graph)
            check_tables(session, oracle)

    examples(engine, check, 60)


def test_changes_written_together_see_each_other_and_the_saved_graph(store):
    build(store, 3, [(0, 1, 2)])
    with store.editing() as graph:
        graph.add_theorem(3)
        graph.add_sketch(1, 1, [2, 3], disproof=False, order=1)
        graph.add_sketch(2, 2, [], disproof=False, order=2)
    assert store.leaves(0, limit=10) == ([(3, 2)], 1)


def test_nothing_is_written_when_an_edit_fails(store):
    build(store, 1, [])
    with pytest.raises(LookupError, match="no theorem 7"), store.editing() as graph:
        graph.add_sketch(0, 0, [], disproof=False, order=0)
        graph.add_sketch(1, 0, [7], disproof=False, order=1)
    assert store.sketches_of(0) == []
    assert store.theorems([0])[0].status is Status.OPEN


def test_an_id_cannot_be_used_twice(session, store):
    build(store, 2, [(0, 1)])
    with pytest.raises(IntegrityError), session.begin_nested():
        store.add_theorem(1)
    with pytest.raises(IntegrityError):
        store.add_sketch(0, 1, [], disproof=False, order=1)


def test_an_unknown_sketch_is_refused(store):
    with pytest.raises(LookupError):
        store.set_deprecated(7, True)


@pytest.mark.parametrize("watched", [False, True])
def test_leaves_come_in_pages_best_first(store, watched):
    build(store, 7, [(0, 1, 2, 3, 4), (3, 5), (5, 6)])
    if watched:
        store.watch(0)
    assert store.is_watched(0) == watched
    assert not store.is_watched(3)
    assert store.leaves(0, limit=2) == ([(6, 2), (1, 0)], 4)
    assert store.leaves(0, limit=3, offset=2) == ([(2, 0), (4, 0)], 4)
    assert store.leaves(0, limit=2, offset=9) == ([], 4)


def test_sketches_come_earliest_first_with_their_children_in_order(store):
    build(store, 4, [])
    store.add_sketch(1, 0, [3, 1, 3, 2], disproof=False, order=9)
    store.add_sketch(2, 0, [1], disproof=True, order=5)
    found = [(s.id, s.children, s.disproof, s.live) for s in store.sketches_of(0)]
    assert found == [(2, (1,), True, False), (1, (3, 1, 2), False, True)]


@pytest.mark.parametrize(
    ("depth", "limit", "expected"),
    [
        (0, 9, ([], True)),
        (1, 9, ([0], True)),
        (2, 9, ([0, 1, 2], True)),
        (3, 9, ([0, 1, 2, 3], False)),
        (9, 4, ([0, 1, 2, 3], False)),
        (9, 2, ([0, 1], True)),
    ],
)
def test_descendants_list_each_sketch_once_and_say_when_they_are_cut(store, depth, limit, expected):
    build(store, 4, [(0, 1, 2), (1, 3), (2, 3), (3, 0)])
    sketches, cut = store.descendants(0, depth, limit)
    assert ([sketch.id for sketch in sketches], cut) == expected


def test_a_long_chain_closes_in_one_cascade(store, backend):
    depth = 10_000 if backend == "sqlite" else 2000
    build(store, depth + 1, [(n, n + 1) for n in range(depth)])
    assert store.leaves(0, limit=5) == ([(depth, depth)], 1)
    outcome = store.add_sketch(depth, depth, [], disproof=False, order=depth)
    leaf_first = tuple(range(depth, -1, -1))
    assert outcome == Outcome(closed=leaf_first, completed=leaf_first)
    assert store.counts().by_status[Status.PROVED] == depth + 1


@contextmanager
def counting_work(session):
    """Counts the instructions that SQLite runs or the rows that PostgreSQL reads, which unlike time do not vary."""
    work = Counter()
    if session.get_bind().dialect.name == "postgresql":
        rows_read = text("SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables")
        before = session.scalar(rows_read)
        yield work
        work["instructions"] = int(session.scalar(rows_read) - before)
        return
    sqlite = session.connection().connection.driver_connection
    sqlite.set_progress_handler(lambda: work.update(["instructions"]), 1)
    yield work
    sqlite.set_progress_handler(None, 1)


def work_to_add(engine, size, sketches, parent, children):
    with Session(engine) as session:
        store = GraphStore(session)
        build(store, size, sketches)
        store.watch(0)
        with counting_work(session) as work:
            store.add_sketch(len(sketches), parent, children, disproof=False, order=len(sketches))
        return work["instructions"]


def at_the_foot_of_a_chain(n):
    return [(k, k + 1) for k in range(n)], n, [n + 1]


def on_top_of_a_chain(n):
    return [(k, k + 1) for k in range(n, 1, -1)], 1, [2]


def a_shortcut_in_a_chain(n):
    return [(k, k + 1) for k in range(n)], n // 2, [n // 2 + 3]


def another_user_of_a_popular_lemma(n):
    return [(k, n + 1) for k in range(n)], n, [n + 1]


def a_proof_in_a_large_tree(n):
    return [(k, 2 * k + 1, 2 * k + 2) for k in range(n // 2)], n, []


@pytest.mark.parametrize(
    "case",
    [
        at_the_foot_of_a_chain,
        on_top_of_a_chain,
        a_shortcut_in_a_chain,
        another_user_of_a_popular_lemma,
        a_proof_in_a_large_tree,
    ],
)
def test_the_work_of_a_verdict_does_not_grow_with_the_graph(engine, case):
    small, large = (work_to_add(engine, n + 2, *case(n)) for n in (100, 2000))
    assert 0 < large <= 1.1 * small

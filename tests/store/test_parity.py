"""The places where the two databases would answer differently, if left to themselves."""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest
from sqlmodel import select

from lemmata.errors import BadInput
from lemmata.service.reading import terms
from lemmata.store import browsing, queries, team_queries, text_index
from lemmata.store.database import Database
from lemmata.store.faults import Unavailable
from lemmata.store.location import sqlite_file
from lemmata.store.tables import Audit, Content, EnvironmentRow, Module

pytestmark = pytest.mark.both_databases


@pytest.fixture(scope="module")
def database(new_url):
    with closing(Database(new_url())) as database:
        yield database


@pytest.fixture
def session(database):
    """Never committed."""
    with database.reading() as session:
        yield session


def add_modules(session, *names, **values):
    session.add(environment := EnvironmentRow(digest="", toolchain="", library_rev=""))
    author, sha256 = queries.account(session, "owner"), queries.keep_content(session, b"")
    values |= {"kind": "problem", "sha256": sha256, "meaning": "", "author_id": author.id}
    rows = [Module(name=n, module=n, folded=n, environment_id=environment.id, **values) for n in names]
    for row in rows:
        session.add(row)
        session.flush()
        terms.index_module(session, row)
    session.expire_all()
    return rows


def test_names_sort_by_code_point_and_only_ascii_has_case(session):
    names = ["a_b", "B", "ab", "A.c", "É", "é", "z", "_x", "α"]
    add_modules(session, *names)

    def listed(words):
        query = browsing.browse(queries.discoverable(None), None, dict.fromkeys(words.split(), ()), [], "name")
        return [row.name for row in session.exec(query)]

    assert listed("") == sorted(names)
    assert (listed("b"), listed("é"), listed("_"), listed("%")) == (["B", "a_b", "ab"], ["é"], ["_x", "a_b"], [])
    assert queries.names_near(session, "a") == ["_x", "B", "A.c", "a_b", "ab", "z", "É", "é", "α"]


def test_a_search_finds_what_sqlites_own_index_does(session):
    words = "the a is generously generous general dying dies die skies sky ponies pony news new sings sing 1s 1 ωσ ω"
    words = [*words.split(), "x" * 70 + "ing", "x" * 70, "\u1041ing", "a\u1041ing", "ア" * 100]
    rows = add_modules(session, *words)
    with closing(sqlite3.connect(":memory:")) as reference:
        reference.execute("CREATE VIRTUAL TABLE words USING fts5(word, tokenize = 'porter ascii')")
        reference.executemany("INSERT INTO words VALUES (?)", [terms.words_in(word) for word in words])
        for word in (terms.words_in(word)[0] for word in words):
            due = [rows[n - 1].id for (n,) in reference.execute("SELECT rowid FROM words(?)", [f'"{word}"'])]
            assert due and session.exec(text_index.MODULES.narrow(select(Module.id), Module.id, [word])).all() == due


def test_text_that_a_database_cannot_hold_is_replaced(session):
    odd, kept = "a\0b\ud800c😀\\u0000", "a\ufffdb\ufffdc😀\\u0000"
    [row] = add_modules(session, "t\0", prose=odd, findings=[{odd: odd}])
    assert (row.name, row.prose, row.findings) == ("t\ufffd", kept, [{kept: kept}])
    assert queries.find_module(session, "t\0") is row and queries.find_module(session, odd) is None
    session.add(audit := Audit(author_id=row.author_id, certificate={"ms": float("nan")}))
    session.flush()
    session.refresh(audit)
    assert audit.certificate == {"ms": None}


def test_the_longest_names_and_texts_fit_their_indexes(session):
    chance = random.Random(0)
    longest = "".join(chr(chance.randrange(0x20000, 0x2A000)) for _ in range(200))
    prose = " ".join(chance.randbytes(4).hex() for _ in range(5000)) + f" {longest * 20}"
    [row] = add_modules(session, longest, prose=prose)
    assert queries.account(session, longest).username == longest
    assert session.exec(text_index.MODULES.narrow(select(Module.id), Module.id, [prose[:8]])).all() == [row.id]


def test_a_time_comes_back_in_utc(session):
    moment = datetime(2027, 3, 28, 2, 30, 0, 123456, timezone(timedelta(hours=-7)))
    [row] = add_modules(session, "t", created_at=moment)
    assert row.created_at == moment and row.created_at.tzinfo is UTC


def test_large_numbers_and_long_lists(session):
    [row] = add_modules(session, "t")
    assert queries.page(session, select(Module), 2**31, 2**31) == ([], 1)
    many = range(70_000)
    assert queries.by_ids(session, Module, many) == {row.id: row}
    assert queries.with_stale_evidence(session, many) == queries.superseded_among(session, many) == set()
    assert team_queries.reviews(session, many) == []


def test_a_reader_has_a_snapshot_and_holds_up_no_writer(new_url):
    with closing(Database(new_url())) as database, database.reading() as session:
        assert session.exec(select(Content)).all() == []
        with database.writing() as writer:
            queries.keep_content(writer, b"later")
        assert session.exec(select(Content)).all() == []


def test_a_nul_from_lean_or_an_agent(space):
    client = space.client
    space.write("Theorems/Thm_t.lean", '/-- a\0b -/\ntheorem t : "\0" = "\0" := sorry')
    assert space.sync().refused == [] and client.theorem("t").natural_language_statement.strip() == "a\ufffdb"
    verdict = client.submit("t", '#eval (throw (.userError "a\\x00b") : IO Unit)')
    assert verdict.status == "CE" and "a\ufffdb" in verdict.error_message
    assert client.submit("t", "import «a\0b»").status == "FAILED"
    assert client.submit("t", 'theorem solution : "\0" = "\0" := rfl').status == "ACCEPTED"
    with pytest.raises(BadInput, match="NUL"):
        client.search("a\0b")


def test_a_full_file_is_an_outage(tmp_path):
    with closing(Database(sqlite_file(tmp_path / "small.db"))) as database, database.reading() as session:
        session.connection().exec_driver_sql("PRAGMA max_page_count = 1").close()
        with pytest.raises(Unavailable, match="disk is full"):
            queries.keep_content(session, bytes(2**20))

"""Full-text search: FTS5 in SQLite, and a GIN index of arrays in PostgreSQL.

The caller splits text into terms, each of letters and digits. Here they are only stemmed and looked up.
"""

import sqlite3
import threading
from collections.abc import Collection, Iterable
from contextlib import closing
from functools import lru_cache
from typing import Any, TypeVar

from sqlalchemy import (
    Connection,
    Dialect,
    Integer,
    Select,
    String,
    column,
    delete,
    insert,
    inspect,
    literal,
    select,
    table,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import ARRAY, NullType, Text, TypeDecorator
from sqlmodel import Session

S = TypeVar("S", bound=Select[Any])
_FTS5 = "fts5(terms, tokenize = 'porter ascii', detail = none, columnsize = 0)"


class _Stemmer:
    """Stems terms with SQLite's tokenizer, so that a search finds the same in either database."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sqlite: sqlite3.Connection | None = None
        self._stems = lru_cache(maxsize=2**16)(self._look_up)

    def _look_up(self, term: str) -> list[str]:
        with self._lock:
            if self._sqlite is None:
                self._sqlite = sqlite3.connect(":memory:", check_same_thread=False)
                self._sqlite.execute(f"CREATE VIRTUAL TABLE words USING {_FTS5}")
                self._sqlite.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, row)")
            with closing(self._sqlite.execute("INSERT INTO words VALUES (?)", [term])) as cursor:
                # A stem may end in the middle of a character.
                found = cursor.execute("SELECT CAST(term AS BLOB) FROM stems").fetchall()
            self._sqlite.rollback()
        return [stem.decode(errors="backslashreplace") for (stem,) in found]

    def __call__(self, terms: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(stem for term in terms for stem in self._stems(term)))


stems_of = _Stemmer()


class _Wanted(TypeDecorator[Collection[str]]):
    impl, cache_ok = NullType, True

    def process_bind_param(self, terms: Any, dialect: Dialect) -> str | list[str]:
        return " ".join(f'"{term}"' for term in terms) if dialect.name == "sqlite" else stems_of(terms)


class _HasAll(FunctionElement[Any]):
    inherit_cache = True


@compiles(_HasAll)
def _compile(element: _HasAll, compiler: SQLCompiler, **options: Any) -> str:
    whole_row, stems, wanted = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{whole_row} MATCH {wanted}" if compiler.dialect.name == "sqlite" else f"{stems} @> {wanted}::text[]"


class TextIndex:
    def __init__(self, name: str) -> None:
        self.name = name
        self._table = table(
            name, column("rowid", Integer), column("terms", String), column("stems", ARRAY(Text)), column(name)
        )
        ALL.append(self)

    def create(self, connection: Connection) -> None:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"CREATE VIRTUAL TABLE IF NOT EXISTS {self.name} USING {_FTS5}")
        elif not inspect(connection).has_table(self.name):
            connection.exec_driver_sql(
                f'CREATE TABLE {self.name} (rowid integer PRIMARY KEY, terms text, stems text[] COLLATE "C")'
            )
            connection.exec_driver_sql(f"CREATE INDEX ON {self.name} USING gin (stems) WITH (fastupdate = off)")

    def add(self, session: Session, entries: Iterable[tuple[int, Iterable[str]]]) -> None:
        """Adds ids that are not in the index yet, each with its terms."""
        rows: list[dict[str, Any]] = [{"rowid": id, "terms": " ".join(dict.fromkeys(terms))} for id, terms in entries]
        if session.get_bind().dialect.name != "sqlite":
            rows = [row | {"stems": stems_of(row["terms"].split())} for row in rows]
        session.connection().execute(insert(self._table), rows)

    def put(self, session: Session, id: int, terms: Iterable[str]) -> None:
        session.connection().execute(delete(self._table).where(self._table.c.rowid == id))
        self.add(session, [(id, terms)])

    def _has_all(self, terms: Collection[str]) -> _HasAll:
        return _HasAll(self._table.c[self.name], self._table.c.stems, literal(tuple(terms), _Wanted()))

    def ids_with(self, terms: Collection[str]) -> Select[Any]:
        """Returns a query for the ids that have every term."""
        return select(self._table.c.rowid).where(self._has_all(terms))

    def narrow(self, query: S, id: Any, terms: Collection[str], newest_first: bool = False) -> S:
        """Keeps the rows that have every term, in order of `id`. A page of them costs the same however many match."""
        rowid = self._table.c.rowid
        matching = query.join(self._table, rowid == id).where(self._has_all(terms))
        return matching.order_by(None).order_by(rowid.desc() if newest_first else rowid)


ALL: list[TextIndex] = []
MODULES, COMMENTS, NAMES = TextIndex("module_text"), TextIndex("comment_text"), TextIndex("name_text")

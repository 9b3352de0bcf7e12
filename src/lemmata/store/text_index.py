"""Full-text search. This is the one part of the store that is written for SQLite.

The caller splits text into terms, each of letters and digits. Here they are only stemmed and looked up.
"""

from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from sqlalchemy import Connection, Select, column, delete, insert, table
from sqlmodel import Session

S = TypeVar("S", bound=Select[Any])


class TextIndex:
    def __init__(self, name: str) -> None:
        self._table = table(name, column("rowid"), column("terms"), column(name))

    def create(self, connection: Connection) -> None:
        connection.exec_driver_sql(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS {self._table.name} "
            "USING fts5(terms, tokenize = 'porter ascii', detail = none, columnsize = 0)"
        )

    def put(self, session: Session, id: int, terms: Iterable[str]) -> None:
        if session.connection().dialect.name != "sqlite":
            return
        session.connection().execute(delete(self._table).where(self._table.c.rowid == id))
        session.connection().execute(insert(self._table), {"rowid": id, "terms": " ".join(dict.fromkeys(terms))})

    def narrow(self, query: S, id: Any, terms: Collection[str], newest_first: bool = False) -> S:
        """Keeps the rows that have every term, in order of `id`. A page of them costs the same however many match."""
        rowid, wanted = self._table.c.rowid, " ".join(f'"{term}"' for term in terms)
        matching = query.join(self._table, rowid == id).where(self._table.c[self._table.name].match(wanted))
        return matching.order_by(None).order_by(rowid.desc() if newest_first else rowid)


MODULES, COMMENTS = TextIndex("module_text"), TextIndex("comment_text")

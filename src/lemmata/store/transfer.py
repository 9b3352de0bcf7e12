"""Copies a project's tables from one database to another: for a backup, a restore or a move.

Rows go from driver to driver, a few at a time, in the form that SQLite keeps them in. The tables are read off the
database and not off the models, so an older schema is copied as well as the present one.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import JSON, Boolean, Connection, DateTime, MetaData, String, inspect
from sqlalchemy.types import TypeEngine

from lemmata.activity import doing
from lemmata.errors import LemmataError
from lemmata.store import schema, text_index
from lemmata.store.faults import explain
from lemmata.store.location import is_postgres
from lemmata.store.shared_tables import Home, SharedJob
from lemmata.store.storable import SUSPECT_JSON, as_json, storable

_Row = tuple[Any, ...]
_NOT_THE_RECORD = ("alembic_version", Home.__tablename__, SharedJob.__tablename__)
_FROM_POSTGRES = {
    Boolean: "{}::int",
    JSON: "{}::text",
    DateTime: "to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US')",
}


class _Table(NamedTuple):
    name: str
    columns: dict[str, TypeEngine[Any]]
    is_text_index: bool = False

    def places_of(self, kind: type) -> list[int]:
        return [place for place, type in enumerate(self.columns.values()) if isinstance(type, kind)]


def _tables(sqlite: Connection) -> list[_Table]:
    """Returns the tables, each after those that it refers to."""
    indexes, found = [index.name for index in text_index.ALL], MetaData()
    # SQLite keeps a text index in further tables, which it names after it.
    found.reflect(sqlite, only=lambda name, _: name not in _NOT_THE_RECORD and not name.startswith(tuple(indexes)))
    return [
        *(_Table(table.name, {column.name: column.type for column in table.c}) for table in found.sorted_tables),
        *(_Table(name, {"rowid": TypeEngine(), "terms": String()}, is_text_index=True) for name in indexes),
    ]


@contextmanager
def _cursor(connection: Connection) -> Iterator[Any]:
    try:
        with closing(connection.connection.cursor()) as cursor:
            yield cursor
    except connection.dialect.loaded_dbapi.Error as error:
        cause = str(error).partition("\n")[0]
        unsound = LemmataError(f"The tables could not be copied: {cause}. `lemmata doctor` examines them.")
        raise explain(error, connection.engine.url) or unsound from None


def _read(connection: Connection, table: _Table) -> Iterator[_Row]:
    forms = _FROM_POSTGRES if is_postgres(connection.engine.url) else {}
    columns = (
        next((form for kind, form in forms.items() if isinstance(type, kind)), "{}").format(f'"{name}"')
        for name, type in table.columns.items()
    )
    query = f'SELECT {", ".join(columns)} FROM "{table.name}"'
    with _cursor(connection) as cursor:
        yield from cursor.stream(query) if forms else cursor.execute(query)


def _made_storable(table: _Table, rows: Iterable[_Row]) -> Iterator[_Row]:
    """Yields the rows with their text made storable. Earlier versions let SQLite keep a NUL."""
    texts, documents = table.places_of(String), table.places_of(JSON)
    for row in rows:
        for place in texts:
            if row[place] and "\0" in row[place]:
                row = (*row[:place], storable(row[place]), *row[place + 1 :])
        for place in documents:
            if isinstance(row[place], str) and SUSPECT_JSON.search(row[place]):
                row = (*row[:place], as_json(json.loads(row[place])), *row[place + 1 :])
        yield row


def _write(connection: Connection, table: _Table, rows: Iterable[_Row]) -> None:
    names = ", ".join(f'"{name}"' for name in table.columns)
    with _cursor(connection) as cursor:
        if not is_postgres(connection.engine.url):
            cursor.executemany(
                f'INSERT INTO "{table.name}" ({names}) VALUES ({",".join("?" * len(table.columns))})', rows
            )
            return
        if table.is_text_index:
            names, rows = f"{names}, stems", ((id, terms, text_index.stems_of(terms.split())) for id, terms in rows)
        with cursor.copy(f'COPY "{table.name}" ({names}) FROM STDIN') as stream:
            for row in rows:
                stream.write_row(row)


class _Tally:
    """A count and a checksum of rows, whatever their order."""

    def __init__(self) -> None:
        self.rows = self.checksum = 0

    def of(self, rows: Iterable[_Row]) -> Iterator[_Row]:
        encode = msgspec.msgpack.Encoder().encode
        for row in rows:
            self.rows += 1
            self.checksum += hash(encode(row))
            yield row


def _copy_table(source: Connection, target: Connection, table: _Table) -> int:
    sent, arrived = _Tally(), _Tally()
    with closing(_read(source, table)) as rows:  # type: ignore[type-var]
        _write(target, table, sent.of(_made_storable(table, rows)))
    for _ in arrived.of(_read(target, table)):
        pass
    if vars(sent) != vars(arrived):
        raise LemmataError(f"The copy of the table `{table.name}` differs from it, so the copy was discarded.")
    return sent.rows


def copy(source: Connection, target: Connection) -> dict[str, int]:
    """Replaces the target's rows, in its transaction, and reads them back to compare. Returns each table's count.

    One of the two is SQLite. A SQLite target is a new file that checks no foreign key.
    """
    revision = schema.revision_of(source)
    assert revision
    schema.migrate(target, revision)
    to_postgres = is_postgres(target.engine.url)
    tables = _tables(source if to_postgres else target)
    # An older schema lacks an index, which its migration will fill.
    tables = [table for table in tables if not table.is_text_index or inspect(source).has_table(table.name)]
    names = [table.name for table in tables]
    if to_postgres:
        # Queued jobs go with the submissions that they were for. A server queues what is pending when it starts.
        target.exec_driver_sql("TRUNCATE " + ", ".join(f'"{name}"' for name in [*names, SharedJob.__tablename__]))
    counts = {}
    with doing("Copying the tables", len(tables)) as progress:
        for table in tables:
            counts[table.name] = _copy_table(source, target, table)
            progress.done += 1
    if to_postgres:
        from lemmata.store import postgres

        postgres.after_loading(target, names)
    return counts

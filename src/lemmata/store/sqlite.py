"""Connects to a SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from lemmata.store.faults import explain
from lemmata.store.location import sqlite_file
from lemmata.store.storable import as_json

_DURABLE = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON")


def connect(url: URL, pragmas: tuple[str, ...] = _DURABLE) -> Engine:
    engine = create_engine(
        url,
        connect_args={"timeout": 60},
        pool_size=8,
        pool_use_lifo=True,  # a connection loses its cached pages whenever another one writes
        max_overflow=-1,
        json_serializer=as_json,
        json_deserializer=msgspec.json.decode,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # Left to itself, the driver starts no transaction for reads or for changes to the schema.
        connection.isolation_level = None
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")

    # A listener for "begin" would make every use of a connection go through the events.
    engine.dialect.do_begin = lambda connection: connection.execute("BEGIN")  # type: ignore[method-assign, assignment]
    return engine


@contextmanager
def scratch(path: Path) -> Iterator[Connection]:
    """Yields a connection to a new file that takes rows as they are. The file is useless if anything fails."""
    engine = connect(sqlite_file(path), ("journal_mode = OFF", "synchronous = OFF", "cache_size = -16000"))
    try:
        with engine.connect() as connection:
            yield connection
    except DBAPIError as error:
        raise explain(error.orig or error, engine.url) or error from None
    finally:
        engine.dispose()


def files_of(path: Path) -> list[Path]:
    """Returns those that exist of a database's file, its log and the log's index."""
    return [file for suffix in ("", "-wal", "-shm") if (file := path.with_name(path.name + suffix)).exists()]


def peek(path: Path, query: str) -> Any:
    """Returns the query's first value, or None if it has none or fails.

    No byte changes, whereas an ordinary connection folds the log into the file when it closes.
    """
    mode = "mode=ro" if len(files_of(path)) > 1 else "mode=ro&immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as file:
        return next((row[0] for row in file.execute(query)), None)
    return None

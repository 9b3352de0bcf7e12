"""Connects to a SQLite file."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event

from lemmata.store.storable import as_json


def connect(url: URL) -> Engine:
    engine = create_engine(
        url, connect_args={"timeout": 60}, pool_size=8, max_overflow=-1, json_serializer=as_json, hide_parameters=True
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # Left to itself, the driver starts no transaction for reads or for changes to the schema.
        connection.isolation_level = None
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    return engine


def files_of(path: Path) -> list[Path]:
    """Those that exist of a database, its log and the log's index."""
    return [file for suffix in ("", "-wal", "-shm") if (file := path.with_name(path.name + suffix)).exists()]


def peek(path: Path, query: str) -> Any:
    """The query's first value, or None if it has none or fails.

    No byte changes, whereas an ordinary connection folds the log into the file when it closes.
    """
    mode = "mode=ro" if len(files_of(path)) > 1 else "mode=ro&immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as file:
        return next((row[0] for row in file.execute(query)), None)
    return None

"""Remembers rows that every verdict reads and that seldom change. This is sound because a server is the only writer."""

from collections.abc import Hashable
from typing import Any

from sqlalchemy import Connection, Engine, event
from sqlmodel import Session

TABLES = frozenset({"module", "account", "environment"})
"""The tables whose rows are cached. A write to one of them empties the cache."""
_MOST_ENTRIES = 2048
_CACHE = "row_cache"


class RowCache:
    def __init__(self, engine: Engine) -> None:
        self.entries: dict[Hashable, Any] | None = {}
        """None from a write to one of the tables until its transaction has ended."""
        engine.update_execution_options(row_cache=self)
        for name in ("do_execute", "do_executemany"):
            event.listen(engine, name, self._before_statement)

    def _before_statement(self, _cursor: object, _sql: str, _parameters: object, context: Any) -> None:
        if context and context.is_crud and context.compiled.dml_compile_state.dml_table.name in TABLES:
            self.entries = None

    def resume(self) -> None:
        """Starts caching again. Call it when a writing transaction has ended, however it ended."""
        if self.entries is None:
            self.entries = {}

    def serve(self, session: Session) -> None:
        """Lets a new session use the cache until the next write. Its queries then need not be of one moment."""
        session.info[_CACHE] = self, self.entries


def _entries_for(session: Session) -> dict[Hashable, Any] | None:
    cache, entries = session.info.get(_CACHE, (None, None))
    return entries if cache and cache.entries is entries else None


def recall(session: Session, key: Hashable) -> Any:
    """Returns what was remembered under a key, or None."""
    session.flush()
    entries = _entries_for(session)
    return entries.get(key) if entries else None


def remember(session: Session, key: Hashable, value: object) -> None:
    if (entries := _entries_for(session)) is not None:
        if len(entries) >= _MOST_ENTRIES:
            entries.clear()
        entries[key] = value


def note_write(connection: Connection, table: str) -> None:
    """Tells the connection's cache of a write that goes past SQLAlchemy's events."""
    if table in TABLES and (cache := connection.get_execution_options().get(_CACHE)):
        cache.entries = None

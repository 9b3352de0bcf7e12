"""Says in plain words why a database cannot be used."""

import sqlite3

from sqlalchemy import URL
from sqlalchemy.exc import OperationalError

from lemmata.errors import LemmataError
from lemmata.store.location import shown

_SQLITE_OUTAGES = ("FULL", "IOERR", "CANTOPEN", "BUSY", "LOCKED", "READONLY", "NOMEM", "PERM", "PROTOCOL")
# The connection, a read-only standby, the login, the name, a deadlock, resources, a lock, a shutdown, the disk.
_POSTGRES_OUTAGES = ("08", "25006", "28", "3D", "40", "53", "55P03", "57", "58")


class Unavailable(LemmataError, OperationalError):
    """The database is down, full or busy. The same work may succeed later."""

    def __init__(self, message: str) -> None:
        OperationalError.__init__(self, None, None, Exception(message))

    def __str__(self) -> str:
        return str(self.orig)


class Damaged(LemmataError):
    """A SQLite file is not a sound database."""


def explain(error: BaseException, url: URL) -> LemmataError | None:
    """Returns a driver's error in plain words, or None if the fault is in our own SQL."""
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    if isinstance(error, sqlite3.Error):
        name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        if name.startswith(("CORRUPT", "NOTADB")):
            return Damaged(
                f"{shown(url)} is damaged: {cause}. `lemmata restore` brings back a backup. With none, move the file "
                "aside, and `lemmata sync` rebuilds the graph from the workspace's files."
            )
        if cause == "no such module: fts5":
            return LemmataError("This Python's SQLite was built without FTS5, which search needs. Use another Python.")
        is_outage = name.startswith(_SQLITE_OUTAGES)
    elif state := getattr(error, "sqlstate", None):
        if state == "42501":
            return LemmataError(f"The database {shown(url)} refuses: {cause}. Make this user its owner.")
        is_outage = state.startswith(_POSTGRES_OUTAGES)
    else:  # the server said nothing
        is_outage = any(kind.__name__ == "OperationalError" for kind in type(error).__mro__)
    return Unavailable(f"The database {shown(url)} is not available: {' '.join(cause.split())}.") if is_outage else None

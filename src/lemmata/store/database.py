"""Opens a workspace's database, bringing it up to date, and hands out transactions."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError
from sqlmodel import Session

from lemmata.errors import LemmataError
from lemmata.store import text_index

MIGRATIONS = Path(__file__).with_name("migrations")
REVISIONS = sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def _postgres(url: URL) -> Engine:
    return create_engine(url, connect_args={"connect_timeout": 10}, pool_size=8, max_overflow=-1, pool_pre_ping=True)


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 60}, pool_size=8, max_overflow=-1)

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


def _migrate(connection: Connection) -> None:
    revision = None
    if inspect(connection).has_table("alembic_version"):
        revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision == REVISIONS[-1]:
        return
    if revision is not None and revision not in REVISIONS:
        raise LemmataError("This workspace's database is from a newer Lemmata. Upgrade Lemmata to open it.")
    # Alembic takes a while to import, and is seldom needed.
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, "head")


class Database:
    def __init__(self, url: URL, visiting: bool = False) -> None:
        """One who is `visiting`, as a worker is, leaves the schema as it is."""
        self.is_shared = url.get_backend_name() == "postgresql"
        self.engine = _postgres(url) if self.is_shared else _sqlite(url)
        self.write_lock = threading.RLock()
        self.after_commit: Callable[[Session], None] = lambda _: None
        if visiting:
            return
        try:
            with self.engine.begin() as connection:
                _migrate(connection)
                for index in () if self.is_shared else (text_index.MODULES, text_index.COMMENTS):
                    index.create(connection)
        except DatabaseError as error:
            raise LemmataError(
                f"{url.database} cannot be opened: {error.orig}. Move it aside, and `lemmata sync` rebuilds the "
                "graph from the workspace's files."
            ) from None

    def reading(self) -> Session:
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One writer at a time, which is what the graph's updates rely on."""
        with self.write_lock, self.reading() as session:
            with session.begin():
                yield session
            self.after_commit(session)

    def close(self) -> None:
        self.engine.dispose()

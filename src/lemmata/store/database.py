"""Opens a workspace's database, bringing it up to date, and hands out transactions."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVarTuple

from sqlalchemy import URL, Connection, Engine, event, exc, text
from sqlalchemy.engine import ExceptionContext
from sqlmodel import Session, select

from lemmata.errors import LemmataError
from lemmata.store import schema, sqlite
from lemmata.store.faults import Unavailable, explain
from lemmata.store.location import is_postgres, shown
from lemmata.store.prepared import Prepared, keep_rows
from lemmata.store.row_cache import RowCache
from lemmata.store.shared_tables import Home
from lemmata.store.storable import make_text_storable

Arguments = TypeVarTuple("Arguments")
SERVER_CONNECTIONS, VISITOR_CONNECTIONS = 24, 6
_TURN_SECONDS = 5
_EPOCH = Prepared(select(Home.epoch))
_LOCKED_EPOCH = Prepared(select(Home.epoch).with_for_update())
_ON_BEGIN, _ON_COMMIT = "on_begin", "on_commit"
_ONE_OPENER = text("SELECT pg_advisory_xact_lock(hashtext('lemmata'), hashtext(current_schema()))")

log = logging.getLogger(__name__)


def connect(url: URL, connections: int = VISITOR_CONNECTIONS) -> Engine:
    """Returns an engine. Nothing is written, and the tables may be of any version that is not newer than ours."""
    if is_postgres(url):
        from lemmata.store import postgres

        engine = postgres.connect(url, connections)
    else:
        schema.require_known(sqlite.peek(Path(str(url.database)), schema.REVISION_QUERY))
        engine = sqlite.connect(url)
    make_text_storable(engine)

    @event.listens_for(engine, "handle_error")
    def in_plain_words(context: ExceptionContext) -> LemmataError | None:
        return None if context.is_pre_ping else explain(context.original_exception, url)

    return engine


@contextmanager
def altering(engine: Engine) -> Iterator[Connection]:
    """Yields a transaction that may change the schema or the home, which two must not do at once."""
    with engine.begin() as connection:
        if is_postgres(engine.url):
            connection.execute(_ONE_OPENER)
        yield connection


def on_commit(session: Session, action: Callable[[*Arguments], object], *arguments: *Arguments) -> None:
    """Runs the action once `Database.writing` has committed this session, and before the next writer starts."""
    session.info[_ON_COMMIT].append(partial(action, *arguments))


class _Turns:
    """Lets only so many threads read at once, so that the pool has connections to spare.

    Those are for a thread that opens one session inside another, and for the writer, whom a reader may be
    waiting for. With a plain pool, every connection could be held by a thread that needs one more.
    """

    def __init__(self, readers: int, is_writer: Callable[[], bool]) -> None:
        self._free, self._is_writer = threading.Semaphore(readers), is_writer
        self._sessions: Counter[int] = Counter()

    @contextmanager
    def take(self) -> Iterator[None]:
        thread = threading.get_ident()
        # One that has waited long goes ahead, since the readers may be waiting for some other lock that it holds.
        taken = not (self._sessions[thread] or self._is_writer()) and self._free.acquire(timeout=_TURN_SECONDS)
        self._sessions[thread] += 1
        try:
            yield
        finally:
            self._sessions[thread] -= 1
            if not self._sessions[thread]:
                del self._sessions[thread]
            if taken:
                self._free.release()


class _PooledSession(Session):
    def __init__(self, source: Engine | Connection, turns: _Turns) -> None:
        super().__init__(source, expire_on_commit=False)
        self._turn = turns.take()

    def __enter__(self) -> Self:
        self._turn.__enter__()
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        try:
            self.close()
        finally:
            self._turn.__exit__(None, None, None)
        if isinstance(error, exc.TimeoutError):
            raise Unavailable("The database is not available: all connections to it are busy.") from None


@event.listens_for(_PooledSession, "after_begin")
def _after_begin(session: Session, _transaction: object, connection: Connection) -> None:
    if check := session.info.get(_ON_BEGIN):
        check(connection)


class Database:
    def __init__(
        self, url: URL, visiting: bool = False, prepare: Callable[[Connection], str | None] = schema.migrate
    ) -> None:
        """Opens a database and migrates it, unless the caller is `visiting`, as a worker is.

        For a server, `prepare` gives the epoch in which it may write: see `home`.
        """
        self.is_shared = is_postgres(url)
        connections = VISITOR_CONNECTIONS if visiting else SERVER_CONNECTIONS
        self.engine = connect(url, connections)
        self._cache = None if visiting else RowCache(self.engine)
        self.write_lock = threading.RLock()
        self.is_writer: Callable[[], bool] = self.write_lock._is_owned  # type: ignore[attr-defined]
        """Whether this thread holds the write lock."""
        self.after_commit: Callable[[Session], None] = lambda _: None
        self.after_doubt: list[Callable[[], object]] = []
        """What `resolve_doubt` runs. Each drops or reloads something that an `on_commit` action keeps up to date."""
        self._is_in_doubt = False
        self._kept: Connection | None = None
        self.is_displaced = False
        """Whether another server has taken the database. This one should then stop."""
        self.epoch: str | None = None
        self.closed = threading.Event()
        self._snapshots = self._statements = self.engine
        if self.is_shared:
            self._statements = self.engine.execution_options(isolation_level="AUTOCOMMIT")
            self._snapshots = self.engine.execution_options(isolation_level="REPEATABLE READ")
            self._turns = _Turns(connections // 3, self.is_writer)
        try:
            with self.engine.connect() if visiting else altering(self.engine) as connection:
                self.epoch = (schema.require_current if visiting else prepare)(connection)
        except BaseException:
            self.close()
            raise

    def _session(self, source: Engine | Connection, snapshot: bool = False) -> Session:
        session = _PooledSession(source, self._turns) if self.is_shared else Session(source, expire_on_commit=False)
        if self._cache and not snapshot:
            self._cache.serve(session)
        return session

    def reading(self, snapshot: bool = True) -> Session:
        """Returns a session. With `snapshot` all its queries see one moment, and without they cost less."""
        return self._session(self._snapshots if snapshot else self._statements, snapshot)

    @contextmanager
    def _for_writer(self) -> Iterator[Engine | Connection]:
        """Yields what a writer's session uses. On SQLite writers pass one connection on, with its cached pages."""
        if self.is_shared:
            yield self.engine
            return
        connection, self._kept = self._kept or self.engine.connect(), None
        try:
            yield connection
            self._kept, connection = connection, self._kept  # a block within this one may have left another
        finally:
            if connection:
                connection.close()

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """Takes the write lock, commits the block, then runs `on_commit`'s actions. Every change goes through this.

        The transaction begins when the session is first used. Until then the block may call what has transactions of
        its own, such as a ticket, which follows git. What it learns from those holds until the block ends.
        """
        with self.write_lock:
            self.resolve_doubt()
            try:
                with self._for_writer() as source, self._session(source) as session:
                    actions = session.info[_ON_COMMIT] = [partial(self.after_commit, session)]
                    keep_rows(session)
                    if self.epoch:
                        session.info[_ON_BEGIN] = partial(self._require_epoch, _LOCKED_EPOCH)
                    yield session
                    self._commit(session)
            finally:
                if self._cache and not self._is_in_doubt:
                    self._cache.resume()
            for action in actions:
                action()

    def _commit(self, session: Session) -> None:
        session.flush()  # a failure here leaves no doubt
        try:
            session.commit()
        except BaseException:
            self._is_in_doubt = True
            raise

    def resolve_doubt(self) -> None:
        """After a commit that seemed to fail, waits until it can no longer be made, and then runs `after_doubt`.

        Such a commit may have been made without its actions. So every writer calls this before it trusts its memory.
        """
        with self.write_lock:
            if not self._is_in_doubt:
                return
            if self.epoch:
                with self.engine.begin() as connection:  # the doubtful transaction holds this row until it ends
                    self._require_epoch(_LOCKED_EPOCH, connection)
            if self._cache:
                self._cache.resume()
            for action in self.after_doubt:
                action()
            self._is_in_doubt = False

    def require_home(self) -> None:
        """Raises if another server has taken the database. Every write checks this by itself."""
        with self.reading() as session:
            self._require_epoch(_EPOCH, session.connection())

    def _require_epoch(self, query: Prepared, connection: Connection) -> None:
        if query.value(connection) != self.epoch:
            message = f"Another server has taken over {shown(self.engine.url)}, so this one stops."
            log.error(message)
            self.is_displaced = True
            raise Unavailable(message)

    def close(self) -> None:
        self.closed.set()
        if kept := self._kept:
            self._kept = None
            kept.close()
        self.engine.dispose()

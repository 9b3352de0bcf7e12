"""The queue that a server shares with its workers, in PostgreSQL.

A job's order and its result are a row of `shared_job`. Procrastinate hands the row's id to one worker.
"""

import asyncio
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

import procrastinate
import psycopg
from procrastinate.schema import SchemaManager
from sqlalchemy import ARRAY, Connection, Text, any_, bindparam, delete, func, insert, select, text, tuple_, update
from sqlmodel import SQLModel

from lemmata.store.database import Database
from lemmata.store.faults import explain
from lemmata.store.location import for_libpq
from lemmata.store.shared_tables import Home, SharedJob

FAULTS = (psycopg.Error, procrastinate.exceptions.ConnectorException)
"""How a database that is away shows, besides the ways that `Database` knows."""

_TASK = "lemmata"
_POLL_SECONDS = 0.25
"""Procrastinate announces no retried job, and can miss the notice of a new one."""
_ORPHANS_KEPT = timedelta(hours=1)
_jobs = SQLModel.metadata.tables[str(SharedJob.__tablename__)]
_homes = SQLModel.metadata.tables[str(Home.__tablename__)]
_this = _jobs.c.uid == bindparam("id")
_unanswered, _waiting = _jobs.c.result.is_(None), _jobs.c.starts == 0


def _one(value: Any, *conditions: Any) -> Any:
    return select(value).where(*conditions).scalar_subquery()


# Each author's jobs take successive turns, from the turn that is being served. So authors alternate.
_NEXT_TURN = func.greatest(
    func.coalesce(_one(func.min(_jobs.c.turn), _waiting), _one(func.max(_jobs.c.turn)), 0),
    _one(func.max(_jobs.c.turn) + 1, _jobs.c.author_id == bindparam("author")),
)
_PUT = (
    insert(_jobs)
    .values(author_id=bindparam("author"), turn=_NEXT_TURN, starts=0, created_at=func.clock_timestamp())
    .returning(_jobs.c.turn)
)
_STARTS = select(_jobs.c.starts).where(_this, _unanswered)
_BEGIN = update(_jobs).where(_this, _unanswered).values(starts=_jobs.c.starts + 1).returning(_jobs.c.order)
_FINISH = (
    update(_jobs)
    .where(_this, _unanswered)
    .values(result=bindparam("answer"))
    .returning(func.pg_notify(_jobs.c.owner, ""))
)
_ANSWERED = select(_jobs.c.uid).where(_jobs.c.owner == bindparam("owner"), ~_unanswered).order_by(_jobs.c.turn)
_RESULT = select(_jobs.c.result, func.clock_timestamp() - _jobs.c.created_at).where(_this, ~_unanswered)
_AMONG = select(_jobs.c.uid).where(_jobs.c.uid == any_(bindparam("ids", type_=ARRAY(Text))))
_REMOVE = delete(_jobs).where(_this)
_other = _jobs.alias()
_ahead = tuple_(_other.c.turn, _other.c.created_at) <= tuple_(_jobs.c.turn, _jobs.c.created_at)
_POSITION = select(_one(func.count(), _other.c.starts == 0, _ahead)).where(_this, _waiting)


class Answer(NamedTuple):
    result: bytes
    age: timedelta
    """Since the job was queued."""


class Depth(NamedTuple):
    waiting: int
    running: int


class SharedQueue:
    """A method that takes a connection works in its transaction."""

    def __init__(self, database: Database, stall_seconds: float) -> None:
        """A worker that has been silent for `stall_seconds` counts as dead."""
        self._engine, self._stall_seconds = database.engine, stall_seconds
        self._conninfo = for_libpq(database.engine.url)
        self._deferring = procrastinate.App(connector=procrastinate.SyncPsycopgConnector())

    def install(self, connection: Connection) -> None:
        if connection.scalar(select(func.to_regclass("procrastinate_jobs"))) is None:
            connection.exec_driver_sql(SchemaManager.get_schema(), execution_options={"no_parameters": True})

    def put(self, connection: Connection, uid: str, owner: str, author: int, order: bytes) -> None:
        values = {"uid": uid, "owner": owner, "author": author, "order": order}
        self._defer(connection, uid, connection.execute(_PUT, values).scalar_one())

    def put_back(self, uid: str, unfinished: bool = False, **values: object) -> None:
        """In the turn that it had, and with these columns changed.

        If Procrastinate's job is left `unfinished` it is removed, or it would be retried beside the new one.
        """
        with self._engine.begin() as connection:
            if unfinished:
                connection.execute(text("DELETE FROM procrastinate_jobs WHERE args->>'uid' = :id"), {"id": uid})
            changed = update(_jobs).where(_jobs.c.uid == uid).values(values).returning(_jobs.c.turn)
            if (turn := connection.scalar(changed)) is not None:
                self._defer(connection, uid, turn)

    def _defer(self, connection: Connection, uid: str, turn: int) -> None:
        raw = connection.connection.driver_connection
        try:
            self._deferring.configure_task(_TASK, priority=-turn, connection=raw).defer(uid=uid)
        except procrastinate.exceptions.ConnectorException as error:
            raise explain(error.__cause__ or error, self._engine.url) or error from None

    def remove(self, connection: Connection, uid: str) -> None:
        connection.execute(_REMOVE, {"id": uid})

    def drop(self, uid: str) -> None:
        with self._engine.begin() as connection:
            self.remove(connection, uid)

    def drop_orphans(self, owner: str) -> None:
        """The results that an owner other than this one has long failed to take in."""
        with self._engine.begin() as connection:
            old = _jobs.c.created_at < func.now() - _ORPHANS_KEPT
            connection.execute(delete(_jobs).where(_jobs.c.owner != owner, ~_unanswered, old))

    def _rows(self, statement: Any, **values: object) -> list[Any]:
        with self._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            return list(connection.execute(statement, values))

    def _value(self, statement: Any, **values: object) -> Any:
        return next((row[0] for row in self._rows(statement, **values)), None)

    def gone_among(self, uids: Collection[str]) -> set[str]:
        return set(uids).difference(uid for (uid,) in self._rows(_AMONG, ids=list(uids)))

    def position(self, uid: str) -> int:
        """1 for the job that starts next, and 0 for one that has started."""
        return self._value(_POSITION, id=uid) or 0

    def depth(self) -> Depth:
        counts = select(func.count().filter(_waiting), func.count().filter(~_waiting, _unanswered))
        return Depth(*self._rows(counts)[0])

    def workers(self) -> int:
        alive = text("SELECT count(*) FROM procrastinate_workers WHERE last_heartbeat > now() - :silence")
        return int(self._value(alive, silence=timedelta(seconds=self._stall_seconds)))

    def servers_version(self) -> str | None:
        version: str | None = self._value(select(_homes.c.version))
        return version

    def set_servers_version(self, connection: Connection, version: str) -> None:
        connection.execute(update(_homes).values(version=version))

    def starts(self, uid: str) -> int | None:
        """None if the job needs no more work."""
        starts: int | None = self._value(_STARTS, id=uid)
        return starts

    def begin(self, uid: str) -> bytes | None:
        """Counts a start, and gives the order."""
        order: bytes | None = self._value(_BEGIN, id=uid)
        return order

    def finish(self, uid: str, result: bytes) -> None:
        """If two workers have done the job, the first result stands."""
        self._rows(_FINISH, id=uid, answer=result)

    def answer(self, uid: str) -> Answer | None:
        return next((Answer(*row) for row in self._rows(_RESULT, id=uid)), None)

    def answered(self, owner: str) -> Iterator[list[str]]:
        """This owner's jobs that have a result: whenever one gets it, and at least once a second."""
        with psycopg.connect(self._conninfo, autocommit=True) as listener:
            listener.execute(psycopg.sql.SQL("LISTEN {}").format(psycopg.sql.Identifier(owner)))
            while True:
                yield [uid for (uid,) in self._rows(_ANSWERED, owner=owner)]
                list(listener.notifies(timeout=1, stop_after=1))

    def _app(self) -> procrastinate.App:
        connector = procrastinate.PsycopgConnector(conninfo=self._conninfo, min_size=1, max_size=2, timeout=5)
        return procrastinate.App(connector=connector)

    def retry_stalled(self) -> list[str]:
        """Queues the jobs of dead workers again. Gives their ids."""

        async def retry() -> list[str]:
            async with self._app().open_async() as app:
                stalled = list(await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=self._stall_seconds))
                for job in stalled:
                    with suppress(procrastinate.exceptions.ConnectorException):  # it has just ended after all
                        await app.job_manager.retry_job(job)
                return [str(job.task_kwargs["uid"]) for job in stalled]

        return asyncio.run(retry())

    def consume(self, work: Callable[[str], None], at_once: int, keep_going: Callable[[], bool]) -> None:
        """Takes jobs until told to stop or the database fails, and returns once those taken are done."""

        busy: dict[str, int | None] = {}
        """For each job under way, the id that Procrastinate knows us by."""

        async def beat(app: procrastinate.App) -> None:
            """Procrastinate's own heartbeat ends when it starts to stop, though its jobs may have minutes to go."""
            while True:
                await asyncio.sleep(self._stall_seconds / 5)
                for worker in filter(None, set(busy.values())):
                    with suppress(*FAULTS):
                        await app.job_manager.update_heartbeat(worker)

        async def run(threads: ThreadPoolExecutor) -> None:
            app = self._app()

            @app.task(name=_TASK, pass_context=True, retry=procrastinate.RetryStrategy(wait=1))
            async def task(context: procrastinate.JobContext, uid: str) -> None:
                busy[uid] = context.job.worker_id
                try:
                    await asyncio.wrap_future(threads.submit(work, uid))
                finally:
                    busy.pop(uid, None)

            async with app.open_async():
                beating = asyncio.create_task(beat(app))
                taking = asyncio.create_task(
                    app.run_worker_async(
                        concurrency=at_once,
                        delete_jobs="always",
                        install_signal_handlers=False,
                        fetch_job_polling_interval=_POLL_SECONDS,
                        update_heartbeat_interval=self._stall_seconds / 5,
                        # After this it is struck off, which must not happen just because the database was away.
                        stalled_worker_timeout=24 * 3600,
                    )
                )
                while not taking.done() and keep_going():
                    await asyncio.wait([taking], timeout=0.1)
                taking.cancel()  # which is how Procrastinate is asked to stop gracefully
                with suppress(asyncio.CancelledError):
                    await taking
                beating.cancel()

        with ThreadPoolExecutor(at_once, thread_name_prefix="job") as threads:
            asyncio.run(run(threads))

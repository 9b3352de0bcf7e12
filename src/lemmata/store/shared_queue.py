"""The queue that a server shares with its workers, in PostgreSQL.

A job's request and its result are a row of `shared_job`. Procrastinate hands the row's id to one worker, from a
queue for each share. Its SQL functions are called directly: its own worker polls, and has a fixed number of slots.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack
from datetime import timedelta
from typing import Any, NamedTuple

import psycopg
from sqlalchemy import Connection, event

from lemmata.store.database import Database
from lemmata.store.faults import Unavailable, explain
from lemmata.store.location import for_libpq
from lemmata.store.postgres import SET_UP

WORKERS = "lemmata_workers"
"""The channel that workers listen to. A notice is `waiting SHARE` or `dropped UID`."""

_DEFER = f"""
    SELECT pg_notify('{WORKERS}', 'waiting ' || author_id), procrastinate_defer_jobs_v1(ARRAY[
        ROW(author_id::text, 'lemmata', 0, NULL, NULL, jsonb_build_object('uid', uid), NULL)
    ]::procrastinate_job_to_defer_v1[]) FROM job"""
_PUT = f"""
    WITH job AS (
        INSERT INTO shared_job (uid, owner, author_id, created_at, "order", starts)
        VALUES (%s, %s, %s, clock_timestamp(), %s, 0) RETURNING uid, author_id
    ) {_DEFER}"""
_PUT_AGAIN = f"""
    WITH job AS (
        UPDATE shared_job SET "order" = %s, result = NULL, starts = 0 WHERE uid = %s RETURNING uid, author_id
    ) {_DEFER}"""
_DELETE = f"""
    DELETE FROM shared_job WHERE {{}}
    RETURNING CASE WHEN result IS NULL THEN pg_notify('{WORKERS}', 'dropped ' || uid) END"""
_REMOVE = _DELETE.format("uid = %s")
_DROP_ORPHANS = _DELETE.format("""
    CASE WHEN owner = %s
    THEN uid <> ALL(%s) AND created_at < now() - interval '5 seconds'
        AND NOT EXISTS (SELECT FROM submission WHERE submission.uid = shared_job.uid AND status = 'PENDING')
    ELSE result IS NOT NULL AND created_at < now() - interval '1 hour' END""")
_FETCH = """
    SELECT id, args->>'uid', EXISTS (
        SELECT FROM procrastinate_jobs other WHERE status = 'todo' AND queue_name = job.queue_name AND id <> job.id
    ) FROM procrastinate_fetch_job_v2(ARRAY[%s::varchar], %s) job WHERE id IS NOT NULL"""
_OPEN = """
    WITH first_start AS (UPDATE shared_job SET starts = 1 WHERE uid = %s AND starts = 0)
    SELECT "order", starts FROM shared_job WHERE uid = %s AND result IS NULL"""
_FINISH = """
    WITH answered AS (
        UPDATE shared_job SET result = %s WHERE uid = %s AND result IS NULL RETURNING pg_notify(owner, uid)
    ), job AS (SELECT id FROM procrastinate_jobs WHERE id = %s FOR UPDATE)
    SELECT procrastinate_finish_job_v1(id, 'succeeded', true) FROM job"""
_RETRY = f"""
    WITH job AS (SELECT * FROM procrastinate_jobs WHERE status = 'doing' AND {{}} FOR UPDATE),
        counted AS (UPDATE shared_job SET starts = coalesce(%s, starts) WHERE uid IN (SELECT args->>'uid' FROM job))
    SELECT args->>'uid', procrastinate_retry_job_v2(id, NULL, NULL, NULL, NULL),
        pg_notify('{WORKERS}', 'waiting ' || queue_name) FROM job"""
_ALIVE = "procrastinate_workers WHERE last_heartbeat > now() - %s"
_LINES = """
    SELECT count(*), CASE WHEN other.author_id = job.author_id
        THEN count(*) FILTER (WHERE other.created_at <= job.created_at) ELSE 0 END
    FROM shared_job job, shared_job other WHERE job.uid = %s AND job.starts = 0 AND other.starts = 0
    GROUP BY other.author_id, job.author_id ORDER BY min(other.created_at)"""

log = logging.getLogger(__name__)


class Taken(NamedTuple):
    number: int
    """Procrastinate's id for it."""
    uid: str
    has_more: bool
    """Whether other jobs of its share are waiting."""
    request: bytes
    deaths: int


class SharedQueue:
    """The queue's operations. One that takes a connection works in its transaction, or given None in its own."""

    def __init__(self, database: Database, stall_seconds: float) -> None:
        """Connects on first use. A worker that has been silent for `stall_seconds` counts as dead."""
        self._engine, self.stall_seconds = database.engine, stall_seconds
        self._stall, self._closed = timedelta(seconds=stall_seconds), database.closed
        self._connection: psycopg.Connection | None = None
        self._lock = threading.Lock()
        self._open = ExitStack()
        event.listen(self._engine, "engine_disposed", lambda _: self._open.close())

    def _connect(self) -> psycopg.Connection:
        """Returns a connection outside the pool, on which each statement commits."""
        try:
            connection = psycopg.connect(for_libpq(self._engine.url), autocommit=True)
            connection.execute(SET_UP)
            return connection
        except psycopg.Error as error:
            raise explain(error, self._engine.url) or error from None

    def _rows(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            while True:
                is_new = self._connection is None
                connection = self._connection = self._connection or self._open.enter_context(self._connect())
                try:
                    cursor = connection.execute(statement, values)
                    return cursor.fetchall() if cursor.description else []
                except psycopg.Error as error:
                    if connection.closed:
                        self._connection = None
                    # An old connection may have been cut by a restart that is long over.
                    if is_new or not connection.closed:
                        raise explain(error, self._engine.url) or error from None

    def _execute(self, connection: Connection | None, statement: str, *values: object) -> None:
        if connection:
            connection.exec_driver_sql(statement, values)
        else:
            self._rows(statement, *values)

    def listen(self, channel: str, on_notice: Callable[[str], None], on_tick: Callable[[float], None]) -> None:
        """Calls `on_tick` on connecting, when notices may have been missed, and five times in `stall_seconds`.

        It is given the seconds for which the database has been within reach.
        """
        while not self._closed.is_set():
            since = None
            try:
                with self._connect() as listener:
                    listener.execute(psycopg.sql.SQL("LISTEN {}").format(psycopg.sql.Identifier(channel)))
                    since = time.monotonic()
                    while not self._closed.is_set():
                        on_tick(time.monotonic() - since)
                        for notice in listener.notifies(timeout=self.stall_seconds / 5):
                            on_notice(notice.payload)
            except Exception as error:
                if since:
                    is_outage = isinstance(error, (Unavailable, psycopg.OperationalError))
                    log.warning("the queue is out of reach", extra={"cause": str(error)[:500]}, exc_info=not is_outage)
                time.sleep(0.5)

    def install(self, connection: Connection, version: str) -> None:
        """Makes Procrastinate's tables if they are missing, and records the server's version."""
        if connection.exec_driver_sql("SELECT to_regclass('procrastinate_jobs')").scalar() is None:
            from procrastinate.schema import SchemaManager  # slow to import

            connection.exec_driver_sql(SchemaManager.get_schema(), execution_options={"no_parameters": True})
        connection.exec_driver_sql("UPDATE home SET version = %s", (version,))

    def put(self, connection: Connection | None, uid: str, owner: str, share: int, request: bytes) -> None:
        self._execute(connection, _PUT, uid, owner, share, request)

    def put_again(self, uid: str, request: bytes) -> None:
        """Discards a job's result, and queues it with another request."""
        self._rows(_PUT_AGAIN, request, uid)

    def remove(self, connection: Connection | None, uid: str) -> None:
        """Removes a job, and tells a worker that has it to stop."""
        self._execute(connection, _REMOVE, uid)

    def drop_orphans(self, owner: str, wanted: Collection[str]) -> None:
        """Drops the owner's jobs that are neither `wanted` nor pending submissions, and others' old results."""
        self._rows(_DROP_ORPHANS, owner, list(wanted))

    def jobs_of(self, owner: str) -> dict[str, bool]:
        """Returns whether each has a result."""
        return dict(self._rows("SELECT uid, result IS NOT NULL FROM shared_job WHERE owner = %s", owner))

    def answer(self, uid: str) -> tuple[bytes | None, timedelta] | None:
        """Returns the job's result if it has one, and its age; or None if there is no such job."""
        rows = self._rows("SELECT result, clock_timestamp() - created_at FROM shared_job WHERE uid = %s", uid)
        return rows[0] if rows else None

    def retry_stalled(self) -> list[str]:
        """Queues the jobs of dead workers again, and returns their ids."""
        dead = f"NOT EXISTS (SELECT FROM {_ALIVE} AND id = worker_id)"
        return [uid for uid, *_ in self._rows(_RETRY.format(dead), self._stall, None)]

    def lines(self, uid: str) -> list[tuple[int, int]]:
        """Returns, if the job waits, how many jobs of each share wait, and this one's place among them or 0."""
        return self._rows(_LINES, uid)

    def started(self) -> list[str]:
        return [uid for (uid,) in self._rows("SELECT uid FROM shared_job WHERE starts > 0")]

    def depth(self) -> tuple[int, int]:
        """Returns how many jobs wait, and how many run."""
        counts = "count(*) FILTER (WHERE starts = 0), count(*) FILTER (WHERE starts > 0 AND result IS NULL)"
        return tuple(self._rows(f"SELECT {counts} FROM shared_job")[0])

    def workers(self) -> int:
        return int(self._rows(f"SELECT count(*) FROM {_ALIVE}", self._stall)[0][0])

    def servers_version(self) -> str | None:
        return next((version for (version,) in self._rows("SELECT version FROM home")), None)

    def beat(self, worker: int | None, held: Collection[int]) -> int:
        """Records that a worker is alive, and returns its id, which is new if it had none or has been struck off.

        A job that it was given and does not hold, because the answer was lost on the way, is queued again.
        """
        if self._rows("UPDATE procrastinate_workers SET last_heartbeat = now() WHERE id = %s RETURNING id", worker):
            self._rows(_RETRY.format("worker_id = %s AND id <> ALL(%s)"), worker, list(held), None)
            return int(worker or 0)
        self._rows("SELECT procrastinate_prune_stalled_workers_v1(24 * 3600)")
        return int(self._rows("SELECT * FROM procrastinate_register_worker_v1()")[0][0])

    def leave(self, worker: int) -> None:
        self._rows("SELECT procrastinate_unregister_worker_v1(%s)", worker)

    def waiting_shares(self) -> list[int]:
        """Returns the shares that have jobs waiting, the one that has waited longest first."""
        query = "SELECT queue_name::int FROM procrastinate_jobs WHERE status = 'todo' GROUP BY 1 ORDER BY min(id)"
        return [share for (share,) in self._rows(query)]

    def take(self, worker: int, share: int) -> Taken | None:
        """Returns the share's oldest job. Its first start is counted here, and any later one by `count_start`."""
        while fetched := self._rows(_FETCH, str(share), worker):
            number, uid, has_more = fetched[0]
            if found := self._rows(_OPEN, uid, uid):
                return Taken(number, uid, has_more, *found[0])
            self._rows(_FINISH, None, None, number)  # its owner has removed it
        return None

    def count_start(self, job: Taken) -> None:
        self._rows("UPDATE shared_job SET starts = %s WHERE uid = %s", job.deaths + 1, job.uid)

    def unanswered(self, uids: Collection[str]) -> set[str]:
        query = "SELECT uid FROM shared_job WHERE uid = ANY(%s) AND result IS NULL"
        return {uid for (uid,) in self._rows(query, list(uids))}

    def finish(self, job: Taken, result: bytes) -> None:
        """Stores a job's result. If two workers have done the job, the first result stands."""
        self._rows(_FINISH, result, job.uid, job.number)

    def give_back(self, worker: int | None, job: Taken, deaths: int) -> None:
        self._rows(_RETRY.format("worker_id = %s AND id = %s"), worker, job.number, deaths)

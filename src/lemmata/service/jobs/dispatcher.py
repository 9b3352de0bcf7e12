"""Runs stored jobs, here or on the workers, and lets requests wait for them."""

import asyncio
import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from lemmata import wire
from lemmata.service.core import metrics
from lemmata.service.core.outages import OUTAGES, cause_of
from lemmata.service.core.project import Project
from lemmata.service.jobs.fair_queue import FairQueue
from lemmata.service.jobs.running import Underway
from lemmata.service.proofs import judging, submitting
from lemmata.service.statements import publishing
from lemmata.service.types import MAX_DEATHS, PublishJob, Submission, Trace

if TYPE_CHECKING:
    from lemmata.service.jobs.results import Sharing

T = TypeVar("T")
U = TypeVar("U")
J = TypeVar("J", PublishJob, Submission)
_RETRY_SECONDS = 2
_WORKERS = 0
"""The user whose turns the server's own worker takes."""

log = logging.getLogger(__name__)


def _trace_since(queued: float) -> Trace:
    trace = Trace()
    trace.timings["queue"] = round(1000 * (time.monotonic() - queued), 1)
    return trace


def _promise() -> Future[None]:
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()  # so that no waiter can cancel it
    return future


class Dispatcher:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._queue = FairQueue(project.settings.workers, share_of=project.agents.share_of)
        self._underway = Underway(project.workspace.state / "underway")
        self._lock = threading.RLock()
        self._unfinished: dict[str, Future[None]] = {}
        self._publishing: Counter[int] = Counter()
        """For each author, the publish jobs that are queued or running."""
        self._parked: defaultdict[int, defaultdict[str, list[PublishJob]]] = defaultdict(lambda: defaultdict(list))
        """For each author, the publish jobs that wait for a module."""
        self._draining = False
        self._waiters: set[asyncio.Future[Any]] = set()
        self._sharing: Sharing | None = None
        if project.queue:
            from lemmata.service.jobs import results  # Procrastinate is slow to import

            self._sharing = results.Sharing(project, self._finish, partial(self._queue.submit, _WORKERS))
        self._worker = self._sharing.worker if self._sharing else None
        self.resume()

    def resume(self) -> None:
        """Takes up the stored jobs that nobody has told it of."""
        with self._lock:  # so that none finishes between being read and being looked for
            jobs, submissions = self._project.unfinished()
            self.publish(jobs)
            self._judge(submissions)

    @property
    def is_idle(self) -> bool:
        return not self._unfinished

    def drain(self) -> bool:
        """On the event loop. Starts no more stored jobs, and says whether those under way are done."""
        self._draining = True
        if self._worker:
            self._worker.drain()
        if drained := self._queue.quiet_seconds() is not None and not (self._sharing and self._sharing.is_busy):
            while self._waiters:
                self._waiters.pop().cancel()
        return drained

    def abandon(self) -> None:
        """The jobs under way stay pending, with no mark against them. The process is about to end."""
        self._draining = True
        self._underway.forgive()
        if self._worker:
            self._worker.abandon()

    def metrics(self) -> bytes:
        waiting, running = self._queue.depth()
        if not self._sharing:
            return metrics.report(waiting, running, workers=1)
        shared_waiting, shared_running, workers = self._sharing.load()
        ours = self._worker.busy if self._worker else 0
        return metrics.report(waiting + shared_waiting, max(running - ours, 0) + shared_running, workers)

    def quiet_seconds(self) -> float | None:
        return self._queue.quiet_seconds()

    def position(self, uid: str) -> int | None:
        """Of a submission, this may ask the database."""
        return self._sharing.position(uid) if self._sharing else self._queue.position(uid)

    def publish_position(self, uid: str) -> int | None:
        return self._queue.position(uid)

    def running(self) -> list[str]:
        return self._queue.running()

    async def wait(self, uids: Iterable[str], seconds: float) -> None:
        """Until all these jobs are finished, the time is up, or the server ends."""
        futures = [asyncio.wrap_future(future) for uid in uids if (future := self._unfinished.get(uid))]
        if futures and seconds:
            self._waiters.add(finished := asyncio.ensure_future(asyncio.wait(futures, timeout=seconds)))
            try:
                await asyncio.wait([finished])
            finally:
                self._waiters.discard(finished)

    async def run(self, user: int, work: Callable[[Trace], T]) -> T:
        """Work that stores nothing, but takes its turn like the rest."""
        queued = time.monotonic()
        return await asyncio.wrap_future(self._queue.submit(user, lambda: work(_trace_since(queued))))

    async def check(self, user: int, attempt: judging.Attempt) -> wire.Check:
        if self._sharing:
            return await asyncio.wrap_future(await asyncio.to_thread(self._sharing.check, user, attempt))
        return await self.run(user, partial(judging.check, self._project, attempt))

    def each(self, user: int, work: Callable[[U], T], items: Sequence[U]) -> Iterator[T]:
        futures = [self._queue.submit(user, partial(work, item)) for item in items]
        return (future.result() for future in futures)

    def settle(self, submissions: Sequence[Submission]) -> Iterator[Submission]:
        self._judge([submission for submission in submissions if submission.status == "PENDING"])
        for submission in submissions:
            if future := self._unfinished.get(submission.uid):
                future.result()
            yield submission

    def judge(self, submission: Submission) -> None:
        self._judge([submission])

    def _judge(self, submissions: Sequence[Submission]) -> None:
        queued, new = time.monotonic(), self._expect(submissions)
        if self._sharing:
            # Each was queued as it was stored, and may be done by now.
            return self._sharing.expect([submission.uid for submission in new])
        for submission in new:
            self._put(submission, partial(self._judge_here, submission, queued))

    def _judge_here(self, submission: Submission, queued: float) -> None:
        if self._underway.deaths(submission.uid) >= MAX_DEATHS:
            submitting.give_up(self._project, submission)
        else:
            submitting.run(self._project, submission, _trace_since(queued))
        self._finish(submission.uid)

    def publish(self, jobs: Sequence[PublishJob]) -> None:
        self._queue_to_publish(self._expect(jobs))

    def _queue_to_publish(self, jobs: Iterable[PublishJob], may_wait: bool = True) -> None:
        """A job that imports an unknown module waits while its author has others that could provide it."""
        with self._lock:
            for job in jobs:
                self._publishing[job.author_id] += 1
                self._put(job, partial(self._publish, job, may_wait))

    def _publish(self, job: PublishJob, may_wait: bool) -> None:
        parked = self._parked[job.author_id]
        published = awaited = None
        try:
            if self._underway.deaths(job.uid) >= MAX_DEATHS:
                publishing.give_up(self._project, job)
            else:
                published = publishing.run(self._project, job, may_wait)
        except publishing.AwaitsImport as error:
            awaited = error.module
        with self._lock:
            if awaited is None:
                self._finish(job.uid)
                self._queue_to_publish(parked.pop(published or "", []))
            elif self._project.is_registered(awaited):  # since this job looked
                self._queue_to_publish([job])
            else:
                parked[awaited].append(job)
            self._publishing[job.author_id] -= 1
            if not self._publishing[job.author_id]:
                self._queue_to_publish([job for module in list(parked) for job in parked.pop(module)], may_wait=False)

    def _expect(self, rows: Sequence[J]) -> list[J]:
        """Gives those that were not expected already."""
        with self._lock:
            new = {row.uid: row for row in rows if row.uid not in self._unfinished}
            self._unfinished.update((uid, _promise()) for uid in new)
        return list(new.values())

    def _put(self, row: PublishJob | Submission, job: Callable[[], None]) -> None:
        author, uid = row.author_id, row.uid
        # One that was under way when the server died runs alone, so that the blame falls on the right file.
        alone = bool(self._underway.deaths(uid))

        def persistently() -> None:
            try:
                if not self._draining:
                    with self._underway.running(uid):
                        job()
            except Exception as error:
                # The row is still pending.
                known = isinstance(error, (*OUTAGES, OSError))
                log.warning("a job is put off", extra={"job": uid, "cause": cause_of(error)}, exc_info=not known)
                metrics.RETRIES.labels("postponed").inc()
                retry = threading.Timer(_RETRY_SECONDS, self._queue.put, [author, persistently, uid, alone])
                retry.daemon = True
                retry.start()

        self._queue.put(author, persistently, uid, alone)

    def _finish(self, uid: str) -> None:
        with self._lock:
            if future := self._unfinished.pop(uid, None):
                future.set_result(None)

"""Runs stored jobs on the queue, and lets requests wait for them."""

import asyncio
import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

from lemmata.server.fair_queue import FairQueue
from lemmata.service import publishing, submitting
from lemmata.service.project import Project
from lemmata.service.types import PublishJob, Submission, Trace

T = TypeVar("T")
U = TypeVar("U")
_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


def _trace_since(queued: float) -> Trace:
    trace = Trace()
    trace.timings["queue"] = round(1000 * (time.monotonic() - queued), 1)
    return trace


class Dispatcher:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._queue = FairQueue(project.settings.workers)
        self._lock = threading.RLock()
        self._unfinished: dict[str, Future[None]] = {}
        self._publishing: Counter[int] = Counter()
        """For each author, the publish jobs that are queued or running."""
        self._parked: defaultdict[int, defaultdict[str, list[PublishJob]]] = defaultdict(lambda: defaultdict(list))
        """For each author, the publish jobs that wait for a module."""
        jobs, submissions = project.unfinished()
        self.publish(jobs)
        for submission in submissions:
            self.judge(submission)

    @property
    def is_idle(self) -> bool:
        return not self._unfinished

    def quiet_seconds(self) -> float | None:
        return self._queue.quiet_seconds()

    def position(self, uid: str) -> int | None:
        return self._queue.position(uid)

    def running(self) -> list[str]:
        return self._queue.running()

    async def wait(self, uids: Iterable[str], seconds: float) -> None:
        """Until all these jobs are finished, or the time is up."""
        futures = [asyncio.wrap_future(future) for uid in uids if (future := self._unfinished.get(uid))]
        if futures and seconds:
            await asyncio.wait(futures, timeout=seconds)

    def _start(self, user: int, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)

        self._queue.put(user, job)
        return future

    async def run(self, user: int, work: Callable[[Trace], T]) -> T:
        """Work that stores nothing, but takes its turn like the rest."""
        queued = time.monotonic()
        return await asyncio.wrap_future(self._start(user, lambda: work(_trace_since(queued))))

    def each(self, user: int, work: Callable[[U], T], items: Sequence[U]) -> Iterator[T]:
        futures = [self._start(user, partial(work, item)) for item in items]
        return (future.result() for future in futures)

    def settle(self, submissions: Sequence[Submission]) -> Iterator[Submission]:
        for submission in submissions:
            if submission.status == "PENDING":
                self.judge(submission)
        for submission in submissions:
            if future := self._unfinished.get(submission.uid):
                future.result()
            yield submission

    def judge(self, submission: Submission) -> None:
        queued = time.monotonic()

        def job() -> None:
            submitting.run(self._project, submission, _trace_since(queued))
            self._finish(submission.uid)

        with self._lock:
            if submission.uid not in self._unfinished:
                self._put(submission, job)

    def publish(self, jobs: Iterable[PublishJob], may_wait: bool = True) -> None:
        """A job that imports an unknown module waits while its author has others that could provide it."""
        with self._lock:
            for job in jobs:
                self._publishing[job.author_id] += 1
                self._put(job, partial(self._publish, job, may_wait))

    def _publish(self, job: PublishJob, may_wait: bool) -> None:
        parked = self._parked[job.author_id]
        published = awaited = None
        try:
            published = publishing.run(self._project, job, may_wait)
        except publishing.AwaitsImport as error:
            awaited = error.module
        with self._lock:
            if awaited is None:
                self._finish(job.uid)
                self.publish(parked.pop(published or "", []))
            elif self._project.is_registered(awaited):  # since this job looked
                self.publish([job])
            else:
                parked[awaited].append(job)
            self._publishing[job.author_id] -= 1
            if not self._publishing[job.author_id]:
                self.publish([job for module in list(parked) for job in parked.pop(module)], may_wait=False)

    def _put(self, row: PublishJob | Submission, job: Callable[[], None]) -> None:
        author, uid = row.author_id, row.uid

        def persistently() -> None:
            try:
                job()
            except Exception:
                # The result could not be stored, perhaps for a full disk. The row is still pending.
                log.exception("job %s will be tried again", uid)
                retry = threading.Timer(_RETRY_SECONDS, self._queue.put, [author, persistently, uid])
                retry.daemon = True
                retry.start()

        with self._lock:
            if uid not in self._unfinished:
                self._unfinished[uid] = Future()
                self._unfinished[uid].set_running_or_notify_cancel()  # so that no waiter can cancel it
        self._queue.put(author, persistently, uid)

    def _finish(self, uid: str) -> None:
        with self._lock:
            self._unfinished.pop(uid).set_result(None)

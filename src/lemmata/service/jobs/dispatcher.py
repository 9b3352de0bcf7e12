"""Knows every unfinished job of a server: puts each on its queue, and lets requests wait for it."""

import asyncio
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from lemmata import cancellation
from lemmata.cancellation import Scope
from lemmata.lean.verdict import reject
from lemmata.service.core import metrics
from lemmata.service.core.limits import FILES_PER_UNIT
from lemmata.service.core.project import Project, StoredJob
from lemmata.service.core.runner import Stored
from lemmata.service.jobs import kinds, supervision
from lemmata.service.jobs.job import Job, Queue
from lemmata.service.jobs.local_queue import LocalQueue, has_spare_memory
from lemmata.service.tasks import checks
from lemmata.store import queries, task_queries
from lemmata.store.database import on_commit
from lemmata.store.tables import Module

T = TypeVar("T")
R = TypeVar("R")
_FOR_WORKERS = ("submission", "check")
_RESULTS_KEPT = 20
_STOP_SECONDS = 5
LONG = ("restate", "recheck", "import", "patch", "export", "index")
"""The kinds that have a thread and no slot. They mostly wait for their own parts, or must keep no check waiting."""


class Dispatcher:
    def __init__(self, project: Project) -> None:
        """Starts the queues, and takes up the stored jobs. It must run on the event loop."""
        self._project, settings = project, project.settings
        self._jobs: dict[str, Job] = {}
        self._ended: defaultdict[int, deque[Job]] = defaultdict(partial(deque, maxlen=_RESULTS_KEPT))
        """Each share's latest long jobs, for their results."""
        self._changed = threading.Condition()
        self.last_end = time.monotonic()
        self._drained: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._marks = supervision.Marks(project.workspace.state / "underway")
        self._local = LocalQueue(settings.workers, partial(has_spare_memory, settings))
        self._publisher = kinds.Publisher(project, self._local.put)
        self._remote = self._worker = None
        if project.queue:
            from lemmata.service.jobs import remote_queue, worker  # PostgreSQL's driver is slow to import

            self._remote = remote_queue.RemoteQueue(project, self._local)
            if settings.server_judges:
                self._worker = worker.Worker(project.queue, self._local, project.lean)
        checks.clear_away(project)
        project.take_up = self._take_up
        self.resume()

    # Starting

    def _queue_for(self, job: Job) -> Queue:
        return self._remote if self._remote and job.kind in _FOR_WORKERS else self._local

    def start(self, job: Job) -> Job:
        """Queues a job and returns it, or returns the unfinished one that has its id."""
        with self._changed:
            if (known := self._jobs.setdefault(job.uid, job)) is not job:
                return known
            job.share = job.scope.share = self._project.agents.share_of(job.author)
            job.unit, job.scope.job_id = job.unit or job.uid, job.scope.job_id or job.uid
            self._project.limits.jobs[job.share][job.unit] += 1
        job.done.add_done_callback(lambda _: self._forget(job))
        queue = self._queue_for(job)
        if job.fail and queue is self._local:
            self._marks.watch(job)
        if job.kind in LONG:
            self._start_thread(job)
        else:
            queue.put(job)
        return job

    def _start_thread(self, job: Job) -> None:
        arguments = [job, job.run, self._start_thread]
        threading.Thread(target=supervision.attempt, args=arguments, name=job.kind, daemon=True).start()

    def _start_part(self, job: Job) -> Job:
        """Starts a job as part of the one that this thread runs, if any. It is cancelled with that."""
        if scope := cancellation.current():
            job.author = self._jobs.get(scope.job_id, job).author
            job.unit, job.scope = scope.job_id, Scope(scope)
        self.start(job)
        if job.fail and job.scope.is_cancelled:  # a step ends by itself
            self.cancel([job])
        return job

    def _take_up(self, rows: Sequence[StoredJob]) -> None:
        """Starts the jobs that these pending rows lack. It runs under the write lock, so none ends meanwhile."""
        # All are made before any starts, since a file may wait for another.
        jobs = [kinds.for_row(self._project, self._publisher, row) for row in rows if row.uid not in self._jobs]
        for number, job in enumerate(jobs):
            if job.kind == "publish":
                job.unit = jobs[number - number % FILES_PER_UNIT].uid
                self.start(job)
            else:
                self._start_part(job)

    def resume(self) -> None:
        """Takes up the stored jobs that an earlier server has left, or a commit that seemed to fail."""
        with self._project.database.writing() as session:
            for pending in (queries.pending_jobs, queries.pending_submissions, task_queries.pending):
                on_commit(session, self._take_up, pending(session))

    def _forget(self, job: Job) -> None:
        with self._changed:
            del self._jobs[job.uid]
            units = self._project.limits.jobs[job.share]
            units[job.unit] -= 1
            if not units[job.unit]:
                del units[job.unit]
            if job.kind in LONG:
                self._ended[job.share].append(replace(job, work=lambda: None))  # its work holds large files
            self.last_end = time.monotonic()
            if self.is_idle:
                self._changed.notify_all()

    # For the use cases, as their `Runner`

    def each(self, user: int, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        cancellation.check()
        jobs = [self._start_part(Job("step", user, lambda _, item=item: work(item))) for item in items]
        return (job.outcome() for job in jobs)

    def settle(self, rows: Sequence[Stored]) -> Iterator[Stored]:
        for row in rows:
            cancellation.check()
            if job := self._jobs.get(row.uid):
                job.done.result()
            cancellation.check()
            yield row

    def keep_restating(self, user: int, old: Module, work: Callable[[], object], give_up: Callable[[], None]) -> None:
        self.start(Job("restate", user, lambda _: work(), old.name, old.uid, fail=lambda _: give_up()))

    # Cancelling

    def cancel(self, jobs: Collection[Job]) -> None:
        """Has these jobs and their parts end. It does not wait for that."""
        for job in jobs:
            job.scope.cancel()
        scopes = {job.scope for job in jobs}
        parts = [job for job in self.unfinished() if job.scope in scopes or job.scope.root in scopes]
        # A stored job ends at once, whatever its thread is waiting for. Any other running job ends by itself.
        ending = [job for job in parts if self._queue_for(job).remove(job) or job.fail]
        for job in ending:
            job.ending = job.ending or reject("cancelled")
        if ending:
            threading.Thread(target=_end_all, args=[ending], name="cancel", daemon=True).start()

    # Waiting and looking

    def find(self, uid: str) -> Job | None:
        return self._jobs.get(uid)

    def find_long(self, uid: str, author: int) -> Job | None:
        """Returns a long job of this author's, running or lately ended."""
        with self._changed:
            jobs = [*self._ended.get(self._project.agents.share_of(author), ()), self._jobs.get(uid)]
        return next((job for job in jobs if job and (job.uid, job.author) == (uid, author) and job.kind in LONG), None)

    def unfinished(self) -> list[Job]:
        """Returns the unfinished jobs, oldest first."""
        with self._changed:
            return list(self._jobs.values())

    @property
    def is_idle(self) -> bool:
        """Whether it has no jobs. A restatement that is put off does not count: its checkout may never come."""
        with self._changed:
            return all(job.kind in LONG and job.postponed_by for job in self._jobs.values())

    def await_idle_after(self, moment: float, seconds: float) -> None:
        """Returns once it is idle and a job has ended since that moment, or the time is up."""
        with self._changed:
            self._changed.wait_for(lambda: self.last_end > moment and self.is_idle, seconds)

    async def wait(self, uids: Iterable[str], seconds: float) -> None:
        """Returns when all these jobs are finished, the time is up, or the server ends."""
        deadline = time.monotonic() + seconds
        for uid in uids:
            if (job := self._jobs.get(uid)) and (left := deadline - time.monotonic()) > 0:
                either = [asyncio.wrap_future(job.done), self._drained]
                await asyncio.wait(either, timeout=left, return_when=asyncio.FIRST_COMPLETED)

    async def await_cancelled(self, jobs: Sequence[Job]) -> None:
        """Returns once these jobs and their parts have ended, or after a few seconds."""
        uids = {job.uid for job in jobs}
        await self.wait(uids, _STOP_SECONDS)
        await self.wait([job.uid for job in self.unfinished() if job.scope.job_id in uids], _STOP_SECONDS)

    def position(self, uid: str) -> int | None:
        """Returns a job's position in its queue. For a submission or a check, this may ask the database."""
        job = self._jobs.get(uid)
        return self._queue_for(job).position(uid) if job else None

    def running(self) -> list[str]:
        """Returns the ids of the jobs that this process is running in its slots."""
        return self._local.running()

    def started(self) -> set[str]:
        """Returns the ids of the jobs that are running, here or on a worker."""
        long = (job.uid for job in self.unfinished() if job.kind in LONG and not job.postponed_by)
        return {*self.running(), *long, *(self._project.queue.started() if self._project.queue else ())}

    def metrics(self) -> bytes:
        ours = {job.uid for job in self.unfinished() if self._queue_for(job) is self._local and job.kind not in LONG}
        here, shared = len(ours.intersection(self.running())), self._project.queue
        waiting, running = shared.depth() if shared else (0, 0)
        return metrics.report(waiting + len(ours) - here, running + here, shared.workers() if shared else 1)

    # Stopping

    def drain(self) -> bool:
        """Starts no more stored jobs, and returns whether the running ones are done. It must run on the event loop."""
        self._marks.is_draining = True
        if self._worker and not self._worker.drain():
            return False
        # The next server goes on with an index.
        has_long_job = any(job.kind in LONG and job.kind != "index" and not job.fail for job in self.unfinished())
        if has_long_job or self._local.running() or (self._remote and self._remote.taking_in):
            return False
        if not self._drained.done():
            self._drained.set_result(None)
        return True

    def abandon(self) -> None:
        """Leaves the jobs under way pending, with no mark against them. The process is about to end."""
        self._marks.forgive()
        checks.clear_away(self._project)
        if self._worker:
            self._worker.abandon()


def _end_all(jobs: Iterable[Job]) -> None:
    for job in jobs:
        supervision.end(job)

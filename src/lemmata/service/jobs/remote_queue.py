"""The server's end of the queue that it shares with its workers.

Only the server records verdicts. So two workers that close sibling leaves at once close the parent.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from weakref import WeakSet

import msgspec

from lemmata.lean.elaboration import Trace
from lemmata.service.core import evidence, metrics, worker_messages
from lemmata.service.core.collector import Collector
from lemmata.service.core.outages import OUTAGES
from lemmata.service.core.project import Project
from lemmata.service.jobs import supervision
from lemmata.service.jobs.job import Job, Queue, Suspended, position_in_turns
from lemmata.service.proofs import submitting
from lemmata.service.proofs.judging import Outdated
from lemmata.store import queries

_AT_ONCE = 4
"""How many results are taken in at once, so that one that waits for Lake does not hold up the rest."""

log = logging.getLogger(__name__)


class RemoteQueue:
    def __init__(self, project: Project, fallback: Queue) -> None:
        """Starts collecting results. A job that vanishes from the database goes to `fallback`."""
        assert project.queue
        self._project, self._shared, self._fallback = project, project.queue, fallback
        self._unstored: set[str] = set()
        self._unreadable: WeakSet[Job] = WeakSet()
        self.taking_in: set[Job] = set()
        self._threads = ThreadPoolExecutor(_AT_ONCE, thread_name_prefix="results")
        self._senders = ThreadPoolExecutor(1, thread_name_prefix="requests")
        with project.database.writing() as session:
            self._shared.install(session.connection(), worker_messages.VERSION)
            # After a move or a restore, pending submissions have no job.
            queued = self._shared.jobs_of(worker_messages.SERVER)
            for submission in queries.pending_submissions(session):
                if submission.uid not in queued:
                    submitting.share(project, session, submission, submitting.attempt_of(session, submission))
        self._collector = Collector(self._shared, worker_messages.SERVER)
        threading.Thread(target=self._tend_forever, name="tending", daemon=True).start()

    def put(self, job: Job) -> None:
        """Awaits a job's result. A submission is in the database already, and a check is sent by another thread."""
        if job.for_worker:
            self._unstored.add(job.uid)
            job.done.add_done_callback(lambda _: self._senders.submit(self._drop, job))
            self._senders.submit(supervision.attempt, job, partial(self._send, job, job.for_worker), self.put)
        else:
            self._expect(job)

    def _send(self, job: Job, request: Callable[[], worker_messages.Request]) -> None:
        self._shared.put(None, job.uid, worker_messages.SERVER, job.share, worker_messages.pack(request()))
        self._expect(job)
        raise Suspended

    def remove(self, job: Job) -> bool:
        """Stops awaiting a job. Its row is removed, and its worker told, when the job has ended."""
        self._collector.forget(job.uid)
        return True

    def position(self, uid: str) -> int:
        return position_in_turns(self._shared.lines(uid))

    def _drop(self, job: Job) -> None:
        self._unstored.discard(job.uid)
        self._shared.remove(None, job.uid)  # if this fails, it is dropped later as an orphan

    def _tend_forever(self) -> None:
        while True:
            time.sleep(self._shared.stall_seconds / 5)
            try:
                self._shared.drop_orphans(worker_messages.SERVER, self._unstored.copy())
                self._project.refresh()  # workers compare their libraries with what this finds
            except Exception as error:
                if not isinstance(error, OUTAGES):
                    log.exception("the queue could not be tended")

    def _expect(self, job: Job) -> None:
        self._collector.expect(job.uid, partial(self._take_in, job))

    def _take_in(self, job: Job) -> None:
        self.taking_in.add(job)
        attempt = self._threads.submit(supervision.attempt, job, partial(self._conclude, job), self._take_in)
        attempt.add_done_callback(lambda _: self.taking_in.discard(job))

    def _conclude(self, job: Job) -> object:
        if (answer := self._shared.answer(job.uid)) is None:
            self._fallback.put(job)
            raise Suspended
        packed, age = answer
        if packed is not None and (result := self._read(job, packed)):
            trace = Trace()
            result.give(trace)
            waited = 1000 * age.total_seconds() - sum(trace.timings.values())
            trace.timings["queue"] = round(max(waited, 0), 1)
            try:
                return job.work(trace, result)
            except Outdated as outdated:
                self._ask_again(job, outdated, result.worker)
        self._expect(job)
        raise Suspended

    def _read(self, job: Job, packed: bytes) -> worker_messages.Result | None:
        """Returns a result, or asks again if it cannot be read, as when a worker of another version has left it."""
        try:
            return worker_messages.unpack_result(packed)
        except msgspec.DecodeError as error:
            log.warning("a result cannot be read", extra={"job": job.uid, "cause": str(error)})
        if job in self._unreadable:  # the workers might never do better
            self._fallback.put(job)
            raise Suspended
        metrics.RETRIES.labels("outdated").inc()
        self._shared.put_again(job.uid)
        self._unreadable.add(job)
        return None

    def _ask_again(self, job: Job, outdated: Outdated, worker: str) -> None:
        log.warning("a result is not for this library or these modules", extra={"job": job.uid, "worker": worker})
        metrics.RETRIES.labels("outdated").inc()
        # A worker whose library differs learns so from this row, and takes no more work.
        with self._project.database.writing() as session:
            evidence.environment_id(session, outdated.environment)
        request = outdated.attempt.request(self._project.settings, again=True)
        self._shared.put_again(job.uid, worker_messages.pack(request))

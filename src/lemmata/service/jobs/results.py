"""The server's side of the shared queue: takes in what the workers answer.

Only the server records verdicts, one at a time. So two workers that close sibling leaves at once close the parent.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from lemmata import wire
from lemmata.lean.elaboration import Trace
from lemmata.service.core import evidence, metrics, worker_messages
from lemmata.service.core.outages import OUTAGES, cause_of
from lemmata.service.core.project import Project
from lemmata.service.jobs.worker import Start, Worker
from lemmata.service.proofs import judging, submitting
from lemmata.service.proofs.judging import Attempt, Outdated
from lemmata.store import queries
from lemmata.store.shared_queue import FAULTS
from lemmata.store.tables import Submission, new_uid

_AT_ONCE = 3
"""One that waits for Lake to build some of the library does not hold up the rest."""

log = logging.getLogger(__name__)


class Sharing:
    def __init__(self, project: Project, settled: Callable[[str], None], start: Start) -> None:
        """`settled` is told of each submission that gets its verdict. With `start` the server is a worker too."""
        assert project.queue
        self._project, self._queue, self._settled = project, project.queue, settled
        self._checks: dict[str, tuple[Attempt, Future[wire.Check]]] = {}
        self._taking: set[str] = set()
        self._expected: set[str] = set()
        self._threads = ThreadPoolExecutor(_AT_ONCE, thread_name_prefix="take-in")
        self._in_touch_since: float | None = None
        self._queue_the_rest()
        settings = project.settings
        self.worker = (
            Worker(project.database, self._queue, project.lean, settings.workers, start)
            if settings.server_judges
            else None
        )
        for target in (self._collect_forever, self._tend_forever):
            threading.Thread(target=target, name="sharing", daemon=True).start()

    def _queue_the_rest(self) -> None:
        """After a move or a restore, pending submissions have no job."""
        with self._project.database.writing() as session:
            self._queue.install(session.connection())
            self._queue.set_servers_version(session.connection(), worker_messages.VERSION)
            pending = queries.pending_submissions(session)
            unqueued = self._queue.gone_among([submission.uid for submission in pending])
            for submission in pending:
                if submission.uid in unqueued:
                    submitting.share(self._project, session, submission, submitting.attempt_of(session, submission))

    def position(self, uid: str) -> int:
        return self._queue.position(uid)

    def load(self) -> tuple[int, int, int]:
        """How many jobs wait, how many run, and how many workers there are."""
        return *self._queue.depth(), self._queue.workers()

    @property
    def is_busy(self) -> bool:
        """Whether the server's own worker is still at work, or has left a result to take in."""
        return bool(self._taking) or bool(self.worker and not self.worker.is_drained)

    def expect(self, uids: Collection[str]) -> None:
        """Sees to it that `settled` is told of these submissions, even if they have their verdicts already."""
        self._expected.update(uids)
        with suppress(*OUTAGES):  # they are looked at again
            self._tell_of(self._queue.gone_among(uids))

    def _tell_of(self, uids: Collection[str]) -> None:
        for uid in uids:
            self._expected.discard(uid)
            self._settled(uid)

    def check(self, author: int, attempt: Attempt) -> Future[wire.Check]:
        uid, future = new_uid(), Future[wire.Check]()
        future.set_running_or_notify_cancel()  # so that a caller who leaves cannot cancel it
        self._checks[uid] = attempt, future
        try:
            with self._project.database.engine.begin() as connection:
                self._queue.put(
                    connection,
                    uid,
                    worker_messages.SERVER,
                    author,
                    worker_messages.pack(attempt.order(self._project.settings, goals=True)),
                )
        except BaseException:
            del self._checks[uid]
            raise
        return future

    def _collect_forever(self) -> None:
        while True:
            try:
                for answered in self._queue.answered(worker_messages.SERVER):
                    self._in_touch_since = self._in_touch_since or time.monotonic()
                    for uid in answered:
                        if uid not in self._taking:
                            self._taking.add(uid)
                            self._threads.submit(self._take_in, uid)
            except Exception as error:
                if self._in_touch_since:
                    log.warning("the queue is out of reach", extra={"cause": cause_of(error)})
                self._in_touch_since = None
                time.sleep(0.2)

    def _tend_forever(self) -> None:
        stall = self._project.settings.stall_seconds
        while True:
            time.sleep(stall / 5)
            try:
                # After an outage every worker seems dead, until it has had time to speak.
                if (since := self._in_touch_since) and time.monotonic() - since > stall:
                    for uid in self._queue.retry_stalled():
                        metrics.RETRIES.labels("stalled").inc()
                        log.warning("a worker went silent, and its job is queued again", extra={"job": uid})
                    self._queue.drop_orphans(worker_messages.SERVER)
                self._tell_of(self._queue.gone_among(list(self._expected)))
                # Workers compare their libraries with what this finds.
                self._project.review()
            except (*OUTAGES, *FAULTS):
                pass
            except Exception:
                log.exception("the queue could not be tended")

    def _take_in(self, uid: str) -> None:
        try:
            if answer := self._queue.answer(uid):
                result, trace = worker_messages.unpack_result(answer.result), Trace()
                result.give(trace)
                waited = 1000 * answer.age.total_seconds() - sum(trace.timings.values())
                trace.timings["queue"] = round(max(waited, 0), 1)
                self._conclude(uid, result, trace)
        except Exception as error:
            outage = isinstance(error, (*OUTAGES, *FAULTS))
            log.warning("a result will be taken in later", extra={"cause": cause_of(error)}, exc_info=not outage)
            time.sleep(1)
        finally:
            self._taking.remove(uid)

    def _conclude(self, uid: str, result: worker_messages.Result, trace: Trace) -> None:
        project = self._project
        try:
            if uid in self._checks:
                attempt, future = self._checks[uid]
                future.set_result(judging.check(project, attempt, trace, result))
                del self._checks[uid]
                return self._queue.drop(uid)
            with project.database.reading() as session:
                submission = queries.by_uid(session, Submission, uid)
            if submission and submission.status == "PENDING":
                submitting.run(project, submission, trace, result)
            else:  # such as a check whose server has gone
                self._queue.drop(uid)
            self._tell_of([uid])
        except Outdated as outdated:
            self._ask_again(uid, outdated, result.worker)

    def _ask_again(self, uid: str, outdated: Outdated, worker: str) -> None:
        log.warning("a result is not for this library or these modules", extra={"job": uid, "worker": worker})
        metrics.RETRIES.labels("outdated").inc()
        # A worker whose library differs learns so from this row, and takes no more work.
        with self._project.database.writing() as session:
            evidence.environment_id(session, outdated.environment)
        order = outdated.attempt.order(self._project.settings, goals=uid in self._checks, again=True)
        self._queue.put_back(uid, order=worker_messages.pack(order), result=None, starts=0)

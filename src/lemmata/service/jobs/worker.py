"""A worker: takes jobs from the shared queue, and stores their results. It changes nothing else.

For each share that has jobs waiting, it queues one turn locally. A turn that gets a slot takes that share's oldest job.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from lemmata.layout import Workspace
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace
from lemmata.lean.verdict import Rejection
from lemmata.sandbox.availability import require_sandbox
from lemmata.service.core import evidence, worker_messages
from lemmata.service.core.checkers import Checkers
from lemmata.service.core.outages import OUTAGES, cause_of
from lemmata.service.core.worker_messages import Result
from lemmata.service.jobs import supervision
from lemmata.service.jobs.job import Job
from lemmata.service.jobs.local_queue import LocalQueue, has_spare_memory
from lemmata.settings import Settings
from lemmata.store import queries
from lemmata.store.database import Database
from lemmata.store.location import locate
from lemmata.store.shared_queue import WORKERS, SharedQueue, Taken

_LOOK_SECONDS = 1.0
_REST_SECONDS = 3.0

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, shared: SharedQueue, local: LocalQueue, lean: Checkers, refusal: str | None = None) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self._shared, self._local, self._lean, self._refusal = shared, local, lean, refusal
        self._lock = threading.RLock()
        """Held from asking the database for a job until it is in `_held`."""
        self._id: int | None = None
        self._held: dict[Taken, Job] = {}
        self._turns: set[int] = set()
        """The shares that have a turn waiting."""
        self._is_draining, self._rest_until = False, 0.0
        self._doubt = threading.Event()
        """Set when this worker may differ from the server."""
        self._matched: tuple[Checker | None, set[str]] = None, set()
        listening = [WORKERS, self._notice, lambda _: self._tick()]
        threading.Thread(target=shared.listen, args=listening, name="worker", daemon=True).start()

    @classmethod
    def standalone(cls, workspace: Workspace, settings: Settings, state: Path) -> "Worker":
        """Starts a worker for a process of its own. It reads only the settings, the Lake project and the library."""
        require_sandbox()
        database = Database(locate(workspace, settings), visiting=True)
        # Each request brings the server's limits. Of the worker's own, only a backstop on processor time is used.
        lean = Checkers(workspace.root, state, replace(settings, timeout_seconds=24 * 3600), database)
        local = LocalQueue(settings.workers, partial(has_spare_memory, settings))
        worker = cls(SharedQueue(database, settings.stall_seconds), local, lean, refusal="It is starting.")
        threading.Thread(target=worker._compare_forever, args=[database, settings.workers], daemon=True).start()
        return worker

    def drain(self) -> bool:
        """Takes no more jobs, and returns whether those that it has are done."""
        self._is_draining = True
        return not self._held

    def abandon(self) -> None:
        """Gives back the jobs under way, with no mark against them. The process is about to end."""
        self._is_draining = True
        with self._lock, suppress(*OUTAGES):
            held, self._held = self._held, {}
            for taken in held:
                self._shared.give_back(self._id, taken, taken.deaths)
            self._tick()

    def _tick(self) -> None:
        """Tells the server that this worker is alive, and makes up for any notice that was missed."""
        with self._lock:
            if not self._held and (self._refusal or self._is_draining):
                if self._id:
                    self._shared.leave(self._id)
                self._id = None
                return
            self._id = self._shared.beat(self._id, [taken.number for taken in self._held])
            if uids := {taken.uid for taken in self._held}:
                for uid in uids - self._shared.unanswered(uids):
                    self._stop(uid)
            for share in self._shared.waiting_shares():
                self._queue_turn(share)

    def _notice(self, notice: str) -> None:
        what, _, subject = notice.partition(" ")
        if what == "waiting":
            self._queue_turn(int(subject))
        else:
            self._stop(subject)

    def _stop(self, uid: str) -> None:
        with self._lock:
            for taken, job in self._held.items():
                if taken.uid == uid:
                    job.scope.cancel()

    def _is_willing(self) -> bool:
        return not (self._is_draining or self._refusal) and time.monotonic() >= self._rest_until

    def _queue_turn(self, share: int) -> None:
        with self._lock:
            if self._is_willing() and share not in self._turns:
                self._turns.add(share)
                turn: Job = Job("step", share, lambda _: self._take(turn), share=share)
                self._local.put(turn)

    def _take(self, turn: Job) -> None:
        with self._lock:
            self._turns.remove(turn.share)
            try:
                taken = self._shared.take(self._id, turn.share) if self._id and self._is_willing() else None
            except Exception as error:  # the next tick brings another turn
                return log.warning("the queue is out of reach", extra={"cause": cause_of(error)})
            if not taken:
                return
            if taken.has_more:
                self._queue_turn(turn.share)
            job = Job("submission", turn.share, partial(self._do, taken), uid=taken.uid, deaths=taken.deaths)
            job.fail = lambda rejection: self._finish(taken, Result(rejection=rejection))
            self._held[taken] = job
        supervision.attempt(job, job.run, self._local.put, partial(self._local.isolate, turn))

    def _do(self, taken: Taken, _: Trace) -> None:
        try:
            if taken.deaths:
                self._shared.count_start(taken)
            result = self._carry_out(worker_messages.unpack_request(taken.request))
        except OUTAGES as error:
            return self._give_back(taken, taken.deaths, cause_of(error))
        # Another machine may do better. If none does, the fault is the answer.
        if result.rejection and result.rejection.retryable and supervision.has_tries_left(taken.deaths + 1):
            return self._give_back(taken, taken.deaths + 1, result.rejection.text)
        self._finish(taken, result)

    def _finish(self, taken: Taken, result: Result) -> None:
        result.worker = self.name
        self._release(taken, partial(self._shared.finish, taken, worker_messages.pack(result)))

    def _give_back(self, taken: Taken, deaths: int, cause: str) -> None:
        log.warning("giving a job back", extra={"job": taken.uid, "cause": cause})
        self._rest_until = time.monotonic() + _REST_SECONDS  # the first tick after that brings new turns
        self._release(taken, partial(self._shared.give_back, self._id, taken, deaths))

    def _release(self, taken: Taken, tell: Callable[[], None]) -> None:
        """Tells the database, as soon as it is back, unless the job was abandoned and its processes killed."""
        while taken in self._held:
            try:
                with self._lock:
                    if taken in self._held:
                        tell()
                        del self._held[taken]
            except OUTAGES:
                time.sleep(0.5)

    def _carry_out(self, request: worker_messages.Request) -> Result:
        result, trace = Result(again=request.again), Trace(limits=request.limits)

        def attempt() -> None:
            with self._lean.judging() as checker:
                request.carry_out(checker, trace, result)

        if request.again:
            self._doubt.set()
            self._lean.registry.forget()
        try:
            self._lean.insist(attempt)
        except Rejection as rejection:
            result.rejection = rejection
        result.take(trace)
        return result

    def _compare_forever(self, database: Database, cores: int) -> None:
        while not self._is_draining:
            self._doubt.clear()
            try:
                refusal = self._difference(database)
            except OUTAGES:
                refusal = self._refusal
            except Exception as error:
                refusal = cause_of(error)
            if refusal != self._refusal:
                self._refusal = refusal
                with suppress(*OUTAGES):
                    self._tick()
                if refusal:
                    log.error("refusing work", extra={"cause": refusal})
                else:
                    log.info("taking work", extra={"worker": self.name, "cores": cores})
            # Nothing announces a change to this machine's library.
            self._doubt.wait(_LOOK_SECONDS if refusal else self._shared.stall_seconds / 5)

    def _difference(self, database: Database) -> str | None:
        """Returns how this worker differs from the server. One that is missed here shows in a result's basis."""
        if (theirs := self._shared.servers_version()) != worker_messages.VERSION:
            return f"The server runs Lemmata {theirs}, and this worker {worker_messages.VERSION}."
        with self._lean.checker() as checker:
            if self._matched[0] is not checker:
                self._matched = checker, set()
            matched, pin = self._matched[1], checker.machinery.runtime.toolchain.pin
            with database.reading() as session:
                unseen = [row for row in queries.environments(session) if row.current and row.digest not in matched]
            for row in unseen:
                if row.toolchain != pin:
                    return f"The server has the toolchain {row.toolchain}, and this worker {pin}."
                if not evidence.holds(checker, row):
                    return (
                        f"This worker's library or Lean options differ from the server's, for the imports "
                        f"{', '.join(row.imports)}. Check out the commit that the server has."
                    )
                matched.add(row.digest)
        return None

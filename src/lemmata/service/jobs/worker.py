"""A worker: takes jobs from the shared queue, and stores their results. It changes nothing else."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from lemmata.layout import Workspace
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace
from lemmata.lean.verdict import MAX_DEATHS, Rejection, reject
from lemmata.sandbox.availability import require_sandbox
from lemmata.service.core import evidence, worker_messages
from lemmata.service.core.checkers import LeanAccess
from lemmata.service.core.outages import OUTAGES, cause_of
from lemmata.service.core.worker_messages import Result
from lemmata.settings import Settings
from lemmata.store import queries
from lemmata.store.database import Database
from lemmata.store.location import locate
from lemmata.store.shared_queue import FAULTS, SharedQueue

T = TypeVar("T")
Start = Callable[[Callable[[], None], bool], Future[None]]
"""Runs work when a core is free; alone, if it is so told."""

_LOOK_SECONDS = 1.0
_REST_SECONDS = 3.0

log = logging.getLogger(__name__)


def _persistently(call: Callable[[], T]) -> T:
    """A result is worth more than the wait for the database to return."""
    while True:
        try:
            return call()
        except (*OUTAGES, *FAULTS):
            time.sleep(0.5)


class Worker:
    def __init__(
        self,
        database: Database,
        queue: SharedQueue,
        lean: LeanAccess,
        cores: int,
        start: Start,
        refusal: str | None = None,
    ) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self._database, self._queue, self._lean, self._cores, self._start = database, queue, lean, cores, start
        self._stopping, self._stopped = threading.Event(), threading.Event()
        self._refusal = refusal
        self._rest_until = 0.0
        self._matched: tuple[Checker | None, set[str]] = None, set()
        self._begun: dict[str, int] = {}
        """For each job under way, how often it had been started before."""
        threading.Thread(target=self._take_jobs, name="worker", daemon=True).start()

    @classmethod
    def apart(cls, workspace: Workspace, settings: Settings, state: Path, start: Start) -> "Worker":
        """In a process of its own. Of the workspace it reads only the settings, the Lake project and the library."""
        require_sandbox()
        database = Database(locate(workspace, settings), visiting=True)
        # Each order brings the server's limits. Of the worker's own, only a backstop on processor time is used.
        lean = LeanAccess(workspace.root, state, replace(settings, timeout_seconds=24 * 3600), database)
        queue = SharedQueue(database, settings.stall_seconds)
        worker = cls(database, queue, lean, settings.workers, start, refusal="It is starting.")
        threading.Thread(target=worker._compare_forever, name="compare", daemon=True).start()
        return worker

    def drain(self) -> None:
        self._stopping.set()

    @property
    def is_drained(self) -> bool:
        return self._stopped.is_set()

    @property
    def busy(self) -> int:
        return len(self._begun)

    def abandon(self) -> None:
        """Gives back the jobs under way, with no mark against them. The process is about to end."""
        self.drain()
        with suppress(*OUTAGES, *FAULTS):
            while self._begun:
                uid, starts = self._begun.popitem()
                self._queue.put_back(uid, unfinished=True, starts=starts)

    def _is_willing(self) -> bool:
        return not self._stopping.is_set() and not self._refusal and time.monotonic() >= self._rest_until

    def _take_jobs(self) -> None:
        while not self._stopping.wait(0.05):
            try:
                if self._is_willing():
                    self._queue.consume(self._take, self._cores, self._is_willing)
            except Exception as error:
                log.warning("the queue is out of reach", extra={"cause": cause_of(error)})
                self._stopping.wait(1)
        self._stopped.set()

    def _compare_forever(self) -> None:
        while True:
            try:
                refusal = self._difference()
            except (*OUTAGES, *FAULTS):
                refusal = self._refusal
            except Exception as error:
                refusal = cause_of(error)
            if refusal != self._refusal and refusal:
                log.error("refusing work", extra={"cause": refusal})
            elif refusal != self._refusal:
                log.info("taking work", extra={"worker": self.name, "cores": self._cores})
            self._refusal = refusal
            if self._stopping.wait(_LOOK_SECONDS):
                return

    def _difference(self) -> str | None:
        """From the server. Should one slip past this, the server finds that a result has another basis."""
        if (theirs := self._queue.servers_version()) != worker_messages.VERSION:
            return f"The server runs Lemmata {theirs}, and this worker {worker_messages.VERSION}."
        with self._lean.checker() as checker:
            if self._matched[0] is not checker:
                self._matched = checker, set()
            matched, pin = self._matched[1], checker.machinery.runtime.toolchain.pin
            with self._database.reading() as session:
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

    def _take(self, uid: str) -> None:
        if (starts := _persistently(partial(self._queue.starts, uid))) is not None:
            # One that was under way when a worker died runs alone, so that the blame falls on the right file.
            self._start(partial(self._do, uid, starts), starts > 0).result()

    def _do(self, uid: str, starts: int) -> None:
        if starts >= MAX_DEATHS:
            result = Result(rejection=reject("killed_worker"))
        elif (order := _persistently(partial(self._queue.begin, uid))) is None:
            return
        else:
            self._begun[uid] = starts
            try:
                result = self._carry_out(worker_messages.unpack_order(order))
            except OUTAGES as error:
                return self._give_back(uid, starts, cause_of(error))
            # Another machine may do better. If none does, the fault is the answer.
            if result.rejection and result.rejection.retryable and starts + 1 < MAX_DEATHS:
                return self._give_back(uid, starts + 1, result.rejection.text)
            if self._begun.pop(uid, None) is None:  # it was abandoned, and its processes killed
                return
        result.worker = self.name
        _persistently(partial(self._queue.finish, uid, worker_messages.pack(result)))

    def _give_back(self, uid: str, starts: int, cause: str) -> None:
        if self._begun.pop(uid, None) is not None:
            log.warning("giving a job back", extra={"job": uid, "cause": cause})
            self._rest_until = time.monotonic() + _REST_SECONDS
            _persistently(partial(self._queue.put_back, uid, starts=starts))

    def _carry_out(self, order: worker_messages.Order) -> Result:
        result, trace = Result(again=order.again), Trace(limits=order.limits)

        def attempt() -> None:
            with self._lean.judging() as checker:
                order.carry_out(checker, trace, result)

        if order.again:
            self._lean.registry.forget()
        try:
            self._lean.insist(attempt)
        except Rejection as rejection:
            result.rejection = rejection
        result.take(trace)
        return result

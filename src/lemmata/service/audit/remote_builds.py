"""Has the workspace's workers run an audit's `lake build`s. The audit judges what they send, as it does its own."""

import logging
import threading
import time
from concurrent.futures import Future
from contextlib import suppress

from lemmata.errors import LemmataError
from lemmata.layout import Workspace
from lemmata.lean.elaboration import Trace, elaborate
from lemmata.lean.engine import Elaborated, Job
from lemmata.lean.machinery import Machinery
from lemmata.service.core import worker_messages
from lemmata.service.core.outages import OUTAGES, cause_of
from lemmata.settings import Engine, Settings
from lemmata.store.database import Database
from lemmata.store.location import locate
from lemmata.store.shared_queue import FAULTS, SharedQueue
from lemmata.store.tables import new_uid

_AUTHOR = 0
"""Audits take turns with the agents, as one more of them."""

log = logging.getLogger(__name__)


class Spreader:
    """Whatever the workers do not build without an error, for any reason, is built here."""

    def __init__(self, database: Database, queue: SharedQueue, stall_seconds: float) -> None:
        self._database, self._queue, self._stall_seconds = database, queue, stall_seconds
        self._owner = f"audit_{new_uid()}"
        self._waiting: dict[str, Future[Elaborated | None]] = {}
        self._lock, self._gone = threading.Lock(), False
        self.built = 0
        threading.Thread(target=self._collect, name="spreader", daemon=True).start()

    @classmethod
    def find(cls, workspace: Workspace, settings: Settings) -> "Spreader | None":
        """None if no worker is running, or this machine cannot reach the database."""
        with suppress(LemmataError, *OUTAGES, *FAULTS):
            database = Database(locate(workspace, settings), visiting=True)
            if (queue := SharedQueue(database, settings.stall_seconds)).workers():
                return cls(database, queue, settings.stall_seconds)
        return None

    def elaborate(self, machinery: Machinery, job: Job, engine: Engine, trace: Trace) -> Elaborated:
        basis = worker_messages.basis_of_build(machinery, job.scope)
        order = worker_messages.BuildOrder(job.text, job.module, job.keep, machinery.limits, basis)
        return self._ask(order) or elaborate(machinery, job, engine, trace)

    def _ask(self, order: worker_messages.BuildOrder) -> Elaborated | None:
        uid, future = new_uid(), Future[Elaborated | None]()
        with self._lock:
            if self._gone:
                return None
            self._waiting[uid] = future
            try:
                with self._database.engine.begin() as connection:
                    self._queue.put(connection, uid, self._owner, _AUTHOR, worker_messages.pack(order))
            except (*OUTAGES, *FAULTS):
                del self._waiting[uid]
                return None
        return future.result()

    def _take_in(self, uid: str) -> None:
        answer = self._queue.answer(uid)
        built = worker_messages.unpack_result(answer.result).elaborated if answer else None
        self._queue.drop(uid)
        with self._lock:
            if future := self._waiting.pop(uid, None):
                sound = built if built and built.description else None
                self.built += bool(sound)
                future.set_result(sound)

    def _collect(self) -> None:
        tended = time.monotonic()
        try:
            for answered in self._queue.answered(self._owner):
                for uid in answered:
                    self._take_in(uid)
                if time.monotonic() - tended > self._stall_seconds:
                    # No server may be running to do this.
                    self._queue.retry_stalled()
                    with self._lock:
                        lost = self._queue.gone_among(list(self._waiting))  # as in a restore
                    for uid in lost:
                        self._take_in(uid)
                    tended = time.monotonic()
                    if not self._queue.workers():
                        break
        except Exception as error:
            log.warning("The workers are out of reach, so the audit goes on alone: %s", cause_of(error))
        with self._lock:
            self._gone = True
        for future in self._waiting.values():
            future.set_result(None)
        with suppress(*OUTAGES, *FAULTS):
            for uid in self._waiting:
                self._queue.drop(uid)

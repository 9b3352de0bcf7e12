"""Has the workspace's workers run an audit's builds. The audit judges what they send, as it does its own."""

import logging
import threading
from contextlib import suppress

import psycopg

from lemmata.errors import LemmataError
from lemmata.layout import Workspace
from lemmata.lean.elaboration import Trace, elaborate
from lemmata.lean.engine import Elaborated, Job
from lemmata.lean.machinery import Machinery
from lemmata.service.core import worker_messages
from lemmata.service.core.collector import Collector
from lemmata.service.core.outages import cause_of
from lemmata.settings import Engine, Settings
from lemmata.store.database import Database
from lemmata.store.location import locate
from lemmata.store.shared_queue import SharedQueue
from lemmata.store.tables import new_uid

_SHARE = 0
"""The share under which audits take turns with the agents."""

log = logging.getLogger(__name__)


class RemoteBuilder:
    """Has workers build files. Whatever they do not build without an error, for any reason, is built here."""

    def __init__(self, queue: SharedQueue) -> None:
        self._queue, self._owner = queue, f"audit_{new_uid()}"
        self._collector = Collector(queue, self._owner)
        self._has_workers = True
        self.built: list[str] = []

    @classmethod
    def find(cls, workspace: Workspace, settings: Settings) -> "RemoteBuilder | None":
        """Returns None if no worker is running, or this machine cannot reach the database."""
        with suppress(LemmataError, psycopg.Error):
            queue = SharedQueue(Database(locate(workspace, settings), visiting=True), settings.stall_seconds)
            return cls(queue) if queue.workers() else None
        return None

    def elaborate(self, machinery: Machinery, job: Job, engine: Engine, trace: Trace) -> Elaborated:
        basis = worker_messages.basis_of_build(machinery, job.scope)
        request = worker_messages.BuildRequest(job.text, job.module, job.keep, machinery.limits, basis, engine)
        try:
            built = self._ask(request) if self._has_workers else None
        except Exception as error:
            log.warning("The workers are out of reach, so the audit goes on alone: %s", cause_of(error))
            self._has_workers, built = False, None
        if not (built and built.description):
            return elaborate(machinery, job, engine, trace)
        self.built.append(job.module)
        return built

    def _ask(self, request: worker_messages.BuildRequest) -> Elaborated | None:
        uid, answered = new_uid(), threading.Event()
        self._queue.put(None, uid, self._owner, _SHARE, worker_messages.pack(request))
        self._collector.expect(uid, answered.set)
        while self._has_workers and not answered.wait(self._queue.stall_seconds):
            self._has_workers = self._queue.workers() > 0
        packed, _ = self._queue.answer(uid) or (None, None)
        self._queue.remove(None, uid)
        return worker_messages.unpack_result(packed).elaborated if packed else None

"""Collects the workers' results for whoever has queued the jobs: the server, or an audit."""

import logging
import threading
from collections.abc import Callable

from lemmata.service.core import metrics
from lemmata.store.shared_queue import SharedQueue

log = logging.getLogger(__name__)


class Collector:
    """Announces the results of one owner's jobs, and queues again the jobs of workers that have died."""

    def __init__(self, queue: SharedQueue, owner: str) -> None:
        self._queue, self._owner = queue, owner
        self._lock = threading.Lock()
        self._expected: dict[str, Callable[[], object]] = {}
        self._early: set[str] = set()
        """The jobs that have a result which nobody expects yet."""
        listening = [owner, self._announce, self._tick]
        threading.Thread(target=queue.listen, args=listening, name="collector", daemon=True).start()

    def expect(self, uid: str, on_result: Callable[[], object]) -> None:
        """Calls `on_result` once, when a job that has been queued may have a result, or has gone from the queue."""
        with self._lock:
            self._expected[uid] = on_result
            is_early = uid in self._early
        if is_early:
            self._announce(uid)

    def forget(self, uid: str) -> None:
        with self._lock:
            self._expected.pop(uid, None)

    def _announce(self, uid: str) -> None:
        with self._lock:
            if on_result := self._expected.pop(uid, None):
                self._early.discard(uid)
            else:
                self._early.add(uid)
        if on_result:
            on_result()

    def _tick(self, seconds_in_reach: float) -> None:
        with self._lock:
            expected = set(self._expected)
        queued = self._queue.jobs_of(self._owner)
        with self._lock:
            self._early.intersection_update(queued)
        for uid in [*(uid for uid, has_result in queued.items() if has_result), *expected.difference(queued)]:
            self._announce(uid)
        # After an outage every worker seems dead, until it has had time to speak.
        if seconds_in_reach > self._queue.stall_seconds:
            for uid in self._queue.retry_stalled():
                metrics.RETRIES.labels("stalled").inc()
                log.warning("a worker went silent, and its job is queued again", extra={"job": uid})

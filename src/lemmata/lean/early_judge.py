"""Has the judge check the exports that an engine writes while it is still at work, if a core is free."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TypeVar

from lemmata import cancellation
from lemmata.lean.engine import Timings
from lemmata.lean.judge import Acceptance, Judge, Ruling
from lemmata.lean.worker import Answer

T = TypeVar("T")


def _awaited(work: Future[T]) -> T:
    while not wait([work], timeout=0.05).done:
        cancellation.check()
    return work.result()


class EarlyJudge:
    """Its rulings are ordinary ones. One counts only if the engine's last export has the same bytes."""

    def __init__(self, judge: Judge, request: Mapping[str, object]) -> None:
        self._judge, self._request = judge, request
        self._changed = threading.Condition()
        self._newest, self._is_over = b"", False
        self._work: Future[tuple[bytes, Answer[Ruling]] | None] | None = None

    def offer(self, export: bytes) -> None:
        pool = self._judge.machinery.pool
        with self._changed:
            self._newest = export
            self._changed.notify()
        if self._work is None and pool.free_cores():
            self._work = pool.in_background(self._follow)

    def stop(self) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify()

    def acceptance(self, export: bytes) -> Acceptance:
        """After `stop`. Raises a `Rejection` for any other verdict."""
        with self._judge.timings.phase("judge"):
            last = _awaited(self._work) if self._work and not self._work.cancel() else None
        if last and last[0] == export:
            return self._judge.read(last[1], Acceptance).value
        return self._judge.ask("judge_proof", Acceptance, export, self._request).value

    def _follow(self) -> tuple[bytes, Answer[Ruling]] | None:
        """Keeps to one process, which remembers what it has checked. A failure shows again in the last call."""
        machinery, last = self._judge.machinery, None
        with suppress(Exception), machinery.pool.worker(self._judge.base(), Timings()) as worker:
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._newest or self._is_over)
                    export, self._newest = self._newest, b""
                if self._is_over:
                    break
                last = export, self._judge.call(worker, "judge_proof", export, self._request)
        return last

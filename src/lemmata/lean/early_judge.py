"""Has the judge check the exports that an engine writes while it is still at work, if a core is free."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TypeVar

from lemmata import cancellation
from lemmata.lean.engine import Timings
from lemmata.lean.judge import Acceptance, Judge, Ruling
from lemmata.lean.process import Answer

T = TypeVar("T")
_GRACE_SECONDS = 2
_SOLUTION_BYTES = 12
"""The most that it takes to name the solution, at the end of an export."""


def _awaited(work: Future[T]) -> T:
    while not wait([work], timeout=0.05).done:
        cancellation.check()
    return work.result()


class EarlyJudge:
    """Judges exports in the background. A ruling counts only if the engine's last export has the same bytes."""

    def __init__(self, judge: Judge, request: Mapping[str, object]) -> None:
        self._judge, self._request = judge, request
        self._changed = threading.Condition()
        self._newest, self._begun, self._is_over = b"", b"", False
        self._scope = cancellation.Scope()
        self._work: Future[Answer[Ruling] | None] | None = None

    def offer(self, export: bytes) -> None:
        pool = self._judge.machinery.pool
        with self._changed:
            self._newest = export
            self._changed.notify()
        if self._work is None and pool.free_cores():
            self._work = pool.in_background(self._follow)

    def close(self) -> None:
        """Takes no more exports. The one under way gets a moment more, since a later check may gain from it."""
        self._stop()
        if self._work and not self._work.done():
            timer = threading.Timer(_GRACE_SECONDS, self._scope.cancel)
            timer.daemon = True
            timer.start()

    def acceptance(self, export: bytes) -> Acceptance:
        """Judges the engine's last export. Raises a `Rejection` for any other verdict."""
        self._stop()
        # What the engine has taken back may be something that the kernel never finishes.
        if self._work and not self._work.cancel() and export.startswith(self._begun[:-_SOLUTION_BYTES]):
            with self._judge.timings.phase("judge"):
                ruling = _awaited(self._work)
            if ruling and self._begun == export:
                return self._judge.read(ruling, Acceptance).value
        return self._judge.ask("judge_proof", Acceptance, export, self._request).value

    def _stop(self) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify()

    def _next(self) -> bytes | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._is_over)
            if self._is_over:
                return None
            self._begun, self._newest = self._newest, b""
            return self._begun

    def _follow(self) -> Answer[Ruling] | None:
        """Returns the ruling on the export that was begun last. A failure shows again when the last one is judged."""
        pool, ruling = self._judge.machinery.pool, None
        # It keeps to one process, which remembers what it has checked.
        with (
            suppress(Exception, cancellation.Cancelled),
            cancellation.entered(self._scope),
            pool.process(self._judge.base(), Timings()) as process,
        ):
            while export := self._next():
                ruling = self._judge.call(process, "judge_proof", export, self._request)
            return ruling
        return None

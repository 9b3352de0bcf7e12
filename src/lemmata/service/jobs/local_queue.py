"""The queue of one process, a server's or a worker's. It alone decides whose job starts, and when."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import psutil

from lemmata.activity import step_aside
from lemmata.service.jobs import supervision
from lemmata.service.jobs.job import Job, position_in_turns
from lemmata.settings import Settings

_MOST_ASIDE = 256


def has_spare_memory(settings: Settings) -> bool:
    """Returns whether the machine has room for a job beyond `workers`."""
    return psutil.virtual_memory().available >= min(settings.memory_mb, settings.warm_memory_mb) * 2**20


class LocalQueue:
    """Gives shares turns at `workers` slots. There are as many again for shares that have no job running."""

    def __init__(self, workers: int, has_memory: Callable[[], bool], patience: float = 30) -> None:
        """Makes an empty queue. A job that must run alone waits `patience` seconds for the others to end."""
        self._workers, self._patience = workers, patience
        self._has_memory = has_memory
        self._changed = threading.Condition()
        self._lines: dict[tuple[int, bool], dict[str, Job]] = {}
        """The lines of waiting jobs, in the order in which they will be served."""
        self._holding: list[Job] = []
        """The running jobs that have a slot."""
        self._aside: list[Job] = []
        """The running jobs that have given up their slots while they wait."""
        self._returning = 0
        self._alone: list[Job] = []
        """The jobs that run, or wait to run, with no company. Nothing starts meanwhile."""
        self._last_end = time.monotonic()
        self._threads = ThreadPoolExecutor(2 * workers + _MOST_ASIDE, thread_name_prefix="slot")

    def put(self, job: Job) -> None:
        with self._changed:
            self._lines.setdefault(job.line, {})[job.uid] = job
            self._advance()

    def remove(self, job: Job) -> bool:
        with self._changed:
            line = self._lines.get(job.line, {})
            was_waiting = line.pop(job.uid, None) is not None
            if not line:
                self._lines.pop(job.line, None)
            return was_waiting

    def running(self) -> list[str]:
        with self._changed:
            return [job.uid for job in self._holding + self._aside]

    def position(self, uid: str) -> int | None:
        with self._changed:
            places = [(len(line), list(line).index(uid) + 1 if uid in line else 0) for line in self._lines.values()]
            return position_in_turns(places) or (0 if uid in self.running() else None)

    def isolate(self, job: Job) -> None:
        """Returns once this running job has no company. Then nothing starts until it has ended."""
        if job.kind == "task":  # it may take hours
            return
        with self._changed:
            if job not in self._alone:
                self._alone.append(job)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._alone[0] is job)
            self._changed.wait_for(lambda: len(self._holding + self._aside) == len(self._alone), self._patience)

    def _may_start(self, line: tuple[int, bool]) -> bool:
        share, is_task = line
        taken = len(self._holding) + self._returning
        # A task's check may take hours, so one slot is always left for the rest.
        tasks = sum(job.kind == "task" for job in self._holding) if is_task else 0
        if taken < self._workers and tasks < max(self._workers - 1, 1):
            return True
        has_room = taken < 2 * self._workers and tasks < 2 * self._workers - 1
        return has_room and all(job.share != share for job in self._holding) and self._has_memory()

    def _advance(self) -> None:
        """Starts all that may start. The caller holds the lock."""
        self._changed.notify_all()
        while not self._alone and (key := next(filter(self._may_start, self._lines), None)):
            line = self._lines.pop(key)
            job = line.pop(next(iter(line)))
            if line:
                self._lines[key] = line
            self._holding.append(job)
            if job.deaths and job.kind != "task":
                self._alone.append(job)
            self._threads.submit(self._run, job)

    def _run(self, job: Job) -> None:
        step_aside.set(partial(self._stepping_aside, job))
        try:
            supervision.attempt(job, job.run, self.put, partial(self.isolate, job))
        finally:
            with self._changed:
                self._last_end = time.monotonic()
                self._holding.remove(job)
                if job in self._alone:
                    self._alone.remove(job)
                self._advance()

    @contextmanager
    def _stepping_aside(self, job: Job) -> Iterator[None]:
        with self._changed:
            steps_aside = job in self._holding and len(self._aside) < _MOST_ASIDE
            if steps_aside:
                self._holding.remove(job)
                self._aside.append(job)
                self._advance()
        try:
            yield
        finally:
            if steps_aside:
                self._return(job)

    def _return(self, job: Job) -> None:
        """Waits for a slot again. If no job ends it goes on anyway, since they may need a lock that it holds."""

        def has_slot() -> bool:
            has_none_running = all(other.share != job.share for other in self._holding)
            return len(self._holding) < (2 * self._workers if has_none_running else self._workers)

        with self._changed:
            self._returning += 1
            while not self._changed.wait_for(has_slot, self._patience):
                if time.monotonic() - self._last_end >= self._patience:
                    self._last_end = time.monotonic()
                    break
            self._returning -= 1
            self._aside.remove(job)
            self._holding.append(job)
            self._advance()

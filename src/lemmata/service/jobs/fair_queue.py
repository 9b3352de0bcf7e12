"""A pool of threads that serves its users in turn, so that one with many jobs delays no other."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from lemmata.activity import step_aside

T = TypeVar("T")
_MOST_ASIDE = 256


class _Entry(NamedTuple):
    number: int
    """One more than that of its user's job before it."""
    key: str
    job: Callable[[], None]
    alone: bool


class FairQueue:
    def __init__(self, workers: int, patience: float = 30, share_of: Callable[[int], int] = int) -> None:
        """A job that must run alone waits so many seconds for the others to end. A task's check may take hours.

        Users for whom `share_of` gives the same number have one turn between them.
        """
        self._patience, self._share_of = patience, share_of
        self._waiting: OrderedDict[int, deque[_Entry]] = OrderedDict()
        self._places: dict[str, tuple[int, int]] = {}
        self._running: dict[int, str] = {}
        self._last_job = time.monotonic()
        self._reserved = False
        """For a job that must run alone."""
        self._changed = threading.Condition()
        self._workers, self._threads = workers, 0
        self._aside = self._returning = 0
        """Running jobs that hold no core, and those of them that want one again."""
        for _ in range(workers):
            self._add_thread()

    def put(self, user: int, job: Callable[[], None], key: str = "", alone: bool = False) -> None:
        """`job` must not raise."""
        user = self._share_of(user)
        with self._changed:
            jobs = self._waiting.setdefault(user, deque())
            jobs.append(_Entry(jobs[-1].number + 1 if jobs else 0, key, job, alone))
            self._places[key] = user, jobs[-1].number
            self._changed.notify(1 + self._returning)

    def submit(self, user: int, work: Callable[[], T], alone: bool = False) -> Future[T]:
        future: Future[T] = Future()

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)

        self.put(user, job, alone=alone)
        return future

    def depth(self) -> tuple[int, int]:
        """How many jobs wait, and how many run."""
        with self._changed:
            return sum(map(len, self._waiting.values())), len(self._running)

    def quiet_seconds(self) -> float | None:
        """How long there has been no job, or None if there is one."""
        with self._changed:
            return None if self._waiting or self._running else time.monotonic() - self._last_job

    def running(self) -> list[str]:
        with self._changed:
            return list(self._running.values())

    def position(self, key: str) -> int | None:
        """1 for the job that starts next, if nobody new comes; 0 for one that has started."""
        with self._changed:
            if key not in self._places:
                return 0 if key in self._running.values() else None
            owner, number = self._places[key]
            position, turns = 0, number - self._waiting[owner][0].number + 1
            for user, jobs in self._waiting.items():
                position += min(len(jobs), turns)
                turns -= user == owner
            return position

    def _add_thread(self) -> None:
        self._threads += 1
        threading.Thread(target=self._work, args=[self._threads], name=f"check-{self._threads}", daemon=True).start()

    def _free_cores(self) -> int:
        return self._workers + self._aside - len(self._running)

    @contextmanager
    def _stepping_aside(self) -> Iterator[None]:
        with self._changed:
            if may := self._aside < _MOST_ASIDE:
                self._aside += 1
                if self._threads < self._workers + self._aside:
                    self._add_thread()
                self._changed.notify_all()
        try:
            yield
        finally:
            if may:
                with self._changed:
                    self._returning += 1
                    self._await_core()
                    self._aside, self._returning = self._aside - 1, self._returning - 1
                    self._changed.notify_all()

    def _await_core(self) -> None:
        """The jobs that have the cores may be waiting for a lock that this one holds. So if none ends, it goes on."""
        while not self._changed.wait_for(lambda: self._free_cores() > 0, self._patience):
            if time.monotonic() - self._last_job >= self._patience:
                self._last_job = time.monotonic()
                return

    def _work(self, worker: int) -> None:
        step_aside.set(self._stepping_aside)
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._waiting and not self._reserved and self._free_cores() > self._returning
                )
                user, jobs = self._waiting.popitem(last=False)
                _, self._running[worker], job, alone = jobs.popleft()
                self._places.pop(self._running[worker], None)
                if jobs:
                    self._waiting[user] = jobs
                if alone:
                    self._reserved = True
                    self._changed.wait_for(lambda: len(self._running) == 1, self._patience)
            job()
            with self._changed:
                self._last_job = time.monotonic()
                del self._running[worker]
                if self._reserved or self._aside:
                    self._reserved &= not alone
                    self._changed.notify_all()

"""Keeps hosts warm within a memory budget, each with workers forked ahead of need."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from lemmata.activity import doing
from lemmata.lean.engine import Timings
from lemmata.lean.host import Base, Host, HostDied
from lemmata.lean.sandbox import Policy
from lemmata.lean.worker import Worker

_CALLS_PER_JUDGE = 500
"""A judge runs no submitted code, so it serves many checks. It is replaced now and then to return memory."""


@dataclass(eq=False)
class _Slot:
    base: Base
    host: Host | None = None
    idle: list[Worker] = field(default_factory=list)
    users: int = 0
    starting: threading.Lock = field(default_factory=threading.Lock)


class Pool:
    def __init__(
        self,
        start: Callable[[Base], Host],
        scratch: Path,
        policy: Callable[[Base], Policy | None],
        budget_mb: int,
    ) -> None:
        self._start, self._scratch, self._policy = start, scratch, policy
        self._budget = budget_mb * 2**20
        self._slots: OrderedDict[Base, _Slot] = OrderedDict()
        self._lock = threading.Lock()
        self._chores = ThreadPoolExecutor(4, thread_name_prefix="pool")

    @contextmanager
    def worker(self, base: Base, timings: Timings) -> Iterator[Worker]:
        """An elaborator's worker is new, and is killed after this one use."""
        with ExitStack() as stack:
            with timings.phase("start"):
                slot, host = stack.enter_context(self._slot(base))
                worker = self._take_idle(slot, host) or host.fork(self._scratch, self._policy(base))
            if base.role == "elaborator":
                self._chores.submit(self._fork_ahead, base)
            reusable = False
            try:
                yield worker
                reusable = base.role == "judge" and worker.calls < _CALLS_PER_JUDGE
            finally:
                if reusable:
                    slot.idle.append(worker)
                else:
                    worker.kill()
                    self._chores.submit(host.bury, worker)

    def prepare(self, base: Base) -> None:
        """Starts a host in the background, if it is not running."""
        if base not in self._slots:
            self._chores.submit(self._fork_ahead, base)

    def close(self) -> None:
        """No worker may be in use."""
        self._chores.shutdown()
        while self._slots:
            self._empty(self._slots.popitem()[1])

    def _fork_ahead(self, base: Base) -> None:
        # A failure shows again, with its cause, when the worker is needed.
        with suppress(Exception), self._slot(base) as (slot, host):
            slot.idle.append(host.fork(self._scratch, self._policy(base)))

    def _take_idle(self, slot: _Slot, host: Host) -> Worker | None:
        with suppress(IndexError):
            while not (worker := slot.idle.pop()).is_alive():
                host.bury(worker)
            return worker
        return None

    @contextmanager
    def _slot(self, base: Base) -> Iterator[tuple[_Slot, Host]]:
        with self._lock:
            slot = self._slots.setdefault(base, _Slot(base))
            self._slots.move_to_end(base)
            slot.users += 1
        try:
            with slot.starting:
                if slot.host and not slot.host.is_alive():
                    self._empty(slot)
                if not slot.host:
                    with doing(f"Importing {', '.join(base.imports[1:])}" if base.imports[1:] else "Starting Lean"):
                        slot.host = self._start(base)
                    self._evict()
                host = slot.host
            yield slot, host
        except HostDied:
            with slot.starting:
                self._empty(slot)
            raise
        finally:
            with self._lock:
                slot.users -= 1

    def _evict(self) -> None:
        """Ends the hosts that were used longest ago, until the rest fit."""
        with self._lock:
            excess = sum(slot.host.memory for slot in self._slots.values() if slot.host) - self._budget
            evicted = []
            for slot in list(self._slots.values()):
                if not slot.users and (excess > 0 or not slot.host):
                    excess -= slot.host.memory if slot.host else 0
                    evicted.append(self._slots.pop(slot.base))
        for slot in evicted:
            self._empty(slot)

    @staticmethod
    def _empty(slot: _Slot) -> None:
        while slot.idle:
            worker = slot.idle.pop()
            worker.kill()
            worker.clean_up()
        if slot.host:
            slot.host.close()
        slot.host = None

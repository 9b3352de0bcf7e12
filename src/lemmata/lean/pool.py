"""Keeps hosts warm within a memory budget, each with workers forked ahead of need."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from lemmata.activity import doing
from lemmata.lean.engine import Timings
from lemmata.lean.host import Base, Host, HostDied
from lemmata.lean.sandbox import Policy
from lemmata.lean.watchdog import Limits
from lemmata.lean.worker import Worker
from lemmata.settings import Settings

_REHEARSAL = Limits(seconds=60, memory_mb=2**20, output_mb=16)
_LULL_SECONDS = 0.03
_CALLS_PER_JUDGE = 500
"""A judge runs no submitted code, so it serves many checks. It is replaced now and then to return memory."""


@dataclass(eq=False)
class _Slot:
    base: Base
    host: Host | None = None
    idle: deque[Worker] = field(default_factory=deque)
    """The readiest first."""
    users: int = 0
    starting: threading.Lock = field(default_factory=threading.Lock)
    stocking: threading.Lock = field(default_factory=threading.Lock)


@contextmanager
def _unless_held(lock: threading.Lock) -> Iterator[bool]:
    """For a chore that need not be done twice at once."""
    acquired = lock.acquire(blocking=False)
    try:
        yield acquired
    finally:
        if acquired:
            lock.release()


class Pool:
    def __init__(
        self, start: Callable[[Base], Host], scratch: Path, policy: Callable[[Base], Policy | None], settings: Settings
    ) -> None:
        self._start, self._scratch, self._policy = start, scratch, policy
        self._budget, self._cores = settings.warm_memory_mb * 2**20, settings.workers
        self._slots: OrderedDict[Base, _Slot] = OrderedDict()
        self._busy: set[Worker] = set()
        self._lock, self._rehearsing = threading.Lock(), threading.Lock()
        self._chores = ThreadPoolExecutor(4 + settings.workers, thread_name_prefix="pool")
        self.turns: AbstractContextManager[object] = nullcontext()
        """Held while a worker is in use. One who calls from more threads than it has cores puts a semaphore here."""

    @contextmanager
    def worker(self, base: Base, timings: Timings) -> Iterator[Worker]:
        """An elaborator's worker is new, and is killed after this one use."""
        with self.turns, ExitStack() as stack:
            with timings.phase("start"):
                slot, host = stack.enter_context(self._slot(base))
                worker = self._take_idle(slot, host) or host.fork(self._scratch, self._policy(base))
            if base.role == "elaborator":
                self._chores.submit(self._stock, base)
            reusable = False
            self._busy.add(worker)
            try:
                yield worker
                reusable = base.role == "judge" and worker.calls < _CALLS_PER_JUDGE
            finally:
                self._busy.remove(worker)
                if reusable:
                    slot.idle.appendleft(worker)
                else:
                    worker.kill()
                    self._chores.submit(self._after, slot, host, worker)

    def has_host(self, base: Base) -> bool:
        return bool((slot := self._slots.get(base)) and slot.host)

    def prepare(self, base: Base) -> None:
        """Starts a host in the background, if it is not running."""
        if base not in self._slots:
            self._chores.submit(self._stock, base)

    def close(self) -> None:
        """No worker may be in use."""
        self._chores.shutdown()
        while self._slots:
            self._empty(self._slots.popitem()[1])

    def _stock(self, base: Base) -> None:
        spares = min(max(2, self._cores), 8) if base.role == "elaborator" else 1
        # A failure shows again, with its cause, when the worker is needed.
        with suppress(Exception), self._slot(base) as (slot, host), _unless_held(slot.stocking) as ours:
            while ours and len(slot.idle) < spares:
                slot.idle.append(host.fork(self._scratch, self._policy(base)))

    def _after(self, slot: _Slot, host: Host, used: Worker) -> None:
        host.bury(used)
        if slot.base.role == "elaborator" and slot.base.imports:
            with _unless_held(self._rehearsing) as ours:
                if ours:
                    time.sleep(_LULL_SECONDS)
                    self._rehearse(slot.base)

    def _rehearse(self, base: Base) -> None:
        """A fork has none of the library's pages mapped. A core with nothing to do can see to that."""
        if base not in self._slots or len(self._busy) + 1 >= self._cores:
            return
        with suppress(Exception), self._slot(base) as (slot, host):
            if worker := self._take_idle(slot, host):
                try:
                    if not worker.calls:
                        worker.call("rehearse", type(None), _REHEARSAL)
                except Exception:
                    worker.kill()
                    host.bury(worker)
                else:
                    slot.idle.appendleft(worker)

    def _take_idle(self, slot: _Slot, host: Host) -> Worker | None:
        with suppress(IndexError):
            while not (worker := slot.idle.popleft()).is_alive():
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

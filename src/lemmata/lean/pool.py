"""Keeps hosts warm within a memory budget, the busiest with forks made ahead of need."""

import os
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from lemmata import cancellation
from lemmata.activity import doing
from lemmata.lean.engine import Timings
from lemmata.lean.host import FORK_SECONDS, Base, Host
from lemmata.lean.kept import Kept, KeptForks
from lemmata.lean.launcher import HostDied, Launcher
from lemmata.lean.process import Keeper, LeanProcess
from lemmata.lean.runtime import Runtime
from lemmata.sandbox.confinement import Policy
from lemmata.sandbox.memory import memory_of_groups
from lemmata.sandbox.watchdog import Limits
from lemmata.settings import Settings

T = TypeVar("T")
_REHEARSAL = Limits(seconds=60, memory_mb=2**20, output_mb=16)
_LULL_SECONDS = 0.03
_WEIGH_SECONDS = 5
_CALLS_PER_JUDGE = 500
"""A judge runs no submitted code, so it serves many checks. It is replaced now and then to return memory."""


@dataclass(eq=False)
class _Slot:
    base: Base
    host: Host | None = None
    dead: list[Host] = field(default_factory=list)
    """Earlier hosts, whose folders may still hold those of forks in use."""
    idle: deque[LeanProcess] = field(default_factory=deque)
    """The readiest first."""
    users: int = 0
    is_obsolete: bool = False
    starting: threading.Lock = field(default_factory=threading.Lock)
    stocking: threading.Lock = field(default_factory=threading.Lock)


@contextmanager
def _unless_held(lock: threading.Lock) -> Iterator[bool]:
    """Takes the lock if it is free, and yields whether it did. It is for a chore that need not run twice at once."""
    acquired = lock.acquire(blocking=False)
    try:
        yield acquired
    finally:
        if acquired:
            lock.release()


def _has_idle_core() -> bool:
    """Returns whether the whole machine has an idle core. Linux's count of running threads includes this one."""
    return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0]) <= (os.cpu_count() or 1)


class Pool:
    def __init__(
        self, runtime: Runtime, scratch: Path, policy: Callable[[Base], Policy | None], settings: Settings
    ) -> None:
        self._runtime, self._scratch, self._policy = runtime, scratch, policy
        self._budget, self._cores, self._limits = settings.warm_memory_mb * 2**20, settings.workers, Limits.of(settings)
        self._slots: OrderedDict[Base, _Slot] = OrderedDict()
        self._ahead: dict[tuple[Base, object], _Slot] = {}
        self._evicted: deque[int] = deque(maxlen=1000)
        self._busy: dict[LeanProcess, Base] = {}
        self._kept = KeptForks()
        self._lock, self._rehearsing, self._launching = threading.Lock(), threading.Lock(), threading.Lock()
        self._launcher: Launcher | None = None
        self._is_closed, self._weighed_at = False, 0.0
        self._chores = ThreadPoolExecutor(4 + 2 * settings.workers, thread_name_prefix="pool")
        self._chores.submit(self._running_launcher)
        self.search_path: Callable[[], list[Path]] = list
        self.turns: AbstractContextManager[object] = nullcontext()
        """Held while a fork is in use. One who calls from more threads than it has cores puts a semaphore here."""

    @contextmanager
    def process(self, base: Base, timings: Timings, keeper: Keeper | None = None) -> Iterator[LeanProcess]:
        """Yields a process that has imported `base`.

        An elaborator's fork is new, unless one is kept for `keeper`. It is kept afterwards if its own `keeper` is set.
        """
        if base.role == "elaborator":
            cancellation.check()
        with self.turns, ExitStack() as stack:
            with timings.phase("start"):
                slot = stack.enter_context(self._slot(base))
                kept = self._kept.take(lambda kept: kept.keeper == keeper and kept.base == base) if keeper else []
                if not (process := kept[0] if kept else self._take_idle(slot)):
                    if base.header is not None and not (slot.host and slot.host.is_alive()):
                        timings.paid_for(self._excuse(base))
                    process = self._new_process(slot)
            if base.role == "elaborator" and slot.host and not kept:
                self._chores.submit(self._stock, base)
            is_sound = False
            self._busy[process] = base
            try:
                yield process
                is_sound = True
            finally:
                del self._busy[process]
                if is_sound and base.role != "elaborator" and process.calls < _CALLS_PER_JUDGE:
                    slot.idle.appendleft(process)
                elif is_sound and process.keeper:
                    displaced = self._kept.add(Kept(base, process.keeper, process))
                    self._chores.submit(self._after, base, displaced, has_grown=not kept)
                else:
                    process.kill()
                    self._chores.submit(self._after, base, [process])

    @contextmanager
    def copy_of(self, original: LeanProcess) -> Iterator[LeanProcess]:
        """Yields a copy of a fork that is in use, as it is now. The copy is killed after this one use."""
        base = self._busy[original]
        with original.turn:
            limits = replace(self._limits, seconds=FORK_SECONDS)
            process = self._running_launcher().copy(original, self._policy(base), base.stack_kb, limits)
        process.stop_between_calls()
        self._busy[process] = base
        try:
            yield process
        finally:
            del self._busy[process]
            self._bury(process)

    def free_cores(self) -> int:
        return max(self._cores - len(self._busy), 0)

    def in_background(self, work: Callable[[], T]) -> Future[T]:
        """Runs `work` in another thread. `close` waits for it."""
        return self._chores.submit(work)

    def is_warm(self, base: Base) -> bool:
        return bool((slot := self._slots.get(base)) and (slot.host or slot.idle))

    def prepare(self, base: Base) -> None:
        """Starts a host in the background, if it is not running."""
        if base not in self._slots:
            self._chores.submit(self._stock, base)

    @contextmanager
    def preparing(self, base: Base, state: object, timings: Timings) -> Iterator[Callable[[], None]]:
        """Starts a host on compiled files that may be out of date. It serves only if the yielded call is made."""
        with self._lock:
            slot = self._ahead.setdefault((base, state), _Slot(base))
            is_first = not slot.users and base not in self._slots
            slot.users += 2 if is_first else 1  # the import is a user too

        def adopt() -> None:
            with self._lock:
                if self._slots.setdefault(base, slot) is slot:
                    timings.paid_for(self._excuse(base))

        def leave(_: object = None) -> None:
            with self._lock:
                slot.users -= 1
                is_last = not slot.users and self._slots.get(base) is not slot
            if is_last:
                self._empty(slot)

        if is_first:
            self._chores.submit(lambda: slot.idle.append(self._new_process(slot))).add_done_callback(leave)
        try:
            yield adopt
        finally:
            self._ahead.pop((base, state), None)
            leave()

    def retire(self, base: Base) -> None:
        """Ends a host that will not be asked for again, once nobody is using it."""
        if slot := self._slots.get(base):
            slot.is_obsolete = True
            self._chores.submit(self._evict)

    def close(self) -> None:
        """Ends all processes. None may be in use."""
        with self._launching:
            self._is_closed = True
            if self._launcher:
                self._launcher.close()
        self._chores.shutdown()
        for process in self._kept.take(lambda _: True):
            self._bury(process)
        while self._slots:
            self._empty(self._slots.popitem()[1])

    def _excuse(self, base: Base) -> str:
        why = base.why
        if hash(base) in self._evicted:
            why = "its warm process had been ended, to stay within `warm_memory_mb`"
        return f"{'The judge' if base.role == 'judge' else 'Lean'} had to import {base.label}: {why}."

    def _running_launcher(self) -> Launcher:
        with self._launching:
            if self._is_closed:
                raise HostDied
            if self._launcher and not self._launcher.is_alive():
                self._launcher.close()
                self._launcher = None
            if not self._launcher:
                with doing("Starting Lean"):
                    self._launcher = Launcher(self._runtime)
            return self._launcher

    @contextmanager
    def _launched(self, base: Base) -> Iterator[tuple[Launcher, LeanProcess]]:
        """Yields the launcher and a process that has imported `base` for itself, which is ended if the block fails."""
        launcher = self._running_launcher()
        process = launcher.fork(self._scratch, self._policy(base), base.stack_kb)
        try:
            # An import of the library alone is for every job, so it outlasts the one that happens to start it.
            with cancellation.entered(cancellation.current() if base.held else None):
                if base.held:
                    process.stop_between_calls()
                if base.header is not None:
                    with doing(f"Importing {base.label}"):
                        base.import_into(process, self.search_path(), self._limits)
                yield launcher, process
        except BaseException:
            self._bury(process)
            raise

    def _new_process(self, slot: _Slot) -> LeanProcess:
        base = slot.base
        if base.header is None or not self._runtime.has("fork"):
            with self._launched(base) as (_, process):
                return process
        with slot.starting:
            if slot.host and not slot.host.is_alive():
                slot.host.process.kill()
                slot.dead.append(slot.host)
                slot.host = None
            if not slot.host:
                with self._launched(base) as (launcher, process):
                    slot.host = Host(launcher, process, base, self._limits)
                self._chores.submit(self._evict)
            host = slot.host
        return host.fork(self._policy(base))

    def _bury(self, process: LeanProcess) -> None:
        process.kill()
        process.clean_up()
        if launcher := self._launcher:
            with suppress(HostDied):
                launcher.collect(process)

    def _take_idle(self, slot: _Slot) -> LeanProcess | None:
        with suppress(IndexError):
            while not (process := slot.idle.popleft()).is_alive():
                self._bury(process)
            return process
        return None

    def _dismiss_idle(self, slot: _Slot) -> None:
        while process := self._take_idle(slot):
            self._bury(process)

    def _stock(self, base: Base) -> None:
        spares = min(max(2, self._cores), 8) if base.role == "elaborator" else 1
        # A failure shows again, with its cause, when the fork is needed.
        with suppress(Exception), self._slot(base) as slot, _unless_held(slot.stocking) as ours:
            while ours and len(slot.idle) < spares:
                slot.idle.append(self._new_process(slot))

    def _after(self, base: Base, used: list[LeanProcess], has_grown: bool = False) -> None:
        for process in used:
            self._bury(process)
        with suppress(HostDied):
            self.rest(keep=max(2, self._cores), park=self._runtime.has("parking"))
        if has_grown or time.monotonic() > self._weighed_at + _WEIGH_SECONDS:
            self._evict()
        if base.role == "elaborator" and base.header is not None:
            with _unless_held(self._rehearsing) as ours:
                if ours:
                    time.sleep(_LULL_SECONDS)
                    self._rehearse(base)

    def rest(self, keep: int, park: bool) -> None:
        """Ends the spare forks of all but the `keep` elaborators used last. With `park`, their heaps go to disk."""
        with self._lock:
            others = [slot for slot in self._slots.values() if slot.base.role == "elaborator" and slot.host]
        for slot in others[::-1][keep:]:
            self._dismiss_idle(slot)
            if park and (host := slot.host) and host.parked is None:
                with self._slot(slot.base, is_use=False) as current:
                    if current.host is host:
                        host.park()

    def _rehearse(self, base: Base) -> None:
        """Has a spare fork map the library's pages ahead of need, if a core is idle."""
        if base not in self._slots or len(self._busy) + 1 >= self._cores or not _has_idle_core():
            return
        with self._slot(base, is_use=False) as slot:
            if process := self._take_idle(slot):
                try:
                    if not process.calls:
                        process.call("rehearse", type(None), self._limits if base.held else _REHEARSAL)
                except Exception:
                    self._bury(process)
                else:
                    slot.idle.appendleft(process)

    @contextmanager
    def _slot(self, base: Base, is_use: bool = True) -> Iterator[_Slot]:
        with self._lock:
            slot = self._slots.setdefault(base, _Slot(base))
            if is_use:
                self._slots.move_to_end(base)
            slot.users += 1
        try:
            yield slot
        finally:
            with self._lock:
                slot.users -= 1
                dead = [] if slot.users else [slot.dead.pop() for _ in range(len(slot.dead))]
                # Their spares go at the same moment, or a new user could take one whose folder is about to go.
                spares = [slot.idle.pop() for _ in range(len(slot.idle))] if dead else []
                spares += self._kept.take_all_of(base) if dead else []
            for process in [*spares, *(host.process for host in dead)]:
                self._bury(process)

    def _evict(self) -> None:
        """Ends kept forks, then hosts, the oldest first, until the rest fit. The last elaborator and judge stay."""
        self._weighed_at = time.monotonic()
        with self._lock:
            processes = {
                slot: [*slot.idle, *([slot.host.process] if slot.host else [])] for slot in self._slots.values()
            }
        kept = self._kept.oldest_first()
        groups = {process.pid for group in processes.values() for process in group}
        memory = memory_of_groups(groups.union(each.process.pid for each in kept))
        # What is on disk counts too, so that it has a limit.
        memory.update({slot.host.process.pid: slot.host.parked or 0 for slot in processes if slot.host})
        excess, evicted = sum(memory.values()) - self._budget, []
        for oldest in kept:
            for process in self._kept.take(oldest.__eq__) if excess > 0 else []:
                excess -= memory[process.pid]
                self._bury(process)
        with self._lock:
            last = {base.role: base for base in self._slots if base.header is not None}
            for base, slot in list(self._slots.items()):
                weight = sum(memory.get(process.pid, 0) for process in processes.get(slot, []))
                is_excess = excess > 0 and base.header is not None and base != last[base.role]
                if not slot.users and (is_excess or slot.is_obsolete or not (slot.host or slot.idle)):
                    excess -= weight
                    evicted.append(self._slots.pop(base))
                    slot.idle += self._kept.take_all_of(base)
                    self._evicted += [hash(base)] if is_excess else []
        for slot in evicted:
            self._empty(slot)

    def _empty(self, slot: _Slot) -> None:
        self._dismiss_idle(slot)
        if slot.host:
            self._bury(slot.host.process)

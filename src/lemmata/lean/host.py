"""The server's end of a host: a process that has imported a header, and is forked for each file."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from weakref import WeakSet

from lemmata import cancellation
from lemmata.lean.engine import Stored, artifacts_of, quoted_imports
from lemmata.lean.imports import Header
from lemmata.lean.launcher import HostDied, Launcher
from lemmata.lean.process import LeanError, LeanProcess
from lemmata.lean.verdict import Rejection
from lemmata.sandbox.channel import Park, Settle
from lemmata.sandbox.confinement import Policy
from lemmata.sandbox.memory import heap_ranges
from lemmata.sandbox.watchdog import MAX_SCRATCH_BYTES, Limits, Watchdog

UNLIMITED = Limits(seconds=2**31, memory_mb=2**31, output_mb=2**10, files=2**31)
"""For a process that has run only the library's code."""
_LEAST_IMPORT_SECONDS = 120
FORK_SECONDS = 30


class HostFailed(LeanError):
    """A host's imports cannot be loaded."""


@dataclass(frozen=True)
class Base:
    """What a fork has imported before it sees a file. Only an elaborator loads extensions, and so runs code."""

    role: Literal["elaborator", "judge", "printer"]
    """A printer loads extensions too, but only the library's. Like a judge it serves many calls."""
    header: Header | None = None
    held: tuple[tuple[str, Stored], ...] = ()
    """The registered modules among those imports, and all that they import."""
    grafts: bool = False
    """Whether its forks can add further registered modules."""
    indexes: frozenset[str] = frozenset()
    """Those that it builds for `exact?` and `rw?`."""
    options: tuple[tuple[str, str], ...] = ()
    dynlibs: tuple[str, ...] = ()
    plugins: tuple[tuple[str, str | None], ...] = ()
    stack_kb: int = 0
    why: str = field(default="", compare=False)
    """Why no other host will do."""

    @property
    def label(self) -> str:
        names = list(dict.fromkeys(self.header.imports if self.header else ())) or ["Init"]
        return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")

    def limits(self, of_checks: Limits) -> Limits:
        """Returns the limits for importing this base, which is not charged to the file."""
        return replace(of_checks, seconds=max(of_checks.seconds, _LEAST_IMPORT_SECONDS)) if self.held else UNLIMITED

    def import_into(self, process: LeanProcess, search_path: list[Path], limits: Limits) -> None:
        assert self.header is not None
        operation = "import_for_judge" if self.role == "judge" else "import_for_graft" if self.grafts else "import"
        try:
            process.call(
                operation,
                type(None),
                self.limits(limits),
                searchPath=[str(folder) for folder in search_path],
                dynlibs=self.dynlibs,
                plugins=self.plugins,
                imports=quoted_imports(self.header.lines),
                isModule=self.header.is_module,
                artifacts=artifacts_of(dict(self.held)),
                options=self.options,
            )
            if self.indexes:
                process.call("index_lemmas", type(None), self.limits(limits), indexes=sorted(self.indexes))
        except LeanError as error:
            raise HostFailed(str(error)) from None


class Host:
    """A process that keeps a base imported, and is forked for each file.

    One that holds a registered module may be hostile, so it and its forks are stopped except during a call.
    """

    def __init__(self, launcher: Launcher, process: LeanProcess, base: Base, limits: Limits) -> None:
        self.process, self._launcher, self._base = process, launcher, base
        self._lock, self._is_broken = threading.Lock(), False
        self.parked: int | None = None
        """How many bytes it has moved to disk."""
        self._limits = replace(base.limits(limits), seconds=FORK_SECONDS)
        try:
            if base.role == "elaborator":
                process.call("rehearse", type(None), self._limits)
            process.ask(Settle(), type(None), self._limits)
        except Rejection as rejection:  # as when an initializer has left a thread running, which no fork would have
            raise HostFailed(f"Its imports cannot be kept warm. {rejection}") from None
        processes = self._processes = WeakSet[LeanProcess]()
        self._watchdog = process.watchdog = Watchdog(
            process.pid, process.scratch, self._limits, lambda: {str(process.scratch) for process in processes}
        )

    def is_alive(self) -> bool:
        with self._lock:
            return not self._is_broken and self._launcher.is_alive() and self.process.is_alive()

    def fork(self, policy: Policy | None) -> LeanProcess:
        with self._in_use():
            self._processes.add(process := self._launcher.copy(self.process, policy, self._base.stack_kb, self._limits))
        if self._base.held:
            process.stop_between_calls()
        return process

    def park(self) -> None:
        """Moves its heap to disk, where it is like the library's own files: Linux keeps in memory what is used."""
        with self._in_use():
            if self.parked is None:
                ranges = heap_ranges(self.process.pid)
                while sum(size for _, size in ranges) > MAX_SCRATCH_BYTES * 3 // 4:
                    ranges.pop()
                self.parked = sum(size for _, size in ranges)
                self.process.ask(Park(ranges), type(None), self._limits)

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        # A request that was left half done would spoil the host for the other jobs.
        with self._lock, cancellation.entered(None):
            try:
                # A fork is too short for the watchdog to be called, so what a host hoards is looked for here.
                if self._is_broken or (self._base.held and self._watchdog.breach()):
                    raise HostDied
                yield
            except (Rejection, LeanError, HostDied):
                self._is_broken = True
                self.process.kill()
                raise HostDied from None

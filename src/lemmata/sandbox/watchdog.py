"""The limits on one check, and the measurements that enforce them on its whole process group."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from lemmata.sandbox.memory import members
from lemmata.settings import Settings

MAX_PROCESSES = 16
MAX_THREADS = 2048
MAX_SCRATCH_FILES = 4096
MAX_SCRATCH_BYTES = 2**30


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    output_mb: int
    processes: int = MAX_PROCESSES
    files: int = MAX_SCRATCH_FILES
    counts_links: bool = False
    """Whether links count as files. A Lean file can make none, and the server makes many for it."""

    @classmethod
    def of(cls, settings: Settings) -> "Limits":
        return cls(settings.timeout_seconds, settings.memory_mb, settings.output_mb)


def private_memory(process: psutil.Process) -> int:
    """Returns a process's memory without the mapped `.olean` files, which all processes share."""
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


def _scratch_is_overfull(scratch: Path, limits: Limits, ignoring: Collection[str]) -> bool:
    size = files = 0
    folders = [str(scratch)]
    while folders and size <= MAX_SCRATCH_BYTES and files <= limits.files:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if entry.path in ignoring:
                        continue
                    if entry.is_symlink():
                        if limits.counts_links:
                            files += 1
                        continue
                    files += 1
                    size += entry.stat().st_size
                    if entry.is_dir():
                        folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # a folder made so that it cannot be measured
            return True
    return size > MAX_SCRATCH_BYTES or files > limits.files


class Watchdog:
    """Watches one call, or a host for all its life. The sandbox lets no process leave its group."""

    def __init__(
        self, group: int, scratch: Path, limits: Limits, others: Callable[[], Collection[str]] = tuple
    ) -> None:
        """Watches a process group. `others` gives the folders in `scratch` that have watchdogs of their own."""
        self._others = others
        self._group, self._scratch, self._limits = group, scratch, limits
        self._written_before: int | None = None
        self._next_scan = 0.0
        self.processes = 0
        """How many it found when it last looked."""

    def count_all_writes(self) -> None:
        """Counts what the group has written since it started, and not only since it was first measured."""
        self._written_before = 0

    def breach(self) -> str | None:
        """Returns the reason code of a limit that is exceeded."""
        processes = threads = memory = written = 0
        for pid, _ in members([self._group]):
            processes += 1
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                threads += process.num_threads()
                memory += private_memory(process)
                written += process.io_counters().write_chars if psutil.LINUX else 0
        self.processes = processes
        if processes > self._limits.processes or threads > MAX_THREADS:
            return "too_many_processes"
        if memory > self._limits.memory_mb * 2**20:
            return "out_of_memory"
        # A file that is deleted while open is in no folder, and still takes up the disk.
        self._written_before = written if self._written_before is None else self._written_before
        overfull = written - self._written_before > MAX_SCRATCH_BYTES
        if not overfull and (started := time.monotonic()) >= self._next_scan:
            overfull = _scratch_is_overfull(self._scratch, self._limits, self._others())
            # A large checkout is measured less often, so that watching it takes no core.
            self._next_scan = started + 5 * (time.monotonic() - started)
        return "scratch_full" if overfull else None

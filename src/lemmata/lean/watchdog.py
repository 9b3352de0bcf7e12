"""The limits on one check, and the measurements that enforce them on its whole process group."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MAX_PROCESSES = 16
MAX_THREADS = 2048
MAX_SCRATCH_FILES = 4096
MAX_SCRATCH_BYTES = 2**30


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    output_mb: int


def private_memory(process: psutil.Process) -> int:
    """Leaves out the mapped `.olean` files, which all processes share."""
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


def _scratch_is_overfull(scratch: Path) -> bool:
    size = files = 0
    folders = [str(scratch)]
    while folders and size <= MAX_SCRATCH_BYTES and files <= MAX_SCRATCH_FILES:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if entry.is_symlink():  # only the server can make one
                        continue
                    files += 1
                    size += entry.stat().st_size
                    if entry.is_dir():
                        folders.append(entry.path)
        except FileNotFoundError:
            continue
        except OSError:  # a folder made so that it cannot be measured
            return True
    return size > MAX_SCRATCH_BYTES or files > MAX_SCRATCH_FILES


class Watchdog:
    """Watches one call. The sandbox lets no process leave its group."""

    def __init__(self, group: int, scratch: Path, limits: Limits) -> None:
        self._group, self._scratch, self._limits = group, scratch, limits
        self._written_before: int | None = None

    def breach(self) -> str | None:
        """The reason code of a limit that is exceeded."""
        processes = threads = memory = written = 0
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if os.getpgid(pid) == self._group:
                    process = psutil.Process(pid)
                    processes += 1
                    threads += process.num_threads()
                    memory += private_memory(process)
                    written += process.io_counters().write_chars if psutil.LINUX else 0
        if processes > MAX_PROCESSES or threads > MAX_THREADS:
            return "too_many_processes"
        if memory > self._limits.memory_mb * 2**20:
            return "out_of_memory"
        # A file that is deleted while open is in no folder, and still takes up the disk.
        self._written_before = written if self._written_before is None else self._written_before
        overfull = written - self._written_before > MAX_SCRATCH_BYTES or _scratch_is_overfull(self._scratch)
        return "scratch_full" if overfull else None

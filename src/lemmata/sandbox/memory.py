"""What the processes of a group hold in memory."""

import mmap
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_ANONYMOUS = re.compile(r"^([0-9a-f]+)-([0-9a-f]+) rw-p 0+ 00:00 0 *(?:\[heap\]|\[anon:.*)?$", re.M)
# An entry of the page map has 8 bytes, and its top bit says that the page is present.
_LONG_RUN = re.compile(rb"[\x80-\xff]{32,}")


def members(groups: Collection[int]) -> Iterator[tuple[int, int]]:
    """Yields each process of these groups, with its group."""
    for pid in psutil.pids():
        with suppress(OSError):
            if (group := os.getpgid(pid)) in groups:
                yield pid, group


def memory_of_groups(groups: Collection[int]) -> Counter[int]:
    """Returns each group's anonymous memory and page tables. A page that forks share is counted once."""
    memory: Counter[int] = Counter()
    for pid, group in members(groups):
        with suppress(OSError):
            report = "".join(Path(f"/proc/{pid}/{name}").read_text() for name in ("smaps_rollup", "status"))
            memory[group] += 1024 * sum(map(int, re.findall(r"^(?:Pss_Anon|VmPTE):\s*(\d+)", report, re.M)))
    return memory


def heap_ranges(group: int) -> list[tuple[int, int]]:
    """Returns the address and size of each long stretch of heap in memory, for a group of one living process."""
    ranges = []
    for pid, _ in members([group]):
        with suppress(OSError), open(f"/proc/{pid}/pagemap", "rb", buffering=0) as pages:
            for area in _ANONYMOUS.finditer(Path(f"/proc/{pid}/maps").read_text(errors="replace")):
                first, last = (int(address, 16) // mmap.PAGESIZE for address in area.groups())
                pages.seek(8 * first)
                present = pages.read(8 * min(last - first, 2**19))[7::8]
                ranges += [
                    ((first + run.start()) * mmap.PAGESIZE, len(run[0]) * mmap.PAGESIZE)
                    for run in _LONG_RUN.finditer(present)
                ]
            if ranges:
                break
    return ranges

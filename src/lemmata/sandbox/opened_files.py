"""Finds out which of some files the commands open. The kernel says, so it holds for any language."""

import ctypes
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lemmata.errors import LemmataError

_libc = ctypes.CDLL(None, use_errno=True)
_IN_OPEN, _IN_ONESHOT = 0x20, 0x80000000


def _checked(result: int) -> int:
    if result < 0:
        raise LemmataError(
            f"The files that the checks read cannot be watched: {os.strerror(ctypes.get_errno())}. "
            "Raise fs.inotify.max_user_watches and max_user_instances."
        )
    return result


@contextmanager
def noting_opened(files: Iterable[Path]) -> Iterator[set[Path]]:
    """Yields a set that has the opened files when the block ends. Off Linux, every file counts as opened."""
    if not (watched := set(files)) or not hasattr(_libc, "inotify_init1"):
        yield watched
        return
    watcher, opened = _checked(_libc.inotify_init1(os.O_CLOEXEC)), set[Path]()
    try:
        once = ctypes.c_uint32(_IN_OPEN | _IN_ONESHOT)
        watches = {file: _checked(_libc.inotify_add_watch(watcher, os.fsencode(file), once)) for file in watched}
        yield opened
        # A watch that has fired is gone, so there is no queue to read, or to overflow.
        opened.update(file for file, watch in watches.items() if _libc.inotify_rm_watch(watcher, watch) < 0)
    finally:
        os.close(watcher)

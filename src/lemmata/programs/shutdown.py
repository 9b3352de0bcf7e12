"""How a server or a worker ends."""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

from lemmata.files import remove_tree


class Signals:
    """Handles SIGTERM and SIGINT. The first lets running work finish, within a limit, and a second does not wait."""

    def __init__(self, drain_seconds: float) -> None:
        self._drain_seconds = drain_seconds
        self._deadline: float | None = None
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._receive)

    def _receive(self, *_: object) -> None:
        self._deadline = time.monotonic() + (0 if self.draining else self._drain_seconds)

    @property
    def draining(self) -> bool:
        return self._deadline is not None

    @property
    def time_is_up(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline


def end(scratch: Path | None, successor: Sequence[str] = (), code: int = 0) -> NoReturn:
    """Kills this process's children and exits, or runs `successor` in its place."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()
    if scratch:
        remove_tree(scratch)
    if successor:
        os.execv(successor[0], list(successor))
    os._exit(code)

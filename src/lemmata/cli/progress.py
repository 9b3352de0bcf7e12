"""Progress on stderr: bars on a terminal, and a line for each new activity anywhere else."""

import threading
import time
from contextlib import suppress

from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from lemmata import wire
from lemmata.cli.text import console, plain
from lemmata.client.transport.base import Transport
from lemmata.errors import LemmataError

_FIRST_SECONDS, _RECONNECT_SECONDS = 0.3, 10


class Feed:
    """Follows what a server is doing, over one request that the server writes to when there is a change."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._activity: list[wire.Progress] = []
        self._has_heard = threading.Event()
        self._reconnect_at = 0.0

    def latest(self) -> list[wire.Progress]:
        if time.monotonic() >= self._reconnect_at:
            self._reconnect_at = float("inf")
            threading.Thread(target=self._listen, daemon=True).start()
            self._has_heard.wait(_FIRST_SECONDS)
        return self._activity

    def _listen(self) -> None:
        with suppress(LemmataError, OSError):  # the command's own request reports what is wrong
            for activity in self._transport.observer().stream("/activity", list[wire.Progress]):
                self._activity = activity
                self._has_heard.set()
        self._activity, self._reconnect_at = [], time.monotonic() + _RECONNECT_SECONDS


class Display:
    def __init__(self) -> None:
        self._console = console(stderr=True)
        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[count]}"),
            TimeElapsedColumn(),
        )
        self._bars = Progress(*columns, console=self._console, transient=True, disable=not self._console.is_terminal)
        self._bars.start()
        self._tasks: dict[str, TaskID] = {}
        self._activity: list[wire.Progress] = []
        self._announced = {"Working"}

    def update(self, own: list[wire.Progress], activity: list[wire.Progress] | None) -> None:
        self._activity = self._activity if activity is None else activity
        shown = {plain(work.text).plain: work for work in own + self._activity or [wire.Progress("Working", 0, 0)]}
        for text in self._tasks.keys() - shown.keys():
            self._bars.remove_task(self._tasks.pop(text))
        for text, work in shown.items():
            if text not in self._tasks:
                self._tasks[text] = self._bars.add_task(text, total=None, count="")
            count = f"{work.done}/{work.total}" if work.total else ""
            self._bars.update(self._tasks[text], completed=work.done, total=work.total or None, count=count)
            if self._bars.disable and text not in self._announced:
                self._announced.add(text)
                self._console.print(plain(f"{text}..."))

    def close(self) -> None:
        if not self._bars.disable:
            self._bars.stop()

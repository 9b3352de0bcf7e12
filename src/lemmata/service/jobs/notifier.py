"""Lets requests wait on the event loop for events and for progress. Waiting takes no thread, and reads nothing."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from lemmata import activity, wire
from lemmata.service.core.events import Events

_CLOSING_SECONDS = 0.25
_PROGRESS_SECONDS = 0.2
"""The least time between two reports of progress."""


class _Signal:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._next: asyncio.Event | None = None

    @property
    def next(self) -> asyncio.Event:
        """The event that the next `send` sets. Take it before looking at what may change."""
        self._next = self._next or asyncio.Event()
        return self._next

    def send(self) -> None:
        """Wakes all who wait, from any thread. It wakes the loop only if someone has taken `next`."""
        if self._next:
            self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        if self._next:
            self._next.set()
        self._next = None


class Notifier:
    """Wakes waiting requests, at the latest when the server begins to close. Make it on the event loop."""

    def __init__(self, events: Events, is_closing: Callable[[], bool]) -> None:
        self._events, self._is_closing, self._loop = events, is_closing, asyncio.get_running_loop()
        self._announced, self._progressed = _Signal(), _Signal()
        events.listener, activity.listener = self._announced.send, self._progressed.send
        self._loop.call_later(_CLOSING_SECONDS, self._wake_if_closing)

    def _wake_if_closing(self) -> None:
        if self._is_closing():
            self._announced.send()
            self._progressed.send()
        self._loop.call_later(_CLOSING_SECONDS, self._wake_if_closing)

    async def _wakings(self, signal: _Signal, seconds: float, pause: float = 0) -> AsyncIterator[None]:
        """Yields at once, and `pause` seconds after each signal, until the time is up or the server is closing."""
        deadline = self._loop.time() + seconds
        while True:
            sent = signal.next
            yield
            if self._loop.time() >= deadline or self._is_closing():
                return
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await sent.wait()
            await asyncio.sleep(pause)

    async def follow(self, after: int, seconds: float) -> AsyncIterator[list[wire.Event]]:
        """Yields the events after one, in batches, for so long. The first comes at once. Any may be empty."""
        async for _ in self._wakings(self._announced, seconds):
            batch = self._events.since(after)
            after = batch[-1].id if batch else after
            yield batch

    async def follow_progress(self, seconds: float) -> AsyncIterator[list[wire.Progress]]:
        """Yields the long work that is under way, at once and whenever it changes, for so long."""
        shown = None
        async for _ in self._wakings(self._progressed, seconds, _PROGRESS_SECONDS):
            if (current := progress()) != shown:
                yield (shown := current)


def progress() -> list[wire.Progress]:
    return [wire.Progress(work.text, work.done, work.total) for work in activity.running()]

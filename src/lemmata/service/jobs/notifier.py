"""Lets requests wait for events on the event loop, so that waiting takes no thread."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from lemmata import wire
from lemmata.service.core.events import Events

_TICK_SECONDS = 1.0


class News:
    def __init__(self, events: Events, is_closing: Callable[[], bool]) -> None:
        """To be made on the loop."""
        self._events, self._is_closing, self._loop = events, is_closing, asyncio.get_running_loop()
        self._arrived = asyncio.Event()
        events.listener = lambda: self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        self._arrived.set()
        self._arrived = asyncio.Event()

    async def follow(self, after: int, seconds: float) -> AsyncIterator[list[wire.Event]]:
        """The events after one, in batches, for so long. A quiet second gives an empty batch."""
        deadline = self._loop.time() + seconds
        while True:
            arrived, batch = self._arrived, self._events.since(after)
            after = batch[-1].id if batch else after
            yield batch
            if (left := deadline - self._loop.time()) <= 0 or self._is_closing():
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, _TICK_SECONDS)):
                    await arrived.wait()

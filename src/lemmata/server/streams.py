"""Requests that stay open: streams of server-sent events, and waits that end when their caller goes."""

import asyncio
import math
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec
from fastapi import Request
from sse_starlette import EventSourceResponse, ServerSentEvent

from lemmata.errors import Unauthorized
from lemmata.server.context import Server
from lemmata.server.guard import token_in

STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}
"""The `responses` of a route that streams."""


def event(value: object, id: int | None = None) -> ServerSentEvent:
    """Returns an event whose data is one line of JSON."""
    return ServerSentEvent(msgspec.json.encode(value).decode(), id=None if id is None else str(id), sep="\n")


def stream(events: Iterable[ServerSentEvent] | AsyncIterable[ServerSentEvent]) -> EventSourceResponse:
    """Returns a response that sends these events, and a comment every 15 seconds so that no proxy cuts it."""
    return EventSourceResponse(events, sep="\n")


def stream_while(may_read: Callable[[], object], batches: AsyncIterable[list[ServerSentEvent]]) -> EventSourceResponse:
    """Returns a stream that ends once its reader has lost the right to it. That is asked before each batch."""

    async def events() -> AsyncIterator[ServerSentEvent]:
        async for batch in batches:
            if not may_read():
                return
            for each in batch:
                yield each

    return stream(events())


def token_seconds(server: Server, request: Request) -> float:
    """Returns how much longer the request's token is good: 0 if it is not, and infinity on the workspace's socket."""
    if request.auth is server.project.owner:
        return math.inf
    try:
        grant = server.accounts.grant(token_in(request.headers))
    except Unauthorized:
        return 0
    return grant.expires_at - time.time() if server.accounts.holder(grant.key) else 0


@asynccontextmanager
async def while_connected(request: Request) -> AsyncIterator[None]:
    """Ends the block early if the caller hangs up. The request's body must have been read."""

    async def end_with_connection() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        limit.reschedule(0)

    with suppress(TimeoutError):
        async with asyncio.timeout(None) as limit:
            watcher = asyncio.create_task(end_with_connection())
            try:
                yield
            finally:
                watcher.cancel()

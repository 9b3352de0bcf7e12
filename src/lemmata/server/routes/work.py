import math
import time
from functools import partial
from typing import Annotated

from fastapi import Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from lemmata import wire
from lemmata.server import streams
from lemmata.server.context import Caller, Limit, Offset, Server, Serving, Wait
from lemmata.server.lazy_routes import Routes
from lemmata.service.frontier import brief
from lemmata.service.reading import graph
from lemmata.service.team import claims

router = Routes(tags=["finding work"])
_FREES_NO_LEAF = ("submitted", "comment", "audit")


async def _await_free_leaf(server: Server, body: wire.NextRequest, deadline: float) -> bool:
    """Returns True once a pick would not be `busy`. It looks, and only reads, after an event or when a claim lapses."""
    while (left := deadline - time.monotonic()) > 0 and not server.is_closing:
        after = server.project.events.last_id
        if not (busy_for := await run_in_threadpool(server.picker.busy_for, body)):
            return True
        async for events in server.notifier.follow(after, min(busy_for, left)):
            if any(event.type not in _FREES_NO_LEAF for event in events):
                break
    return False


@router.get("/open-leaves")
def all_open_leaves(server: Serving, limit: Limit = 50, offset: Offset = 0) -> wire.Leaves:
    """Lists the open leaves of the whole workspace, best first. `root_id` is empty."""
    return graph.all_leaves(server.project, limit, offset)


@router.post("/next")
async def pick(
    server: Serving, caller: Caller, request: Request, body: wire.NextRequest | None = None, wait: Wait = 0
) -> wire.Next:
    """Picks a leaf and claims it, in one step. With `wait`, waits while every leaf is claimed."""
    body, deadline = body or wire.NextRequest(), time.monotonic() + wait
    found = await run_in_threadpool(server.picker.next, caller, body)
    async with streams.while_connected(request):
        while found.outcome == "busy" and await _await_free_leaf(server, body, deadline):
            found = await run_in_threadpool(server.picker.next, caller, body)
    if found.theorem_id:
        server.warmer.expect_proof_of(found.theorem_id)
    return found


@router.post("/theorems/{theorem_id}/claim")
def claim(server: Serving, caller: Caller, theorem_id: str, body: wire.ClaimRequest | None = None) -> wire.LeafClaim:
    """Takes a claim, or renews one's own. 409 if another agent holds it."""
    return claims.claim(server.project, caller, theorem_id, body or wire.ClaimRequest())


@router.delete("/theorems/{theorem_id}/claim")
def release(server: Serving, caller: Caller, theorem_id: str, agent: str = "", force: bool = False) -> wire.LeafClaims:
    return claims.release(server.project, caller, theorem_id, agent, force)


@router.get("/claims")
def list_claims(
    server: Serving, caller: Caller, mine: bool = False, limit: Limit = 50, offset: Offset = 0
) -> wire.LeafClaims:
    return claims.listing(server.project, caller if mine else None, limit, offset)


@router.get("/theorems/{theorem_id}/brief")
def theorem_brief(server: Serving, theorem_id: str) -> wire.Brief:
    found = brief.brief(server.project, theorem_id)
    server.warmer.expect_proof_of(theorem_id)
    return found


@router.get("/theorems/{theorem_id}/starter")
def starter(server: Serving, theorem_id: str) -> wire.SourceText:
    """Returns a solution file that compiles up to its `sorry`."""
    return brief.starter_file(server.project, theorem_id)


@router.get("/events", response_class=StreamingResponse, responses=streams.STREAM)
async def events(
    server: Serving,
    request: Request,
    after: Annotated[int | None, Query(ge=0, description="An event's id, or 0 for all that are kept.")] = None,
    seconds: Annotated[float | None, Query(ge=0, le=86_400, description="When to end the stream.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0)] = None,
) -> Response:
    """Streams server-sent events, each one line of JSON. The stream ends when its token does."""
    start = next(id for id in (last_event_id, after, server.project.events.last_id) if id is not None)
    seconds_left = partial(streams.token_seconds, server, request)
    batches = server.notifier.follow(start, min(seconds_left(), math.inf if seconds is None else seconds))
    return streams.stream_while(seconds_left, ([streams.event(e, e.id) for e in batch] async for batch in batches))

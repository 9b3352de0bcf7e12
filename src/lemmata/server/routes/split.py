from functools import partial
from typing import Annotated

from fastapi import Query

from lemmata import wire
from lemmata.server.context import Caller, Serving
from lemmata.server.routes.submissions import Attempt, in_turn
from lemmata.server.routing import Routes
from lemmata.service.statements import drafts, split

router = Routes(tags=["submissions"])


@router.post("/split")
async def split_proof(
    server: Serving,
    caller: Caller,
    attempt: Attempt,
    preview: Annotated[bool, Query(description="Judge it all, and record nothing.")] = False,
) -> wire.Split:
    """Makes each `sorry` of a proof a statement, and submits the rest as a sketch. All of that, or nothing."""
    return await in_turn(server, caller, partial(split.split, server.project, caller, attempt, preview))


@router.post("/check-drafts")
async def check_drafts(server: Serving, caller: Caller, body: wire.DraftCheckRequest) -> wire.DraftCheck:
    """Checks a proof over statements and definitions that are not registered yet. Nothing is recorded."""
    return await in_turn(server, caller, partial(drafts.check, server.project, body))

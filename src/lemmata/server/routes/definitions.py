from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.server.context import Caller, Serving
from lemmata.server.lazy_routes import Routes
from lemmata.server.routes.history import change_theorem
from lemmata.server.routes.theorems import Wanted
from lemmata.service.reading import listing, theorems

router = Routes(prefix="/definitions", tags=["definitions"])


@router.get("")
def list_definitions(
    server: Serving, wanted: Wanted, definition_name: str | None = None
) -> wire.Definitions | wire.DefinitionSummaries:
    return listing.list_definitions(server.project, definition_name, wanted)


@router.get("/{definition_id}")
def definition(server: Serving, definition_id: str) -> wire.Definition:
    return theorems.as_definition(
        theorems.theorem(server.project, theorems.definition_id(server.project, definition_id))
    )


@router.patch("/{definition_id}")
async def change_definition(
    server: Serving, caller: Caller, request: Request, definition_id: str, body: wire.TheoremChange
) -> wire.Definition:
    uid = await run_in_threadpool(theorems.definition_id, server.project, definition_id)
    return theorems.as_definition(await change_theorem(server, caller, request, uid, body))

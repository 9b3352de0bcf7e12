from typing import Annotated, Literal

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.server.context import ADMIN, Caller, Full, Limit, Offset, Serving, Wait, Words
from lemmata.server.lazy_routes import Routes
from lemmata.server.streams import while_connected
from lemmata.service.reading import graph, search, statement_text, theorems
from lemmata.service.statements import edits
from lemmata.wire.truncation import cut

router = Routes(prefix="/theorems", tags=["theorems"])


def _wanted(
    server: Serving,
    q: Words = "",
    tags: Annotated[str, Query(description="Comma-separated. It must have them all.")] = "",
    sort: wire.Sort = "newest",
    view: Literal["full", "compact"] = "full",
    include_deprecated: bool = False,
    env: str = "",
    limit: Limit = 50,
    offset: Offset = 0,
) -> search.Filter:
    server.project.require_environment(env)
    return search.Filter(q, tags, sort, include_deprecated, view == "compact", limit, offset)


Wanted = Annotated[search.Filter, Depends(_wanted)]


@router.get("")
def list_theorems(
    server: Serving, wanted: Wanted, theorem_name: str | None = None, status: wire.ModuleStatus | None = None
) -> wire.Theorems | wire.TheoremSummaries:
    return search.list_theorems(server.project, theorem_name, status, wanted)


@router.get("/{theorem_id}")
async def theorem(server: Serving, request: Request, theorem_id: str, wait: Wait = 0) -> wire.Theorem:
    """Returns a theorem. With `wait`, waits for it to be Proved or Disproved."""
    after = server.project.events.last_id
    shown = await run_in_threadpool(theorems.theorem, server.project, theorem_id)
    async with while_connected(request):
        async for events in server.notifier.follow(after, wait):
            if any(event.theorem_id == shown.theorem_id or event.type == "reset" for event in events):
                shown = await run_in_threadpool(theorems.theorem, server.project, theorem_id)
            if shown.status != "Open":
                break
    return shown


@router.get("/{theorem_id}/printed")
def printed(server: Serving, theorem_id: str) -> wire.Printed:
    """Returns the statement as the judge prints it, and the workspace's definitions that it unfolds to."""
    return statement_text.printed(server.project, theorem_id)


@router.post("/{theorem_id}/audits", status_code=201, dependencies=ADMIN)
def review(server: Serving, caller: Caller, theorem_id: str, body: wire.NewReview) -> wire.Review:
    """Records that a person confirms that a statement says what it should, or flags that it does not."""
    return edits.review(server.project, caller, theorem_id, body)


@router.get("/{theorem_id}/submissions")
def submissions(
    server: Serving,
    theorem_id: str,
    status: str = "",
    first: bool = False,
    limit: Limit = 50,
    offset: Offset = 0,
    full: Full = False,
) -> wire.Submissions:
    """Lists submissions, newest first. `status` is comma-separated. `first` gives only the earliest `ACCEPTED` one."""
    statuses = status.replace(",", " ").split()
    found = theorems.submissions_of(server.project, theorem_id, statuses, first, limit, offset)
    return wire.Submissions([cut(submission, full) for submission in found.submissions], found.total)


@router.get("/{theorem_id}/open-leaves")
def open_leaves(server: Serving, theorem_id: str, limit: Limit = 50, offset: Offset = 0) -> wire.Leaves:
    return graph.leaves(server.project, theorem_id, limit, offset)


@router.get("/{theorem_id}/decompositions", response_model_exclude_defaults=True)
def decompositions(server: Serving, theorem_id: str) -> wire.Decompositions:
    return graph.decompositions(server.project, theorem_id)


@router.get("/{theorem_id}/graph")
def theorem_graph(server: Serving, theorem_id: str, depth: Annotated[int, Query(ge=0, le=100)] = 5) -> wire.Graph:
    return graph.graph(server.project, theorem_id, depth)

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import StringConstraints

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.server.context import ADMIN, Caller, Full, Limit, Offset, Serving, Wait
from lemmata.server.lazy_routes import Routes
from lemmata.server.streams import while_connected
from lemmata.service.reading import graph, listing, statement_text, theorems
from lemmata.service.statements import edits
from lemmata.service.team import edit_history, missions
from lemmata.wire.truncation import cut

router = Routes(prefix="/theorems", tags=["theorems"])
View = Literal["full", "compact"]
_MOST_SEARCHES, _MOST_FOR_EACH = 10, 50


def _wanted(
    server: Serving,
    q: Annotated[
        list[Annotated[str, StringConstraints(max_length=500)]],
        Query(default_factory=list, max_length=_MOST_SEARCHES, description="Repeat it for several searches."),
    ],
    tags: Annotated[str, Query(description="Comma-separated. It must have them all.")] = "",
    mission_id: str = "",
    sort: wire.Sort = "relevance",
    view: Annotated[View | None, Query(description="By default `full`, and `compact` for several searches.")] = None,
    include_deprecated: bool = False,
    env: str = "",
    limit: Annotated[
        int | None, Query(ge=1, le=200, description="By default 50, or 10 for each of several searches.")
    ] = None,
    offset: Offset = 0,
) -> listing.Filter:
    server.project.require_environment(None if env == "all" else env)
    is_batch = len(q) > 1
    if is_batch and limit and limit > _MOST_FOR_EACH:
        raise BadInput(f"`limit`: with several `q` it is {_MOST_FOR_EACH} at most, for each.")
    compact = view == "compact" if view else is_batch
    return listing.Filter(
        q, tags, mission_id, sort, include_deprecated, compact, limit or (10 if is_batch else 50), offset
    )


Wanted = Annotated[listing.Filter, Depends(_wanted)]


@router.get("")
def list_theorems(
    server: Serving, wanted: Wanted, theorem_name: str | None = None, status: wire.ModuleStatus | None = None
) -> wire.Theorems | wire.TheoremSummaries:
    return listing.list_theorems(server.project, theorem_name, status, wanted)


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
def printed(server: Serving, caller: Caller, theorem_id: str) -> wire.Printed:
    """Returns the statement as the judge prints it, and the workspace's definitions that it unfolds to."""
    return statement_text.printed(server.project, caller, theorem_id)


@router.get("/{theorem_id}/missions")
def theorem_missions(server: Serving, theorem_id: str) -> wire.MissionNames:
    return missions.containing(server.project, theorem_id)


@router.get("/{theorem_id}/description-versions")
def description_versions(
    server: Serving, theorem_id: str, limit: Limit = 20, offset: Offset = 0
) -> wire.DescriptionVersions:
    return edit_history.description_versions(server.project, theorem_id, limit, offset)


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
    view: Annotated[View, Query(description="`compact` leaves out `messages` and `goals`.")] = "full",
    limit: Limit = 50,
    offset: Offset = 0,
    full: Full = False,
) -> wire.Submissions:
    """Lists submissions, newest first. `status` is comma-separated. `first` gives only the earliest `ACCEPTED` one."""
    statuses = status.replace(",", " ").split()
    found = theorems.submissions_of(server.project, theorem_id, statuses, first, limit, offset)
    shown = [replace(each, messages=[], goals=[]) if view == "compact" else each for each in found.submissions]
    return wire.Submissions([cut(submission, full) for submission in shown], found.total)


@router.get("/{theorem_id}/open-leaves")
def open_leaves(server: Serving, theorem_id: str, limit: Limit = 50, offset: Offset = 0) -> wire.Leaves:
    return graph.leaves(server.project, theorem_id, limit, offset)


@router.get("/{theorem_id}/decompositions", response_model_exclude_defaults=True)
def decompositions(server: Serving, theorem_id: str) -> wire.Decompositions:
    return graph.decompositions(server.project, theorem_id)


@router.get("/{theorem_id}/graph")
def theorem_graph(
    server: Serving,
    theorem_id: str,
    depth: Annotated[int, Query(ge=0, le=100)] = 5,
    direction: wire.Direction = "children",
) -> wire.Graph:
    """Returns the sketches under a theorem or, towards its `parents`, those that use it."""
    return graph.graph(server.project, theorem_id, depth, direction)

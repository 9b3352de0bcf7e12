from typing import Annotated

from fastapi import APIRouter, Query

from lemmata import wire
from lemmata.server.context import Limit, Offset, Serving
from lemmata.service import graph_views, views

router = APIRouter(prefix="/theorems", tags=["theorems"])


@router.get("")
def list_theorems(
    server: Serving,
    theorem_name: str | None = None,
    status: wire.TheoremStatus | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> wire.Theorems:
    return views.list_theorems(server.project, theorem_name, status, limit, offset)


@router.get("/{theorem_id}")
def theorem(server: Serving, theorem_id: str) -> wire.Theorem:
    """Wherever a route takes a theorem's id, its Lean name will do."""
    return views.theorem(server.project, theorem_id)


@router.get("/{theorem_id}/submissions")
def submissions(
    server: Serving, theorem_id: str, status: str = "", limit: Limit = 50, offset: Offset = 0
) -> wire.Submissions:
    return views.submissions_of(server.project, theorem_id, [s for s in status.split(",") if s], limit, offset)


@router.get("/{theorem_id}/open-leaves")
def open_leaves(server: Serving, theorem_id: str, limit: Limit = 50, offset: Offset = 0) -> wire.Leaves:
    return graph_views.leaves(server.project, theorem_id, limit, offset)


@router.get("/{theorem_id}/decompositions")
def decompositions(server: Serving, theorem_id: str) -> wire.Decompositions:
    return graph_views.decompositions(server.project, theorem_id)


@router.get("/{theorem_id}/graph")
def graph(server: Serving, theorem_id: str, depth: Annotated[int, Query(ge=0, le=100)] = 5) -> wire.Graph:
    return graph_views.graph(server.project, theorem_id, depth)

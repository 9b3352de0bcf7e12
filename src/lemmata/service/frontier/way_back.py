"""Tells an agent what a proof may use, if it is to go back into the source that its theorem was imported from."""

from sqlmodel import Session

from lemmata import wire
from lemmata.service.core import origins
from lemmata.service.core.lockfile import Origin
from lemmata.store import origin_queries
from lemmata.store.frontier import Frontier
from lemmata.store.tables import Module

_LEVELS_CLIMBED = 20


def _anchor(session: Session, statement: Module) -> Origin | None:
    """Returns the origin of a statement, or else of the nearest theorem that waits for it."""
    for _ in range(_LEVELS_CLIMBED):
        if (origin := origins.read(statement.origin)) and not origin.retired:
            return origin
        if not (uses := [use for use in Frontier(session, None).uses(statement.id) if use.counts]):
            break
        statement = session.get_one(Module, uses[0].parent)
    return None


def way_back(session: Session, statement: Module) -> wire.WayBack | None:
    """Returns the place where its proof will stand, with the theorems before and after that, nearest first."""
    if not (anchor := _anchor(session, statement)):
        return None
    lines = {}
    for row in origin_queries.statements_from(session, anchor.file):
        origin = origins.read(row.origin)
        if origin and origin.project == anchor.project and not (origin.retired or origin.hole_of):
            lines[row.name] = origin.line
    nearest = sorted(lines, key=lambda name: abs(lines[name] - anchor.line))
    rule = (
        f"The proof goes back to {anchor.place}. It may use what stands before that line, what the file imports or "
        "could import, and new statements that keep to the same rule. It may not use what stands later in that file, "
        "or in a file that imports it: such a proof is accepted here, and `lemmata patch` has to leave it out."
    )
    earlier = [name for name in nearest if lines[name] < anchor.line]
    return wire.WayBack(anchor.file, anchor.line, rule, earlier, [n for n in nearest if lines[n] > anchor.line])

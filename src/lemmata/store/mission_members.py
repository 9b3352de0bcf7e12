"""What belongs to a mission: its goal, its milestones' theorems, all that is under those, and their definitions."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, select

from lemmata.layout import DEFINITION_PREFIX
from lemmata.store import queries, team_queries
from lemmata.store.graph_source import edges, nodes, sketches
from lemmata.store.page_queries import DRAWN, IS_DRAWN, beneath
from lemmata.store.tables import Module, Submission
from lemmata.store.team_tables import Milestone, Mission


def is_member(mission: Mission, theorem: Any = Module.id) -> ColumnElement[bool]:
    linked = select(Milestone.theorem_id).where(Milestone.mission_id == mission.id)
    return beneath((nodes.c.id == mission.theorem_id) | nodes.c.id.in_(linked), theorem)


def definitions(session: Session, mission: Mission) -> set[str]:
    """Returns the definition files that its statements and accepted files import, directly or not."""
    accepted = select(Submission.details["imports"]).where(is_member(mission, Submission.theorem_id), queries.HAS_FILE)
    lists = [*session.exec(select(Module.imports).where(is_member(mission))), *session.exec(accepted)]
    found: set[str] = set()
    while new := {name for names in lists for name in names or () if name.startswith(DEFINITION_PREFIX)} - found:
        found |= new
        lists = [row.imports for row in queries.modules_named(session, list(new), missing_ok=True)]
    return found


def missions_with(session: Session, theorem: int) -> Sequence[Mission]:
    above = select(nodes.c.id).where(nodes.c.id == theorem).cte(recursive=True)
    above = above.union(
        select(sketches.c.parent).select_from(DRAWN.join(above, edges.c.child == above.c.id)).where(IS_DRAWN)
    )
    linked = select(Milestone.mission_id).where(col(Milestone.theorem_id).in_(select(above.c.id)))
    has_it = col(Mission.theorem_id).in_(select(above.c.id)) | col(Mission.id).in_(linked)
    return session.exec(team_queries.missions().where(has_it)).all()

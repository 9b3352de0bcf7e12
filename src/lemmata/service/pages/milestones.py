"""The map from above: each goal's milestones, with their progress and their theorems."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session

from lemmata.graph.tasks import reached
from lemmata.service.pages import labels, summary
from lemmata.service.pages.argument import Argument
from lemmata.store import team_queries
from lemmata.wire.pages import Label

_BOXES_SHOWN = 100
_THEOREMS_SHOWN = 24


@dataclass(frozen=True)
class _Planned:
    theorem: int | None
    title: str = ""
    description: str = ""


@dataclass(frozen=True, kw_only=True)
class Box:
    """A milestone, with the theorems that lie between it and the milestones that it builds on."""

    title: str
    description: str
    theorem: Label | None
    """None if no statement is linked to it yet."""
    theorems: list[Label]
    """The first of them, those that are not Proved first."""
    total: int
    proved: int
    builds_on: list[int]
    """The numbers of other boxes of its goal, from 1."""


@dataclass(frozen=True)
class Region:
    goal: summary.Goal
    has_milestones: bool
    """If it has none, the goal's children stand in for them."""
    boxes: list[Box]
    """The goal's own comes last."""
    left_out: int
    total: int
    proved: int


@dataclass(frozen=True)
class MapPage:
    regions: list[Region]
    total: int
    number: int

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.total / summary.LISTED))


def _region(session: Session, argument: Argument, id: int, goal: summary.Goal) -> Region:
    milestones = [
        _Planned(row.theorem_id, row.title, row.description)
        for mission in team_queries.missions_rooted_at(session, id)
        for row in session.exec(team_queries.milestones(mission.id))
    ]
    planned = milestones or [_Planned(child) for child in dict.fromkeys(argument.children(id))]
    left_out, planned = len(planned[_BOXES_SHOWN:]), planned[:_BOXES_SHOWN]
    if all(each.theorem != id for each in planned):
        planned.append(_Planned(id))
    numbers = {each.theorem: number for number, each in enumerate(planned, 1)}

    def box(milestone: _Planned) -> Box:
        top = milestone.theorem
        found = reached(
            [top] if top else [], lambda it: argument.children(it) if it == top or it not in numbers else ()
        )
        own = [it for it in found if it == top or it not in numbers]
        shown = sorted(own, key=lambda it: it in argument.proofs)[:_THEOREMS_SHOWN]
        named = labels.in_order(session, [*own[:1], *shown])
        return Box(
            title=milestone.title,
            description=milestone.description,
            theorem=named[0] if named else None,
            theorems=named[1:],
            total=len(own),
            proved=sum(it in argument.proofs for it in own),
            builds_on=sorted(numbers[it] for it in found[1:] if it in numbers),
        )

    under = reached([id], argument.children)
    proved = sum(it in argument.proofs for it in under)
    return Region(goal, bool(milestones), list(map(box, planned)), left_out, len(under), proved)


def map_page(session: Session, argument: Argument, goals: Sequence[int], number: int) -> MapPage:
    ids = goals[(number - 1) * summary.LISTED : number * summary.LISTED]
    regions = [_region(session, argument, *each) for each in zip(ids, summary.goals(session, ids), strict=True)]
    return MapPage(regions, len(goals), number)

"""The map from above: each goal's milestones, with their progress and their theorems."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from sqlmodel import Session

from lemmata.graph.tasks import reached
from lemmata.service.pages import labels, summary
from lemmata.service.pages.argument import Argument, after_what_they_use
from lemmata.store import team_queries
from lemmata.wire.pages import Label

_BOXES_SHOWN = 100
_THEOREMS_SHOWN = 24


@dataclass(frozen=True)
class _Planned:
    theorem: int | None
    title: str = ""
    description: str = ""


@dataclass
class _Share:
    """The theorems of one box, its own statement first, and the statements of the boxes that they use."""

    theorems: list[int] = field(default_factory=list)
    uses: set[int] = field(default_factory=set)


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
    """The numbers, from 1, of the goal's other boxes whose theorems it uses."""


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


def _milestones(session: Session, goal: int) -> list[_Planned]:
    return [
        _Planned(row.theorem_id, row.title, row.description)
        for mission in team_queries.missions_rooted_at(session, goal)
        for row in session.exec(team_queries.milestones(mission.id))
    ]


def tops(session: Session, goal: int) -> list[int]:
    """Returns a goal and the theorems of its milestones, which need not be under it yet."""
    return [goal, *(each.theorem for each in _milestones(session, goal)[:_BOXES_SHOWN] if each.theorem)]


def _shares(argument: Argument, boxed: Collection[int]) -> dict[int, _Share]:
    """Gives each theorem under these to one of them. One that several use goes to the lowest, and else the first."""
    owners = {top: top for top in boxed}
    shares = {top: _Share([top]) for top in after_what_they_use(boxed, argument.children) if top in owners}
    for top, share in shares.items():
        for theorem in share.theorems:
            for child in argument.children(theorem):
                if child not in owners:
                    owners[child] = top
                    share.theorems.append(child)
                elif owners[child] != top:
                    share.uses.add(owners[child])
    return shares


def _region(session: Session, argument: Argument, id: int, goal: summary.Goal) -> Region:
    milestones = _milestones(session, id)
    planned = milestones or [_Planned(child) for child in dict.fromkeys(argument.children(id))]
    left_out, planned = len(planned[_BOXES_SHOWN:]), planned[:_BOXES_SHOWN]
    if all(each.theorem != id for each in planned):
        planned.append(_Planned(id))
    numbers = {each.theorem: number for number, each in enumerate(planned, 1) if each.theorem}
    shares = _shares(argument, numbers)
    shown = {
        top: sorted(share.theorems, key=argument.proofs.__contains__)[:_THEOREMS_SHOWN] for top, share in shares.items()
    }
    ids = list({*shares, *(it for theorems in shown.values() for it in theorems)})
    named = dict(zip(ids, labels.in_order(session, ids), strict=True))

    def box(milestone: _Planned) -> Box:
        top = milestone.theorem
        share = shares[top] if top else _Share()
        return Box(
            title=milestone.title,
            description=milestone.description,
            theorem=named[top] if top else None,
            theorems=[named[it] for it in shown[top]] if top else [],
            total=len(share.theorems),
            proved=sum(it in argument.proofs for it in share.theorems),
            builds_on=sorted(numbers[it] for it in share.uses),
        )

    under = reached([id], argument.children)
    proved = sum(it in argument.proofs for it in under)
    return Region(goal, bool(milestones), list(map(box, planned)), left_out, len(under), proved)


def map_page(session: Session, argument: Argument, goals: Sequence[int], number: int) -> MapPage:
    ids = goals[(number - 1) * summary.LISTED : number * summary.LISTED]
    regions = [_region(session, argument, *each) for each in zip(ids, summary.goals(session, ids), strict=True)]
    return MapPage(regions, len(goals), number)

"""Chooses the goals, and the proofs to build. The children that the lock lists are a hint, until a proof is judged."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lemmata.errors import BadInput
from lemmata.graph import AcceptedSketch, Status, Survey
from lemmata.graph.survey import sketches_under
from lemmata.service.audit.checkout import Checkout
from lemmata.service.core.lockfile import ProofLine
from lemmata.wire import AuditFailure

_ABOVE_ALL = -1
"""The id of an imaginary theorem, and of its one sketch."""


@dataclass(frozen=True)
class Plan:
    to_build: list[ProofLine]
    proved_goals: list[str]
    under_proved_goals: list[ProofLine]
    """The proofs that those goals rest on, leaves first."""
    further: list[ProofLine]
    """The other proofs to link, leaves first."""
    open_leaves: list[str]
    failures: list[AuditFailure]

    @property
    def to_link(self) -> list[ProofLine]:
        return self.under_proved_goals + self.further


def every_goal(checkout: Checkout, named: Iterable[str]) -> list[str]:
    """Returns the modules of the `named` theorems that the lock has, and of those that no sketch uses.

    Every statement that is neither deprecated nor replaced lies under one of them.
    """
    lines = checkout.modules
    current = [module for module in checkout.statements if not (lines[module].replaced_by or lines[module].deprecated)]
    children: dict[str, list[str]] = {module: [] for module in current}
    for proof in checkout.proofs:
        if proof.target in children and not proof.deprecated:
            children[proof.target] += proof.children
    used = {child for listed in children.values() for child in listed}
    goals = dict.fromkeys(checkout.latest[name] for name in named if name in checkout.latest)
    goals |= dict.fromkeys(module for module in current if module not in used)
    # In a circle of sketches every statement is used. The first of them stands for the circle.
    for module in [*goals, *current]:
        if module in children:
            goals[module] = None
            covered = [module]
            while covered:
                covered += children.pop(covered.pop(), [])
    if not goals:
        raise BadInput("lemmata.lock lists no theorem to audit.")
    return list(goals)


def make_plan(
    checkout: Checkout, goals: Sequence[str], partial: bool, judged: Mapping[str, list[str]], also: Sequence[str]
) -> Plan:
    """Chooses the proofs to build and link.

    `judged` has the true children of those built so far, by path. The statements in `also` are linked if closed.
    """
    number = {module: id for id, module in enumerate(checkout.statements)}
    names = [checkout.modules[module].name for module in checkout.statements]
    sketches = [
        AcceptedSketch(
            id,
            number[line.target],
            tuple(number[c] for c in judged.get(line.path, line.children)),
            line.disproof,
            line.order,
            line.deprecated,
        )
        for id, line in enumerate(checkout.proofs)
    ]
    survey, tops = Survey(number.values(), sketches), [number[goal] for goal in goals]
    chosen = _by_height([sketches[id] for id in (*survey.proofs.values(), *survey.disproofs.values())])
    # A deprecated proof counts only where nothing else will do, so a bad one can be got out of the way.
    relied_on = {sketch.id for sketch in chosen}
    every = _under(tops, [sketch for sketch in sketches if not sketch.deprecated or sketch.id in relied_on])
    of_goals = _under(tops, [sketches[id] for id in survey.proofs.values()])
    needed = (every if partial else of_goals) | _under([number[module] for module in also], chosen)
    leaves = [names[leaf] for leaf in survey.open_leaves(*tops)]
    parents = {sketches[id].parent for id in every | needed}
    failures = [
        AuditFailure(names[id], "conflict", "It is both Proved and Disproved.")
        for id in survey.conflicts
        if id in parents
    ]
    failures += [
        AuditFailure(checkout.proofs[survey.disproofs[top]].path, "disproved", f"It disproves `{names[top]}`.")
        for top in tops
        if survey.statuses[top] == Status.DISPROVED
    ]
    if leaves and not partial:
        failures += [AuditFailure(leaf, "open_leaf", "It has no proof.") for leaf in leaves]
        failures += [
            AuditFailure(checkout.proofs[id].path, "cycle", "It closes a circle of sketches, which proves nothing.")
            for id in survey.circular
            if id in every and names[sketches[id].parent] in leaves
        ]
    return Plan(
        to_build=[checkout.proofs[id] for id in sorted(needed)],
        proved_goals=[goal for goal in goals if number[goal] in survey.proofs],
        under_proved_goals=[checkout.proofs[sketch.id] for sketch in chosen if sketch.id in of_goals],
        further=[checkout.proofs[sketch.id] for sketch in chosen if sketch.id in needed and sketch.id not in of_goals],
        open_leaves=leaves,
        failures=failures,
    )


def _by_height(leaves_first: list[AcceptedSketch]) -> list[AcceptedSketch]:
    """Sorts proofs so that neighbours seldom rest on each other, and can be checked at the same time."""
    height: dict[int, int] = {}
    for sketch in leaves_first:
        height.setdefault(sketch.parent, 1 + max((height[child] for child in sketch.children), default=0))
    return sorted(leaves_first, key=lambda sketch: height[sketch.parent])


def _under(roots: list[int], sketches: list[AcceptedSketch]) -> set[int]:
    joint = AcceptedSketch(_ABOVE_ALL, _ABOVE_ALL, tuple(roots))
    return {sketch.id for sketch in sketches_under(_ABOVE_ALL, [joint, *sketches])} - {_ABOVE_ALL}

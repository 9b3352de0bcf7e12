"""Chooses the proofs to build. What the lock says of their children is a hint, until the judge has spoken."""

from collections.abc import Mapping
from dataclasses import dataclass

from lemmata.graph import AcceptedSketch, Status, Survey
from lemmata.graph.survey import sketches_under
from lemmata.service.audit.checkout import Checkout
from lemmata.service.core.lockfile import ProofLine
from lemmata.wire import AuditFailure


@dataclass(frozen=True)
class Plan:
    to_build: list[ProofLine]
    to_link: list[ProofLine]
    """The proofs to link, leaves first."""
    open_leaves: list[str]
    failures: list[AuditFailure]


def make_plan(checkout: Checkout, root: str, partial: bool, judged: Mapping[str, list[str]]) -> Plan:
    """Chooses the proofs to build and link. `judged` has the true children of those built so far, by path."""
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
    survey, top = Survey(number.values(), sketches), number[root]
    chosen = [*survey.proofs.values(), *survey.disproofs.values()]
    # A deprecated proof counts only where nothing else will do, so a bad one can be got out of the way.
    relied_on = set(chosen)
    every = _under(top, [sketch for sketch in sketches if not sketch.deprecated or sketch.id in relied_on])
    needed = every if partial else _under(top, [sketches[id] for id in survey.proofs.values()])
    leaves = [names[leaf] for leaf in survey.open_leaves(top)]
    parents = {sketches[id].parent for id in every}
    failures = [
        AuditFailure(names[id], "conflict", "It is both Proved and Disproved.")
        for id in survey.conflicts
        if id in parents
    ]
    if survey.statuses[top] == Status.DISPROVED:
        failures.append(
            AuditFailure(checkout.proofs[survey.disproofs[top]].path, "disproved", f"It disproves `{names[top]}`.")
        )
    if leaves and not partial:
        failures += [AuditFailure(leaf, "open_leaf", "It has no proof.") for leaf in leaves]
        circular = [
            checkout.proofs[id] for id in survey.circular if id in every and names[sketches[id].parent] in leaves
        ]
        failures += [
            AuditFailure(line.path, "cycle", "It closes a circle of sketches, which proves nothing.")
            for line in circular
        ]
    return Plan(
        [checkout.proofs[id] for id in sorted(needed)],
        [checkout.proofs[id] for id in chosen if id in needed],
        leaves,
        failures,
    )


def _under(root: int, sketches: list[AcceptedSketch]) -> set[int]:
    return {sketch.id for sketch in sketches_under(root, sketches)}

"""Finds the goals that rest on a definition that has yet to be written. What the lock says of that is not used."""

from collections.abc import Mapping

from lemmata.lean.engine import Stored
from lemmata.service.audit.builder import Builder
from lemmata.service.audit.plan import Plan


def placeholders_of_goals(plan: Plan, builder: Builder, stored: Mapping[str, Stored]) -> dict[str, list[str]]:
    """Returns, for each proved goal, the placeholders in its compiled statement and in those under its proof."""
    under: dict[str, set[str]] = {}
    for line in plan.under_proved_goals:
        children = (under[child] for child in builder.built[line.path].children)
        under[line.target] = set(stored[line.target].about.placeholders).union(*children)
    return {goal: sorted(under[goal]) for goal in plan.proved_goals}

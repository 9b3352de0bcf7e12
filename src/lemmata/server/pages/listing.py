"""A file with numbered lines, and Lean's messages at the lines that they are about."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from lemmata import wire

LONGEST = 1_000_000
"""How many characters of a file are shown."""


@dataclass(frozen=True)
class Line:
    number: int
    html: Markup
    messages: Sequence[wire.Message]


def messages_of(verdict: wire.Check) -> list[wire.Message]:
    """Returns what Lean said of a file, with the goals that were left at its holes, in the order of the file."""
    goals = [wire.Message("info", goal.line, goal.column, "", goal.goal) for goal in verdict.goals]
    return sorted([*verdict.messages, *goals], key=lambda message: (message.line, message.column))


def numbered(lines: Sequence[Markup], messages: Sequence[wire.Message] = ()) -> list[Line]:
    """Returns the lines with their messages. One about a place outside the file goes to the nearest line."""
    at = defaultdict[int, list[wire.Message]](list)
    for message in messages:
        at[min(max(message.line, 1), len(lines))].append(message)
    return [Line(number, html, at.get(number, ())) for number, html in enumerate(lines, 1)]

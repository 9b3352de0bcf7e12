"""Edits Lean source without breaking its indentation, and tells where a position of the result came from."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from lemmata import cancellation
from lemmata.lean.verdict import reject

Position = tuple[int, int]
"""A line, counted from 1, and a column, counted from 0."""
_MOST_REWRITTEN = 2**26
"""Characters of the lines that edits change. Keeping a long block aligned can add far more than an edit's own text."""


class Edit(msgspec.Struct, frozen=True):
    """Puts `text` in place of what is between `start` and `stop`. `Edit` in Repair.lean."""

    start: Position
    stop: Position
    text: str
    origin: Position
    """The position that the new text stands for."""

    @property
    def rank(self) -> tuple[Position, Position, int, int]:
        """Returns its place in the result. Of two insertions at one position, the inner block's comes first."""
        return self.start, self.stop, -self.origin[0], -self.origin[1]


class _Change(NamedTuple):
    edit: Edit
    new_stop: Position


class EditedSource:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.newline = "\r\n" if self.lines[0].endswith("\r") else "\n"
        self._changes: list[_Change] = []
        self._rewritten = 0

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def apply(self, edits: Iterable[Edit]) -> None:
        """Makes edits that do not overlap, and whose positions are all in the present text."""
        for edit in sorted(edits, key=lambda edit: edit.rank, reverse=True):  # so that earlier positions stay true
            line, column = self._replace(edit)
            self._keep_aligned(line, edit.stop[1], column - edit.stop[1])

    def _replace(self, edit: Edit) -> Position:
        """Makes one edit, and returns where the new text ends."""
        (first, start), (last, stop) = edit.start, edit.stop
        new = (self.lines[first - 1][:start] + edit.text.replace("\n", self.newline)).split("\n")
        new_stop = first + len(new) - 1, len(new[-1])
        new[-1] += self.lines[last - 1][stop:]
        self._rewritten += 100 + sum(map(len, new))
        if self._rewritten > _MOST_REWRITTEN:
            raise reject("too_large_to_split")
        cancellation.check()
        self.lines[first - 1 : last] = new
        self._changes.append(_Change(edit, new_stop))
        return new_stop

    def _keep_aligned(self, line: int, column: int, shift: int) -> None:
        """Moves the later lines of a block that starts to the right of an edit, since its first line has moved."""
        for number in range(line + 1, len(self.lines) + 1):
            if code := self.lines[number - 1].lstrip(" ").rstrip("\r"):
                if (indent := self.lines[number - 1].index(code)) < column:
                    return
                self._replace(Edit((number, 0), (number, indent), " " * (indent + shift), (number, 0)))

    def origin(self, position: Position) -> Position:
        """Returns the position in the first text that one in the present text comes from."""
        for edit, new_stop in reversed(self._changes):
            if position < edit.start:
                continue
            if position < new_stop:
                position = edit.origin
            elif position[0] == new_stop[0]:
                position = edit.stop[0], position[1] - new_stop[1] + edit.stop[1]
            else:
                position = position[0] - new_stop[0] + edit.stop[0], position[1]
        return position

"""What the proof graph is made of."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    OPEN = "Open"
    PROVED = "Proved"
    DISPROVED = "Disproved"


@dataclass(frozen=True, slots=True)
class Outcome:
    """What one change did to the graph."""

    closed: tuple[int, ...] = ()
    """Theorems that became Proved or Disproved, each after the children that it rests on."""
    completed: tuple[int, ...] = ()
    """Sketches whose children are now all Proved."""
    reopened: tuple[int, ...] = ()
    """Theorems that are Open again."""
    uncompleted: tuple[int, ...] = ()
    """Sketches that have a child that is not Proved again."""


@dataclass(slots=True)
class AcceptedSketch:
    """An accepted submission, childless or not. All else in the graph follows from these."""

    id: int
    parent: int
    children: tuple[int, ...] = ()
    disproof: bool = False
    order: int = 0
    deprecated: bool = False
    stale: bool = False

    @property
    def seniority(self) -> tuple[int, int]:
        """Sorts sketches by acceptance, earliest first."""
        return self.order, self.id


@dataclass(slots=True)
class SketchState(AcceptedSketch):
    """A sketch and what follows for it from the rest of the graph."""

    unproved_children: int = 0
    live: bool = False
    circular: bool = False

    @property
    def complete(self) -> bool:
        return self.unproved_children == 0


@dataclass(slots=True)
class TheoremState:
    """What follows for a theorem from the sketches."""

    id: int
    closure: int
    """The key that marks the members of this theorem's closure: see `closability`."""
    closure_size: int = 0
    """How many members are Open, or 0 if the closure is not kept."""
    proved: bool = False
    disproved: bool = False
    live_sketches: int = 0
    level: int = 0
    """Less than the level of each child of a live sketch: see `levels`."""

    @property
    def status(self) -> Status:
        # Proved wins a conflict, so that the Proved theorems are exactly the least fixed point.
        if self.proved:
            return Status.PROVED
        return Status.DISPROVED if self.disproved else Status.OPEN

    @property
    def conflict(self) -> bool:
        return self.proved and self.disproved

    @property
    def is_open(self) -> bool:
        return not (self.proved or self.disproved)

    @property
    def is_leaf(self) -> bool:
        return self.is_open and not self.live_sketches

    @property
    def closability(self) -> int:
        return self.closure_size - 1 if self.is_leaf else 0

"""Statuses: the least fixed point of "some sketch has only Proved children"."""

from collections.abc import Iterable
from heapq import heappop, heappush

from lemmata.graph.model import Outcome, SketchState, Status, TheoremState
from lemmata.graph.view import View


class Cascade:
    """One round of status changes, which remembers what things were before it."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._old_status: dict[int, Status] = {}
        self._was_complete: dict[int, bool] = {}
        self.proofs: dict[int, int] = {}
        """The sketch that proved each theorem in this round, children before their parents."""
        self.disproofs: dict[int, int] = {}

    def introduce(self, sketch: SketchState) -> None:
        """Takes a new sketch as evidence."""
        self._was_complete[sketch.id] = False
        self.establish([sketch])

    def establish(self, sketches: Iterable[SketchState]) -> None:
        """Closes the parents of those sketches that are complete, and all that follows."""
        ready: list[tuple[bool, int, int]] = []

        def offer(sketch: SketchState) -> None:
            if sketch.complete and not sketch.stale:
                # This order decides only which of several rivals ends up in `proofs`.
                heappush(ready, (sketch.deprecated, *sketch.seniority))

        for sketch in sketches:
            offer(sketch)
        while ready:
            sketch = self._view.sketches[heappop(ready)[-1]]
            if not self._holds(sketch):
                (self.disproofs if sketch.disproof else self.proofs)[sketch.parent] = sketch.id
                for completed in self._conclude(sketch, holds=True):
                    offer(completed)

    def retract(self, sketches: Iterable[SketchState]) -> None:
        """Reopens what rested on sketches that have gone stale.

        Theorems on a cycle would vouch for each other, so everything that might rest on those
        sketches is withdrawn first, and then what has other evidence is established again.
        """
        doubted = [sketch for sketch in sketches if sketch.complete]
        withdrawn: set[int] = set()
        while doubted:
            sketch = doubted.pop()
            if self._holds(sketch):
                withdrawn.add(sketch.parent)
                doubted += self._conclude(sketch, holds=False)
        self.establish(sketch for theorem in withdrawn for sketch in self._view.sketches_of[theorem])

    def changes(self) -> list[tuple[TheoremState, Status]]:
        """Returns each theorem whose status is now different, with its old status."""
        touched = ((self._view.theorems[id], old) for id, old in self._old_status.items())
        return [(theorem, old) for theorem, old in touched if theorem.status is not old]

    def outcome(self) -> Outcome:
        theorems = [theorem for theorem, _ in self.changes()]
        touched = ((self._view.sketches[id], was) for id, was in self._was_complete.items())
        sketches = [sketch for sketch, was in touched if sketch.complete != was]
        return Outcome(
            closed=tuple(theorem.id for theorem in theorems if not theorem.is_open),
            completed=tuple(sketch.id for sketch in sketches if sketch.complete),
            reopened=tuple(theorem.id for theorem in theorems if theorem.is_open),
            uncompleted=tuple(sketch.id for sketch in sketches if not sketch.complete),
        )

    def _holds(self, sketch: SketchState) -> bool:
        """Returns whether what the sketch argues for is established, by it or by a rival."""
        parent = self._view.parent(sketch)
        return parent.disproved if sketch.disproof else parent.proved

    def _conclude(self, sketch: SketchState, *, holds: bool) -> list[SketchState]:
        """Flips what the sketch argues for, and returns the sketches whose completeness flips too."""
        parent = self._view.parent(sketch)
        status = parent.status
        if sketch.disproof:
            parent.disproved = holds
        else:
            parent.proved = holds
        if parent.status is not status:
            # Inserting it anew keeps the theorems in the order of their last change.
            self._old_status[parent.id] = self._old_status.pop(parent.id, status)
        return [] if sketch.disproof else self._recount_users(parent)

    def _recount_users(self, child: TheoremState) -> list[SketchState]:
        flipped = []
        for user in self._view.sketches_using[child.id]:
            was_complete = user.complete
            user.unproved_children += -1 if child.proved else 1
            if user.complete != was_complete:
                self._was_complete.setdefault(user.id, was_complete)
                flipped.append(user)
        return flipped

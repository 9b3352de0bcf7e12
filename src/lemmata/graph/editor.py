"""The changes that can be made to a graph. Each leaves all that is derived correct."""

from collections.abc import Collection, Sequence

from lemmata.graph import reach
from lemmata.graph.cascade import Cascade
from lemmata.graph.closability import Closures
from lemmata.graph.liveness import update_liveness
from lemmata.graph.model import AcceptedSketch, Outcome, SketchState
from lemmata.graph.view import View


class GraphEditor:
    """Changes a view, looking only at the part of the graph that a change affects."""

    def __init__(self, view: View) -> None:
        self._view = view

    def add_theorem(self, id: int) -> None:
        self._view.insert_theorem(id)
        Closures(self._view).settle(sketches=[], possible_leaves=[id])

    def add_sketch(self, id: int, parent: int, children: Sequence[int], *, disproof: bool, order: int) -> Outcome:
        sketch = self._view.insert_sketch(AcceptedSketch(id, parent, tuple(children), disproof, order))
        cascade = Cascade(self._view)
        cascade.introduce(sketch)
        return self._settle(cascade, [sketch])

    def set_deprecated(self, sketch: int, deprecated: bool) -> Outcome:
        [state] = self._view.find_sketches([sketch])
        state.deprecated = deprecated
        return self._settle(Cascade(self._view), [state])

    def set_stale(self, sketches: Collection[int], stale: bool) -> Outcome:
        edited = [sketch for sketch in self._view.find_sketches(sketches) if sketch.stale != stale]
        for sketch in edited:
            sketch.stale = stale
        cascade = Cascade(self._view)
        if stale:
            cascade.retract(edited)
        else:
            cascade.establish(edited)
        return self._settle(cascade, edited)

    def watch(self, root: int) -> None:
        """Keeps track, from now on, of which theorems are under this one."""
        reach.watch(self._view, root)

    def _settle(self, cascade: Cascade, edited: list[SketchState]) -> Outcome:
        """Brings liveness and then closability in line with the statuses."""
        changes = cascade.changes()
        affected = list(edited)
        for theorem, _ in changes:
            affected += self._view.sketches_of[theorem.id]
            affected += self._view.sketches_using[theorem.id]
        lost_a_sketch = update_liveness(self._view, affected)

        closures = Closures(self._view)
        closures.weakened(sketch for sketch in edited if sketch.stale)
        closures.status_changed(changes)
        closures.settle(affected, possible_leaves=lost_a_sketch)
        return cascade.outcome()

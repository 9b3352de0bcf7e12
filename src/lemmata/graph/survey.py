"""A whole graph worked out at once from its sketches, for an audit that trusts no database."""

from collections.abc import Iterable
from typing import TypeVar

from lemmata.graph import reach
from lemmata.graph.cascade import Cascade
from lemmata.graph.closability import Closures
from lemmata.graph.liveness import update_liveness
from lemmata.graph.model import AcceptedSketch, Status
from lemmata.graph.view import View

S = TypeVar("S", bound=AcceptedSketch)


def sketches_under(root: int, sketches: Iterable[S]) -> list[S]:
    """Returns those of these sketches that can be reached from a theorem through them, nearest first."""
    by_parent: dict[int, list[S]] = {}
    for sketch in sketches:
        by_parent.setdefault(sketch.parent, []).append(sketch)
    found = by_parent.pop(root, [])
    for sketch in found:
        found += [below for child in sketch.children for below in by_parent.pop(child, [])]
    return found


class Survey:
    """The statuses and proofs of a whole graph. They do not depend on the order of the theorems and sketches."""

    def __init__(self, theorems: Iterable[int], sketches: Iterable[AcceptedSketch]) -> None:
        self._view = View()
        states = [self._view.insert_theorem(id) for id in sorted(theorems)]
        inserted = [self._view.insert_sketch(sketch) for sketch in sketches]
        cascade = Cascade(self._view)
        cascade.establish(inserted)
        update_liveness(self._view, inserted)

        self.statuses: dict[int, Status] = {theorem.id: theorem.status for theorem in states}
        self.conflicts: list[int] = [theorem.id for theorem in states if theorem.conflict]
        self.circular: list[int] = [sketch.id for sketch in inserted if sketch.circular]
        self.proofs: dict[int, int] = cascade.proofs
        """One sketch for each Proved theorem, listed after the entries for that sketch's children.

        Of the sketches whose children are already listed, the earliest is taken next, and a
        deprecated one only when no other is left.
        """
        self.disproofs: dict[int, int] = cascade.disproofs
        """One sketch for each theorem that is Disproved or in conflict. Its children are in `proofs`."""

    def in_full(self, roots: Iterable[int]) -> View:
        """Returns the whole graph, with closability worked out and these roots watched."""
        Closures(self._view).settle(sketches=[], possible_leaves=self._view.theorems)
        for root in roots:
            reach.watch(self._view, root)
        return self._view

    def open_leaves(self, *roots: int) -> list[int]:
        """Returns the open leaves under these theorems, by id."""
        for root in roots:
            reach.watch(self._view, root)
        wanted, above = set(roots), self._view.roots_above
        leaves = [theorem.id for theorem in self._view.theorems.values() if theorem.is_leaf]
        return [leaf for leaf in leaves if not wanted.isdisjoint(above[leaf])]

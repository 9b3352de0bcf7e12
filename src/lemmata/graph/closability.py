"""Closability, read off closures that are kept up to date.

A theorem's closure is the set of theorems, not yet Proved, that would be if it were: itself included.
Every leaf has one, so the leaves that a change affects are found from the closures holding the
theorems that it touches, and no search goes down the graph.

A theorem that stops being a leaf keeps its closure until another closure grows to hold it. That one
then contains all of it, and takes it over by swapping keys. This is what makes adding a link to a
long chain cost the same as adding one to a short chain.
"""

from collections.abc import Iterable

from lemmata.graph.model import SketchState, Status, TheoremState
from lemmata.graph.view import View


class Closures:
    """One round of changes to the closures: say what happened, then call `settle`."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._sketches_to_try: dict[int, SketchState] = {}
        self._possible_leaves: set[int] = set()

    def status_changed(self, changes: Iterable[tuple[TheoremState, Status]]) -> None:
        closed = []
        for theorem, old in changes:
            holders = self._view.closures_holding[theorem.id]
            change = (1 if theorem.is_open else 0) - (1 if old is Status.OPEN else 0)
            for closure in holders:
                self._owner(closure).closure_size += change
            if theorem.proved:
                holders.clear()
            if old is Status.PROVED:
                self.weakened(self._view.sketches_using[theorem.id])
            if theorem.is_open:
                self._possible_leaves.add(theorem.id)
            else:
                closed.append(theorem)
        for theorem in closed:
            self._release(theorem)

    def weakened(self, sketches: Iterable[SketchState]) -> None:
        """Empties the closures that may rest on these sketches, which prove less than they did."""
        for sketch in sketches:
            for closure in list(self._view.closures_holding[sketch.parent]):
                owner = self._owner(closure)
                self._release(owner)
                self._possible_leaves.add(owner.id)

    def settle(self, sketches: Iterable[SketchState], possible_leaves: Iterable[int]) -> None:
        """Returns each new leaf a closure, and grows the closures through these sketches."""
        self._try_later(sketches)
        for id in self._possible_leaves.union(possible_leaves):
            theorem = self._view.theorem(id)
            if theorem.is_leaf and not theorem.closure_size:
                self._join(theorem, theorem)
        while self._sketches_to_try:
            self._try(self._sketches_to_try.popitem()[1])

    def _try_later(self, sketches: Iterable[SketchState]) -> None:
        self._sketches_to_try.update((sketch.id, sketch) for sketch in sketches)

    def _try(self, sketch: SketchState) -> None:
        parent = self._view.parent(sketch)
        if sketch.disproof or sketch.stale or parent.proved:
            return
        if closures := self._closures_completing(sketch):
            for closure in closures - self._view.closures_holding[parent.id]:
                owner = self._owner(closure)
                if parent.closure_size and not parent.is_leaf:
                    self._take_over(owner, parent)
                self._join(owner, parent)

    def _closures_completing(self, sketch: SketchState) -> set[int]:
        first, *others = (child.id for child in self._view.children(sketch) if not child.proved)
        closures = self._view.closures_holding[first]
        for child in others:
            if not closures:
                break
            closures = closures & self._view.closures_holding[child]
        return closures

    def _take_over(self, heir: TheoremState, former_leaf: TheoremState) -> None:
        """Merges the former leaf's closure into the heir's, moving the members of the smaller one."""
        if former_leaf.closure_size > heir.closure_size:
            members = self._release(heir)
            heir.closure, former_leaf.closure = former_leaf.closure, heir.closure
            heir.closure_size, former_leaf.closure_size = former_leaf.closure_size, 0
            self._view.closure_owner[heir.closure] = heir.id
            self._view.closure_owner[former_leaf.closure] = former_leaf.id
            for member in members:
                self._join(heir, member)
        else:
            # The heir's closure will find these members by itself as it grows.
            self._release(former_leaf)

    def _join(self, owner: TheoremState, member: TheoremState) -> None:
        holders = self._view.closures_holding[member.id]
        if owner.closure not in holders:
            holders.add(owner.closure)
            if member.is_open:
                owner.closure_size += 1
            self._try_later(self._view.sketches_using[member.id])

    def _release(self, owner: TheoremState) -> list[TheoremState]:
        """Empties a closure and returns its members. Each is above another, down to the owner."""
        members = []
        pending = [owner]
        while pending:
            theorem = pending.pop()
            holders = self._view.closures_holding[theorem.id]
            if owner.closure in holders:
                holders.remove(owner.closure)
                members.append(theorem)
                pending += map(self._view.parent, self._view.sketches_using[theorem.id])
        owner.closure_size = 0
        return members

    def _owner(self, closure: int) -> TheoremState:
        return self._view.theorem(self._view.closure_owner[closure])

"""The search for circles among live sketches.

Every theorem has a level, and a live sketch's parent has a lower one than its children. A sketch
that agrees with the levels closes no circle, so most need no search. Otherwise either its children
and what is under them must sink, or its parent and what is over it must rise. Both are tried in
turns and the first to finish is kept, so the cost is that of the smaller side.
"""

from collections.abc import Callable, Collection, Iterator
from heapq import heappop, heappush
from itertools import cycle

from lemmata.graph.model import SketchState
from lemmata.graph.view import View

_SINK, _RISE = 1, -1
_STEPS_PER_TURN = 16
# A theorem with nothing beyond it moves this much further, to leave room for later sketches.
_ROOM = 1024

_Steps = Callable[[int], Iterator[tuple[SketchState, int]]]


def place_or_find_circle(view: View, sketch: SketchState) -> list[SketchState] | None:
    """Makes the levels agree with the sketch, or returns the live sketches on a circle that it closes."""
    if sketch.parent in sketch.children:
        return []

    def steps_down(theorem: int) -> Iterator[tuple[SketchState, int]]:
        return ((live, child) for live in view.live_sketches_of(theorem) for child in live.children)

    def steps_up(theorem: int) -> Iterator[tuple[SketchState, int]]:
        return ((user, user.parent) for user in view.sketches_using[theorem] if user.live)

    shifts = cycle(
        [
            _Shift(view, _SINK, steps_down, movers=sketch.children, anchors={sketch.parent}),
            _Shift(view, _RISE, steps_up, movers=[sketch.parent], anchors=set(sketch.children)),
        ]
    )
    while not (shift := next(shifts)).take_turn():
        pass
    if shift.circle is None:
        shift.apply()
    return shift.circle


class _Shift:
    """A plan to move some theorems past the anchors, pushing along whatever is in their way.

    It works in positions, which are levels times the direction, so that moving is always an increase.
    """

    def __init__(
        self, view: View, direction: int, steps: _Steps, *, movers: Collection[int], anchors: set[int]
    ) -> None:
        self._view = view
        self._direction = direction
        self._steps = steps
        self._anchors = anchors
        self._planned: dict[int, int] = {}
        self._pushed_by: dict[int, tuple[SketchState, int]] = {}
        # By old position, so that all that push a theorem come before it and it is visited once.
        self._queue: list[tuple[int, int]] = []
        self.circle: list[SketchState] | None = None
        furthest_anchor = max(map(self._position, anchors))
        for mover in movers:
            self._push_past(furthest_anchor, mover)

    def take_turn(self) -> bool:
        """Plans a little more. Returns True once the plan is whole or has run into an anchor."""
        budget = _STEPS_PER_TURN
        while self._queue and budget > 0:
            _, theorem = heappop(self._queue)
            steps = list(self._steps(theorem))
            budget -= len(steps)
            if not steps:
                self._planned[theorem] += _ROOM
            for sketch, neighbour in steps:
                if self._push_past(self._planned[theorem], neighbour):
                    self._pushed_by[neighbour] = sketch, theorem
                    if neighbour in self._anchors:
                        self.circle = self._path_to(neighbour)
                        return True
        return not self._queue

    def apply(self) -> None:
        for theorem, position in self._planned.items():
            self._view.theorems[theorem].level = position * self._direction

    def _position(self, theorem: int) -> int:
        return self._planned.get(theorem, self._view.theorems[theorem].level * self._direction)

    def _push_past(self, limit: int, theorem: int) -> bool:
        position = self._position(theorem)
        if position > limit:
            return False
        if theorem not in self._planned:
            heappush(self._queue, (position, theorem))
        self._planned[theorem] = limit + 1
        return True

    def _path_to(self, theorem: int) -> list[SketchState]:
        path = []
        while theorem in self._pushed_by:
            sketch, theorem = self._pushed_by[theorem]
            path.append(sketch)
        return path

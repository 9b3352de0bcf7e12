"""Which sketches are live and which are circular.

The live sketches never form a circle, and each circular sketch would close one with live sketches
senior to it. Only one choice of flags satisfies both, whatever the order of arrival. A circular
sketch is linked to the sketches on its circle, and looked at again when one of them stops being live.
"""

from collections.abc import Iterable
from heapq import heapify, heappop, heappush

from lemmata.graph import reach
from lemmata.graph.levels import place_or_find_circle
from lemmata.graph.model import SketchState, Status
from lemmata.graph.view import View


def update_liveness(view: View, sketches: Iterable[SketchState]) -> set[int]:
    """Corrects these sketches' flags and all that follow. Returns the theorems that lost a live sketch."""
    return _Update(view, sketches).run()


class _Update:
    """Goes through sketches by seniority, since one can only affect those junior to it."""

    def __init__(self, view: View, sketches: Iterable[SketchState]) -> None:
        self._view = view
        self._queue = [sketch.seniority for sketch in sketches]
        heapify(self._queue)
        self._lost_a_sketch: set[int] = set()

    def run(self) -> set[int]:
        updated = None
        while self._queue:
            _, id = heappop(self._queue)
            if id != updated:
                self._update(self._view.sketches[id])
                updated = id
        return self._lost_a_sketch

    def _update(self, sketch: SketchState) -> None:
        if not self._is_eligible(sketch):
            sketch.circular = False
            self._set_live(sketch, False)
        elif not sketch.live:
            sketch.circular = not self._make_way_for(sketch)
            self._set_live(sketch, not sketch.circular)

    def _is_eligible(self, sketch: SketchState) -> bool:
        return (
            not (sketch.disproof or sketch.deprecated or sketch.stale)
            and self._view.parent(sketch).is_open
            and all(child.status is not Status.DISPROVED for child in self._view.children(sketch))
        )

    def _make_way_for(self, sketch: SketchState) -> bool:
        """Breaks each circle that the sketch would close. Returns False if it is the most junior on one."""
        while (circle := place_or_find_circle(self._view, sketch)) is not None:
            junior = max([sketch, *circle], key=lambda member: member.seniority)
            if junior is sketch:
                for member in circle:
                    self._view.blocked_by[member.id].add(sketch.id)
                return False
            self._set_live(junior, False)
            heappush(self._queue, junior.seniority)
        return True

    def _set_live(self, sketch: SketchState, live: bool) -> None:
        if sketch.live == live:
            return
        sketch.live = live
        self._view.parent(sketch).live_sketches += 1 if live else -1
        reach.follow(self._view, sketch)
        if not live:
            self._lost_a_sketch.add(sketch.parent)
            blocked = self._view.blocked_by[sketch.id]
            for freed in self._view.find_sketches(blocked):
                heappush(self._queue, freed.seniority)
            blocked.clear()

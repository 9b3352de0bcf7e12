"""How much a leaf is worth working on, and the words for why."""

from collections import defaultdict
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from math import log2

from lemmata.store.frontier import USES_READ, Frontier, Place, Record

_STEPS_PER_LEAF = 24
_STEPS_PER_PICK = 96
_WEIGHT_IF_NEEDED = 3


@dataclass(frozen=True)
class Candidate:
    place: Place
    record: Record
    needed: bool | None = None

    @property
    def worth(self) -> float:
        """Until a way around the leaf is found, it counts as needed."""
        gain = (1 + log2(1 + self.place.closability)) * (1 if self.needed is False else _WEIGHT_IF_NEEDED)
        doubt = 100 if self.record.pending else 1
        return gain / (1 + self.record.defeats) / doubt

    def why(self, root: str | None) -> str:
        goal, closability, defeats = f"`{root}`" if root else "a root", self.place.closability, self.record.defeats
        reasons = [
            f"Proving it closes {closability} more {'theorem' if closability == 1 else 'theorems'}."
            * bool(closability),
            {
                True: f"Every route to {goal} needs it.",
                False: f"There is a route to {goal} without it." if root else "No root depends on it alone.",
                None: f"No way around it was found on the routes toward {goal}.",
            }[self.needed],
            f"It has beaten {defeats} {'attempt' if defeats == 1 else 'attempts'}."
            if defeats
            else "Nobody has failed at it.",
            "A submission for it is being judged." * self.record.pending,
            "A person has flagged its statement." * self.record.flagged,
        ]
        return " ".join(filter(None, reasons))


class Ranking:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier, self._steps = frontier, _STEPS_PER_PICK

    def best(self, places: list[Place]) -> Candidate:
        """Finding a way around a leaf only lowers its worth, so most need never be looked at that closely."""
        records = self._frontier.records([place.theorem for place in places])
        hopes = sorted((Candidate(place, records[place.theorem]) for place in places), key=lambda c: -c.worth)
        best = None
        for hope in hopes:
            if best and (best.worth >= hope.worth or self._steps <= 0):
                break
            weighed = replace(hope, needed=self._is_needed(hope.place.theorem))
            best = weighed if best is None or weighed.worth > best.worth else best
        assert best
        return best

    def _is_needed(self, leaf: int) -> bool | None:
        """A theorem needs the leaf if each of its live sketches has a child that does. None if it takes too long."""
        blocked: defaultdict[int, set[int]] = defaultdict(set)
        nearest_the_root, seen_all = [(0, leaf)], True
        for _ in range(_STEPS_PER_LEAF):
            if not nearest_the_root:
                return False if seen_all else None
            if (theorem := heappop(nearest_the_root)[1]) == self._frontier.root:
                return True
            self._steps -= 1
            uses = self._frontier.uses(theorem)
            if not uses and self._frontier.root is None:
                return True
            seen_all &= len(uses) < USES_READ
            for use in uses:
                if use.counts and use.sketch not in blocked[use.parent]:
                    blocked[use.parent].add(use.sketch)
                    if len(blocked[use.parent]) == use.parents_sketches:
                        heappush(nearest_the_root, (use.parents_level, use.parent))
        return None

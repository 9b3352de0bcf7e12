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
        """Returns how much `next` wants this leaf. It counts as needed until a way around it is found."""
        gain = (1 + log2(1 + self.place.closability)) * (1 if self.needed is False else _WEIGHT_IF_NEEDED)
        doubt = 100 if self.record.pending else 1
        return gain / (1 + self.record.defeats) / doubt

    def why(self, root: str | None) -> str:
        """Returns the reasons for its worth, in sentences."""
        goal, closability, defeats = f"`{root}`" if root else "a root", self.place.closability, self.record.defeats
        reasons = []
        if closability:
            reasons.append(f"Proving it closes {closability} more {'theorem' if closability == 1 else 'theorems'}.")
        if self.needed is None:
            reasons.append(f"No way around it was found on the routes toward {goal}.")
        elif self.needed:
            reasons.append(f"Every route to {goal} needs it.")
        else:
            reasons.append(f"There is a route to {goal} without it." if root else "No root depends on it alone.")
        if defeats:
            reasons.append(f"It has beaten {defeats} {'attempt' if defeats == 1 else 'attempts'}.")
        else:
            reasons.append("Nobody has failed at it.")
        if self.record.pending:
            reasons.append("A submission for it is being judged.")
        if self.record.flagged:
            reasons.append("A person has flagged its statement.")
        return " ".join(reasons)


class Ranking:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier, self._steps = frontier, _STEPS_PER_PICK

    def best(self, places: list[Place]) -> Candidate:
        """Returns the leaf of highest worth. A way around one only lowers its worth, so few are searched for one."""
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
        """Returns whether the root needs the leaf, or None if that takes too long to tell.

        A theorem needs it if each of its live sketches has a child that does.
        """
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

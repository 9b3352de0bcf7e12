"""The sketches that make up the proof as it stands, which the document and the map both follow."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from sqlmodel import Session

from lemmata.store import page_queries


@dataclass
class Step:
    """A sketch that is live or complete."""

    id: int
    parent: int
    is_disproof: bool
    is_complete: bool
    children: list[int] = field(default_factory=list)


def well_founded(steps: Iterable[Step]) -> dict[int, Step]:
    """Returns a proof for each Proved theorem, such that none rests on itself. Complete sketches may form circles."""
    waiting, missing, ready = defaultdict[int, list[Step]](list), dict[int, int](), list[Step]()
    for step in steps:
        missing[step.id] = len(step.children)
        for child in step.children:
            waiting[child].append(step)
        if not step.children:
            ready.append(step)
    proofs: dict[int, Step] = {}
    for step in ready:
        if proofs.setdefault(step.parent, step) is step:
            for above in waiting[step.parent]:
                missing[above.id] -= 1
                if not missing[above.id]:
                    ready.append(above)
    return proofs


def after_what_they_use(starts: Iterable[int], uses: Callable[[int], Iterable[int]]) -> Iterator[int]:
    """Yields these and all that they use, at any depth, each once and after all that it uses."""
    seen: set[int] = set()
    stack: list[tuple[int | None, Iterator[int]]] = [(None, iter(starts))]
    while stack:
        current, rest = stack[-1]
        if (used := next((id for id in rest if id not in seen), None)) is not None:
            seen.add(used)
            stack.append((used, iter(uses(used))))
            continue
        stack.pop()
        if current is not None:
            yield current


class Argument:
    """For a closed theorem, the one sketch that closes it. For an Open one, its live sketches."""

    def __init__(self, session: Session, tops: Collection[int] | None) -> None:
        """Reads what is under `tops`, or with None the whole workspace."""
        steps: dict[int, Step] = {}
        for id, parent, is_disproof, is_complete, child in page_queries.counting_sketches(session, tops):
            if id not in steps:
                steps[id] = Step(id, parent, is_disproof, is_complete)
            if child is not None:
                steps[id].children.append(child)
        complete = [step for step in steps.values() if step.is_complete]
        self.proofs = well_founded(step for step in complete if not step.is_disproof)
        self._closing = {step.parent: step for step in reversed(complete) if step.is_disproof} | self.proofs
        self._live = defaultdict[int, list[Step]](list)
        for step in steps.values():
            if not step.is_complete:
                self._live[step.parent].append(step)

    def steps(self, theorem: int) -> list[Step]:
        return [self._closing[theorem]] if theorem in self._closing else self._live.get(theorem, [])

    def children(self, theorem: int) -> list[int]:
        return [child for step in self.steps(theorem) for child in step.children]

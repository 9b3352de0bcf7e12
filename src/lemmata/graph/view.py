"""The part of a graph that has been looked at so far, loaded from its source on demand."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Protocol, TypeVar

from lemmata.graph.model import AcceptedSketch, SketchState, TheoremState

_Value = TypeVar("_Value")


class Source(Protocol):
    """A saved graph. It must not change while a view reads it, and returns new objects each time."""

    def theorems(self, ids: Collection[int]) -> Iterable[TheoremState]: ...

    def sketches(self, ids: Collection[int]) -> Iterable[SketchState]: ...

    def sketches_of(self, parent: int) -> Iterable[SketchState]: ...

    def sketches_using(self, child: int) -> Iterable[SketchState]: ...

    def closure_owner(self, closure: int) -> int: ...

    def closures_holding(self, theorem: int) -> set[int]: ...

    def blocked_by(self, sketch: int) -> set[int]: ...

    def roots_above(self, theorem: int) -> dict[int, int]: ...


class _Lazy(dict[int, _Value]):
    def __init__(self, load: Callable[[int], _Value]) -> None:
        self._load = load

    def __missing__(self, key: int) -> _Value:
        value = self[key] = self._load(key)
        return value


class _SketchIndex(dict[int, list[SketchState]]):
    """Sketches by theorem. Adding one loads nothing, since a lemma may have thousands of users."""

    def __init__(self, load: Callable[[int], list[SketchState]]) -> None:
        self._load = load
        self._unsaved: defaultdict[int, list[SketchState]] = defaultdict(list)

    def __missing__(self, theorem: int) -> list[SketchState]:
        sketches = self[theorem] = self._load(theorem) + self._unsaved.pop(theorem, [])
        return sketches

    def add(self, theorem: int, sketch: SketchState) -> None:
        (self if theorem in self else self._unsaved)[theorem].append(sketch)


class View:
    """Part of a graph. The algorithms change it in place, and whoever supplied the source saves it.

    With no source, the view is the whole graph. An unknown id raises `LookupError`.
    """

    def __init__(self, source: Source | None = None) -> None:
        self._source = source
        self.theorems: dict[int, TheoremState] = {}
        self.sketches: dict[int, SketchState] = {}
        self.new_sketches: list[SketchState] = []
        self.sketches_of = _SketchIndex(lambda parent: self._admit(self._saved.sketches_of(parent)))
        self.sketches_using = _SketchIndex(lambda child: self._admit(self._saved.sketches_using(child)))
        self.closure_owner = _Lazy(lambda closure: self._saved.closure_owner(closure))
        self.closures_holding = _Lazy(lambda theorem: self._saved.closures_holding(theorem))
        self.blocked_by = _Lazy(lambda sketch: self._saved.blocked_by(sketch))
        self.roots_above = _Lazy(lambda theorem: self._saved.roots_above(theorem))

    def theorem(self, id: int) -> TheoremState:
        if id not in self.theorems:
            self._load_theorems([id])
        return self.theorems[id]

    def find_sketches(self, ids: Collection[int]) -> list[SketchState]:
        if missing := [id for id in ids if id not in self.sketches]:
            self._admit(self._saved.sketches(missing))
        return [self.sketches[id] for id in ids]

    # A sketch's theorems are loaded with it, so these two never go to the source.

    def parent(self, sketch: SketchState) -> TheoremState:
        return self.theorems[sketch.parent]

    def children(self, sketch: SketchState) -> list[TheoremState]:
        return [self.theorems[child] for child in sketch.children]

    def live_sketches_of(self, theorem: int) -> list[SketchState]:
        if not self.theorem(theorem).live_sketches:
            return []
        return [sketch for sketch in self.sketches_of[theorem] if sketch.live]

    def insert_theorem(self, id: int) -> TheoremState:
        if id in self.theorems:
            raise ValueError(f"theorem {id} is already in the graph")
        theorem = self.theorems[id] = TheoremState(id, closure=id)
        self.sketches_of[id] = []
        self.sketches_using[id] = []
        self.closure_owner[id] = id
        self.closures_holding[id] = set()
        self.roots_above[id] = {}
        return theorem

    def insert_sketch(self, accepted: AcceptedSketch) -> SketchState:
        if accepted.id in self.sketches:
            raise ValueError(f"sketch {accepted.id} is already in the graph")
        children = tuple(dict.fromkeys(accepted.children))
        self._load_theorems([accepted.parent, *children])
        sketch = self.sketches[accepted.id] = SketchState(
            id=accepted.id,
            parent=accepted.parent,
            children=children,
            disproof=accepted.disproof,
            order=accepted.order,
            deprecated=accepted.deprecated,
            stale=accepted.stale,
            unproved_children=sum(not self.theorems[child].proved for child in children),
        )
        self.new_sketches.append(sketch)
        self.blocked_by[sketch.id] = set()
        self.sketches_of.add(sketch.parent, sketch)
        for child in children:
            self.sketches_using.add(child, sketch)
        return sketch

    @property
    def _saved(self) -> Source:
        if self._source is None:
            raise LookupError("no such theorem or sketch in this graph")
        return self._source

    def _load_theorems(self, ids: Iterable[int]) -> None:
        if missing := {id for id in ids if id not in self.theorems}:
            self.theorems.update((theorem.id, theorem) for theorem in self._saved.theorems(missing))

    def _admit(self, loaded: Iterable[SketchState]) -> list[SketchState]:
        # A sketch that is already here may have been changed, so that copy wins.
        sketches = [self.sketches.setdefault(sketch.id, sketch) for sketch in loaded]
        self._load_theorems(id for sketch in sketches for id in (sketch.parent, *sketch.children))
        return sketches

"""Chooses the host of the judge. One holds the library imports of all files, as long as no names clash."""

import threading

from lemmata.lean.host import Base
from lemmata.lean.import_graph import ImportGraph
from lemmata.lean.imports import Header, Import
from lemmata.lean.library import Slice
from lemmata.lean.pool import Pool


def _base(lines: tuple[Import, ...], why: str) -> Base:
    return Base("judge", Header(lines), why=why)


class Judges:
    def __init__(self, pool: Pool, graph: ImportGraph) -> None:
        self._pool, self._graph = pool, graph
        self._shared: dict[Base, tuple[Import, ...]] = {}
        """With their imports. A later one holds all that an earlier one does."""
        self._apart: set[tuple[str, ...]] = set()
        self._lock = threading.Lock()

    def base_for(self, library: Slice) -> Base:
        wanted = tuple(Import(module) for module in library.imports if module != "Init")
        with self._lock:
            if library.imports in self._apart:
                return _base(wanted, "they clash with the imports of other files")
            if fitting := [base for base, held in self._shared.items() if self._covers(held, wanted)]:
                return next((base for base in reversed(fitting) if self._pool.is_warm(base)), fitting[-1])
            held = tuple(dict.fromkeys([*next(reversed(self._shared.values()), ()), *wanted]))
            self._shared[base := _base(held, "no earlier file had all these library imports")] = held
            return base

    def _covers(self, held: tuple[Import, ...], wanted: tuple[Import, ...]) -> bool:
        return set(wanted).issubset(held) or self._graph.needed(held + wanted, False).issubset(held)

    def has_answered(self, base: Base) -> None:
        """Notes that a judge works, and retires the earlier ones, whose imports it covers."""
        with self._lock:
            bases = list(self._shared)
            for outgrown in bases[: bases.index(base)] if base in self._shared else []:
                del self._shared[outgrown]
                self._pool.retire(outgrown)

    def keep_apart(self, library: Slice, failed: Base) -> bool:
        """Gives imports that `failed` could not take their own judge. Returns whether another judge is left to try."""
        with self._lock:
            is_new = library.imports not in self._apart
            self._apart.add(library.imports)
            # The clash may have come with an earlier one, which no file got as far as asking.
            bases = list(self._shared)
            for base in bases[: bases.index(failed) + 1] if failed in self._shared else []:
                if not self._pool.is_warm(base):
                    del self._shared[base]
        return is_new or failed != self.base_for(library)

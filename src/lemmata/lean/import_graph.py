"""Which library imports add nothing to others, so that their files can share a warm process."""

import threading
from collections import defaultdict
from functools import cached_property, lru_cache

from lemmata.lean.imports import Import
from lemmata.lean.library_sources import ReadImports, Sources
from lemmata.lean.library_watch import Watch
from lemmata.lean.toolchain import Toolchain, cache_folder


class ImportGraph:
    """The imports of the modules whose sources the library has read. The toolchain's are read only if needed."""

    def __init__(self, library: Sources, toolchain: Toolchain, read_imports: ReadImports) -> None:
        self._library, self._toolchain, self._read_imports = library, toolchain, read_imports
        self._lock = threading.Lock()
        self.needed = lru_cache(maxsize=4096)(self._needed)

    @cached_property
    def _core(self) -> Sources:
        source = self._toolchain.prefix / "src/lean"
        memo = cache_folder() / "imports" / f"{self._toolchain.version}-{self._toolchain.commit}"
        return Sources([source, source / "lake"], memo, self._read_imports, Watch(source))

    def _needed(self, imports: tuple[Import, ...], is_module: bool) -> frozenset[Import]:
        """Returns the imports that add something to those before them. A `module` sees only through public imports."""
        into_core = any(line.module not in self._library.known for line in imports[1:])
        reached: defaultdict[tuple[bool, bool], set[str]] = defaultdict(set)
        needed = set()
        for line in imports:
            alike = reached[line.is_exported, line.is_meta]
            if line.import_all or not (line.module in alike or line.module in reached[True, line.is_meta]):
                needed.add(line)
                self._reach(alike, line.module, is_module, into_core)
        return frozenset(needed)

    def _reach(self, reached: set[str], start: str, only_public: bool, into_core: bool) -> None:
        todo = [start]
        while todo:
            if (module := todo.pop()) in reached:
                continue
            reached.add(module)
            source = self._library.known.get(module)
            if source is None and into_core:
                with self._lock:
                    if module not in self._core.known:
                        self._core.read([module])
                    source = self._core.known.get(module)
            if source:
                todo += source.public if only_public else source.imports

"""Brings parts of the library up to date, with as few calls of Lake as it can. Separate parts build side by side."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lemmata.activity import doing, step_aside
from lemmata.lean import lake_setup
from lemmata.lean.lake_setup import NativeCode, OutOfDate
from lemmata.lean.library_sources import Source
from lemmata.lean.mathlib import Mathlib
from lemmata.lean.names import root_of
from lemmata.lean.toolchain import Toolchain, show_count

_BUILT = re.compile(r"\[\d+/\d+\] Built (\S+)")


@dataclass(eq=False)
class _Build:
    modules: set[str]
    """Those that it has yet to compile."""
    has_other_targets: bool
    """Such as a shared library, of which we cannot tell what it needs."""


# Two Lakes that compile one module spoil each other's files. A build can outlast its library, so this is global.
_builds: list[_Build] = []
_builds_changed = threading.Condition()


def _plan(stale: OutOfDate, sources: dict[str, Source]) -> _Build:
    if not stale.targets or not stale.targets <= sources.keys():
        return _Build(set(sources), has_other_targets=True)
    importers = defaultdict(list)
    for module, source in sources.items():
        for imported in source.imports:
            importers[imported].append(module)
    modules, todo = set(), list(stale.targets)
    while todo:
        if (module := todo.pop()) not in modules:
            modules.add(module)
            todo += importers[module]
    return _Build(modules, has_other_targets=False)


@contextmanager
def _turn(build: _Build, names: str) -> Iterator[bool]:
    """Yields True if the build may start now.

    Otherwise it waits for the other builds and yields False, since they may have changed what there is to do.
    """

    def is_free() -> bool:
        return not any(build.has_other_targets or build.modules & other.modules for other in _builds)

    with _builds_changed:
        if may_start := is_free():
            _builds.append(build)
        else:
            with doing(f"Waiting for Lake to build what {names} needs"):
                _builds_changed.wait_for(is_free)
    try:
        yield may_start
    finally:
        if may_start:
            with _builds_changed:
                _builds.remove(build)
                _builds_changed.notify_all()


class LibraryBuilder:
    """Has Lake build modules, and remembers which are up to date. It is replaced when a source file changes."""

    def __init__(self, root: Path, toolchain: Toolchain) -> None:
        self._root, self._toolchain = root, toolchain
        self._mathlib = Mathlib.of(root, toolchain)
        self._confirmed: set[str] = set()
        """The modules that Lake has found up to date."""
        self._plain: set[str] = set()
        """Those of them that are known to need no native code."""
        self._answers: dict[tuple[str, ...], NativeCode] = {}
        self._stale: set[tuple[str, ...]] = set()
        self._asking: defaultdict[tuple[str, ...], threading.Lock] = defaultdict(threading.Lock)
        self._building: defaultdict[tuple[str, ...], threading.Lock] = defaultdict(threading.Lock)

    def ensure(self, modules: tuple[str, ...], sources: dict[str, Source]) -> NativeCode:
        """Brings modules up to date, and returns their native code. `sources` has them and all that they import."""
        with self._asking[modules]:
            if known := self.known(modules):
                return known
            if modules not in self._stale and isinstance(found := self._inspect(modules), NativeCode):
                return self._remember(modules, sources, found)
            self._stale.add(modules)
        with step_aside.get()(), self._building[modules]:
            return self.known(modules) or self._remember(modules, sources, self._bring_up_to_date(modules, sources))

    def known(self, modules: tuple[str, ...]) -> NativeCode | None:
        """Returns the modules' native code, if Lake need not be asked about them again."""
        return NativeCode() if self._plain.issuperset(modules) else self._answers.get(modules)

    def _remember(self, modules: tuple[str, ...], sources: dict[str, Source], native: NativeCode) -> NativeCode:
        self._answers[modules] = native
        self._confirmed.update(sources)
        # Lake does not say which module needs which native code, so it is asked about each such list.
        if not native.dynlibs and not native.plugins:
            self._plain.update(sources)
        return native

    def _inspect(self, modules: tuple[str, ...]) -> NativeCode | OutOfDate:
        with doing(f"Checking that {', '.join(modules)[:200]} is built"):
            return lake_setup.inspect(self._root, self._toolchain, modules)

    def forget(self, module: str) -> None:
        """Forgets that a module was up to date, as when its compiled file is missing."""
        self._confirmed.discard(module)
        self._plain.discard(module)

    def _bring_up_to_date(self, modules: tuple[str, ...], sources: dict[str, Source]) -> NativeCode:
        names = ", ".join(modules)[:200]
        while True:
            if isinstance(found := self._inspect(modules), NativeCode):
                return found
            if self._secure_mathlib(sources) or self._fetch_for(found, sources):
                continue
            build = _plan(found, sources)
            with _turn(build, names) as may_start:
                if may_start:
                    return self._compile(build, modules, names)

    def _secure_mathlib(self, sources: dict[str, Source]) -> bool:
        """Makes sure that building `sources` compiles none of Mathlib. Returns whether it downloaded the cache."""
        if self._mathlib is None:
            return False
        theirs = {module for module in sources.keys() - self._confirmed if root_of(module) == "Mathlib"}
        if not theirs:
            return False
        imported = {name for module in theirs for name in sources[module].imports}
        downloaded = self._mathlib.require(sorted(theirs - imported))
        self._confirmed.update(theirs)
        return downloaded

    def _fetch_for(self, stale: OutOfDate, sources: dict[str, Source]) -> bool:
        """Downloads Mathlib's cache if a stale module may be in it, and returns whether it tried.

        The cache also has Batteries, Aesop and the like. It is tried once, and what it lacks is compiled.
        """
        paths = [sources[module].path for module in stale.targets & sources.keys()]
        if self._mathlib is None or self._mathlib.was_tried or not any(map(self._mathlib.depends_on, paths)):
            return False
        self._mathlib.fetch()
        return True

    def _compile(self, build: _Build, modules: tuple[str, ...], names: str) -> NativeCode:
        with doing(f"Building {names} with Lake") as activity:

            def follow(line: str) -> None:
                show_count(activity, line)
                if built := _BUILT.search(line):
                    with _builds_changed:
                        build.modules.discard(built[1])
                        _builds_changed.notify_all()

            return lake_setup.build(self._root, self._toolchain, modules, on_line=follow)

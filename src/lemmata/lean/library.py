"""The library: the toolchain's modules, the project's own, and its dependencies'. It is trusted."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from lemmata.activity import doing
from lemmata.files import stamp
from lemmata.layout import LEAN_FOLDERS, PROOFS, path_of
from lemmata.lean.lakefile import CompileOptions, read_lakefile
from lemmata.lean.names import quoted, root_of
from lemmata.lean.toolchain import Toolchain
from lemmata.lean.verdict import reject

WORKSPACE_ROOTS = frozenset({*LEAN_FOLDERS, PROOFS})
_CONFIGURATION = ("lean-toolchain", "lakefile.toml", "lakefile.lean", "lake-manifest.json")


@dataclass(frozen=True)
class Slice:
    """The part of the library that some imports bring in."""

    imports: tuple[str, ...]
    """Those that add something to the ones before them, in order."""
    fingerprint: str
    """A hash of every source file in it that is not the toolchain's."""
    roots: tuple[Path, ...] = ()
    """For each top-level name, such as `Mathlib`, its compiled folder."""
    dynlibs: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Source:
    sha256: str
    imports: list[str]


class Library:
    """A snapshot: once `has_changed`, it is to be replaced."""

    def __init__(self, root: Path, toolchain: Toolchain, read_imports: Callable[[bytes], list[str]]):
        self._root, self._toolchain, self._read_imports = root, toolchain, read_imports
        lakefile = read_lakefile(root, toolchain)
        self.options = {folder: CompileOptions.of(lakefile, folder) for folder in LEAN_FOLDERS}
        with doing("Loading the Lake project"):
            variables = dict(line.partition("=")[::2] for line in toolchain.lake(root, "env").splitlines())

        def folders(variable: str) -> list[Path]:
            paths = [(root / entry).resolve() for entry in variables[variable].split(os.pathsep)]
            return [path for path in paths if path not in (toolchain.library, toolchain.prefix / "src/lean/lake")]

        self.build_folders, self._source_folders = folders("LEAN_PATH"), folders("LEAN_SRC_PATH")
        # The sandbox can only be given folders that exist.
        for folder in self.build_folders:
            folder.mkdir(parents=True, exist_ok=True)
        self._stamps: dict[str, object] = {}
        self._watch(root / name for name in _CONFIGURATION)
        self._unchanged_until = 0.0
        self._sources: dict[str, _Source] = {}
        self._slices: dict[tuple[str, ...], Slice] = {}
        self._lock = threading.Lock()

    def has_changed(self) -> bool:
        if (started := time.monotonic()) < self._unchanged_until:
            return False
        if any(stamp(path) != known for path, known in list(self._stamps.items())):
            return True
        # Looking at all of Mathlib takes a while, so this gets a twentieth of the time at most.
        self._unchanged_until = started + 20 * (time.monotonic() - started)
        return False

    def slice(self, imports: Iterable[str]) -> Slice:
        """Has Lake build what is missing. Rejects an import that the library does not have."""
        wanted = tuple(dict.fromkeys(["Init", *imports]))
        if wanted not in self._slices:
            with self._lock:
                self._read_sources(wanted)
                closure: set[str] = set()
                needed = tuple(module for module in wanted if self._extend(closure, module))
                if needed not in self._slices:
                    self._slices[needed] = self._build(needed, closure)
                self._slices[wanted] = self._slices[needed]
        return self._slices[wanted]

    def _watch(self, paths: Iterable[Path]) -> None:
        self._stamps |= {path: stamp(path) for path in map(str, paths) if path not in self._stamps}

    def _source_of(self, module: str) -> Path | None:
        return next((p for folder in self._source_folders if os.path.isfile(p := folder / path_of(module))), None)

    def _read_sources(self, imports: tuple[str, ...]) -> None:
        """Reads headers before Lake is run, because Lake would build an agent's file unsandboxed."""
        found: dict[str, _Source] = {}
        todo = list(imports)
        while todo:
            module = todo.pop()
            if module in self._sources or module in found or not (path := self._source_of(module)):
                continue
            self._watch([path])
            content = path.read_bytes()
            direct = self._read_imports(content)
            if any(root_of(imported) in WORKSPACE_ROOTS for imported in direct):
                raise reject("library_uses_workspace", module)
            found[module] = _Source(hashlib.sha256(content).hexdigest(), direct)
            todo += direct
        self._sources |= found

    def _extend(self, closure: set[str], module: str) -> bool:
        """Adds what `module` imports. The toolchain's modules count as importing nothing."""
        size = len(closure)
        todo = [module]
        while todo:
            if (module := todo.pop()) not in closure:
                closure.add(module)
                todo += self._sources[module].imports if module in self._sources else []
        return len(closure) > size

    def _build(self, imports: tuple[str, ...], closure: set[str]) -> Slice:
        ours = [module for module in imports if module in self._sources]
        for module in imports:
            if module not in ours and not os.path.isfile(_olean(self._toolchain.library, module)):
                raise reject("unknown_import", module)
        sources = sorted((module, self._sources[module].sha256) for module in closure & self._sources.keys())
        fingerprint = hashlib.sha256(json.dumps(sources).encode()).hexdigest()
        if not ours:
            return Slice(imports, fingerprint)
        flags = {"importAll": False, "isExported": True, "isMeta": False}
        header = {"isModule": False, "imports": [{"module": quoted(module), **flags} for module in ours]}
        with doing(f"Building {', '.join(ours)} with Lake"):
            setup = json.loads(self._toolchain.lake(self._root, "setup-file", "_.lean", "-", stdin=json.dumps(header)))
        for module in ours:
            self._watch([_olean(self._folder_with(module), module)])
        one_of_each_root = {root_of(module): module for module, _ in sources}
        roots = tuple(self._folder_with(module) / root for root, module in one_of_each_root.items())
        return Slice(imports, fingerprint, roots, tuple(setup["dynlibs"]), tuple(map(json.dumps, setup["plugins"])))

    def _folder_with(self, module: str) -> Path:
        for folder in self.build_folders:
            if _olean(folder, module).exists():
                return folder
        raise reject("unknown_import", module)  # its source is in no library of the lakefile


def _olean(folder: Path, module: str) -> Path:
    return (folder / path_of(module)).with_suffix(".olean")

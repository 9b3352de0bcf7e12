"""The library: the toolchain's modules, the project's own, and its dependencies'. It is trusted."""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from lemmata.activity import doing
from lemmata.files import stamp
from lemmata.layout import LEAN_FOLDERS, path_of
from lemmata.lean import near_modules
from lemmata.lean.confirmations import Confirmations
from lemmata.lean.lake_setup import NativeCode
from lemmata.lean.lakefile import CompileOptions, packages, read_lakefile
from lemmata.lean.library_builder import LibraryBuilder
from lemmata.lean.library_sources import ReadImports, Source, Sources
from lemmata.lean.library_watch import Watch
from lemmata.lean.names import root_of
from lemmata.lean.toolchain import Toolchain
from lemmata.lean.verdict import Rejection, reject

CONFIGURATION = ("lean-toolchain", "lakefile.toml", "lakefile.lean", "lake-manifest.json")
Ahead = Callable[[object], AbstractContextManager[Callable[[], None] | None]]
"""Starts work on compiled files in a given state, while Lake checks them. It yields a call that says they passed."""


@dataclass(frozen=True)
class Slice:
    """The part of the library that some imports bring in."""

    imports: tuple[str, ...]
    """Those that add something to the ones before them, in order."""
    fingerprint: str
    """A hash of every source file in it that is not the toolchain's."""
    has_sources: bool
    roots: tuple[Path, ...] = ()
    """For each top-level name, such as `Mathlib`, its compiled folder."""
    dynlibs: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()


def _olean(folder: Path, module: str) -> str:
    return os.path.join(folder, path_of(module).removesuffix("lean") + "olean")


class Library:
    """The library at one moment. It is to be replaced once its `watch` sees a change."""

    def __init__(self, root: Path, toolchain: Toolchain, state: Path, read_imports: ReadImports) -> None:
        self._root, self._toolchain, self.watch = root, toolchain, Watch(root)
        lakefile = read_lakefile(root, toolchain)
        self.options = {folder: CompileOptions.of(lakefile, folder) for folder in LEAN_FOLDERS}
        own = (
            CompileOptions.of(lakefile, lib.get("name"))
            for lib in lakefile.get("lean_lib", [])
            if lib.get("name") not in LEAN_FOLDERS
        )
        self.own_options = [options for options in own if options != CompileOptions.of(lakefile, "")]
        """Of the project's other libraries, where they differ from the package's."""
        with doing("Loading the Lake project"):
            variables = dict(line.partition("=")[::2] for line in toolchain.lake(root, "env").splitlines())

        def folders(variable: str) -> list[Path]:
            paths = [(root / entry).resolve() for entry in variables[variable].split(os.pathsep)]
            return [path for path in paths if path not in (toolchain.library, toolchain.prefix / "src/lean/lake")]

        self.build_folders = folders("LEAN_PATH")
        # The sandbox can only be given folders that exist.
        for folder in self.build_folders:
            folder.mkdir(parents=True, exist_ok=True)
        self.sources = Sources(folders("LEAN_SRC_PATH"), state / "library.memo", read_imports, self.watch)
        for name in CONFIGURATION:
            self.watch.add(str(root / name), stamp(root / name))
        self._slices: dict[tuple[str, ...], Slice] = {}
        self._reading, self._builder = threading.Lock(), LibraryBuilder(root, toolchain)
        self._confirmations = Confirmations(state / "library.confirmed", str(toolchain))

    def search_path(self) -> list[Path]:
        """Returns the folders in which Lean looks for modules.

        Lake has the toolchain last. Here it is first unless it is shadowed, so that Lean finds its modules sooner.
        """
        core = self._toolchain.library
        names = {name.partition(".")[0] for name in os.listdir(core)}
        is_shadowed = any(
            entry.name.partition(".")[0] in names for folder in self.build_folders for entry in folder.glob("*")
        )
        return [*self.build_folders, core] if is_shadowed else [core, *self.build_folders]

    def outline(self, imports: Iterable[str]) -> tuple[Slice, dict[str, Source]]:
        """Returns a slice with only its imports and fingerprint, and its source files. Nothing is built."""
        wanted = dict.fromkeys(["Init", *imports])
        with self._reading:
            self.sources.read(wanted)
        closure: set[str] = set()
        needed = tuple(module for module in wanted if self.sources.extend(closure, module))
        sources = {module: self.sources.known[module] for module in sorted(closure & self.sources.known.keys())}
        hashes = json.dumps([(module, source.sha256) for module, source in sources.items()])
        return Slice(needed, hashlib.sha256(hashes.encode()).hexdigest(), bool(sources)), sources

    def slice(self, imports: Iterable[str], ahead: Ahead | None = None) -> Slice:
        """Returns the slice for these imports, and has Lake build what is missing. Rejects an unknown import."""
        wanted = tuple(imports)
        if wanted not in self._slices:
            part, sources = self.outline(wanted)
            if part.imports not in self._slices:
                self._slices[part.imports] = self._build(part, sources, ahead)
            self._slices[wanted] = self._slices[part.imports]
        return self._slices[wanted]

    def _build(self, part: Slice, sources: dict[str, Source], ahead: Ahead | None) -> Slice:
        for module in part.imports:
            if module not in sources and not os.path.isfile(_olean(self._toolchain.library, module)):
                advice = near_modules.advice(module, self.sources.folders, str(self._toolchain.library))
                raise reject("unknown_import", module, advice)
        if not (ours := tuple(module for module in part.imports if module in sources)):
            return part
        native = NativeCode() if self._confirmations.cover(sources) else self._ask_lake(ours, sources, ahead)
        for module in ours:
            olean = _olean(self._folder_with(module), module)
            self.watch.add(olean, stamp(olean))
        one_of_each_root = {root_of(module): module for module in sources}
        roots = tuple(self._folder_with(module) / root for root, module in one_of_each_root.items())
        return replace(part, roots=roots, dynlibs=tuple(native.dynlibs), plugins=tuple(map(json.dumps, native.plugins)))

    def _ask_lake(self, modules: tuple[str, ...], sources: dict[str, Source], ahead: Ahead | None) -> NativeCode:
        for module in modules:
            if not any(os.path.isfile(_olean(folder, module)) for folder in self.build_folders):
                self._builder.forget(module)
        has_asked = self._builder.known(modules) is None
        before = self._compiled_state(sources) if ahead and has_asked else None
        with ahead(before) if ahead and before else nullcontext() as confirm:
            native = self._builder.ensure(modules, sources)
            if confirm and native == NativeCode() and self._compiled_state(sources) == before:
                confirm()
        is_worth_recording = has_asked and native == NativeCode() and self._is_pinned(sources)
        # An edit while Lake was at work would leave it unknown which text was compiled.
        if is_worth_recording and not self.watch.has_changed(thorough=True):
            self._confirmations.add(sources, self._grounds(sources))
        return native

    def _compiled_state(self, modules: Iterable[str]) -> object:
        """Returns a value that changes when any of these modules is compiled again, or None if one is not compiled."""
        with suppress(Rejection):
            return tuple(stamp(_olean(self._folder_with(module), module)) for module in modules)
        return None

    def _is_pinned(self, sources: dict[str, Source]) -> bool:
        """Returns whether all come from git. Other modules may depend on edited files that only Lake knows of."""
        pinned = tuple(f"{package.folder}/" for package in packages(self._root).values() if package.revision)
        return all(source.path.startswith(pinned) for source in sources.values())

    def _grounds(self, sources: dict[str, Source]) -> set[str]:
        """Returns the files that Lake's answer rests on besides the sources, and the folders of the compiled ones."""
        projects = [self._root, *(package.folder for package in packages(self._root).values())]
        oleans = [_olean(self._folder_with(module), module) for module in sources]
        configuration = (str(project / name) for project in projects for name in CONFIGURATION)
        return {*configuration, *oleans, *map(os.path.dirname, oleans)}

    def _folder_with(self, module: str) -> Path:
        for folder in self.build_folders:
            if os.path.isfile(_olean(folder, module)):
                return folder
        raise reject("unknown_import", module, "Its file is in none of the lakefile's libraries. Add it to one.")

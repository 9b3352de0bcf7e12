"""Finds the modules of the library that are compiled. It never calls Lake."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lemmata.files import stamp
from lemmata.layout import path_of
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.machinery import Machinery
from lemmata.lean.names import joined, root_of

_TOOLCHAIN_ROOTS = ("Init", "Std", "Lean")


@dataclass(frozen=True)
class BuiltModule:
    olean: str
    size: int
    stamp: str
    """Changes whenever it is compiled again."""


def _built(olean: str) -> BuiltModule:
    public, private = stamp(olean), stamp(f"{olean}.private")
    return BuiltModule(olean, public[-1] if public else 0, f"{public} {private}")


class _BuildFolder:
    """The compiled modules in one build folder.

    Lean and Lake replace a compiled file and never write into one, so only folders need watching.
    """

    def __init__(self, folder: Path, source_folders: list[str]) -> None:
        self._folder, self._source_folders = folder, source_folders
        self._stamps: dict[str, object] = {}
        self.modules: dict[str, BuiltModule] = {}

    def refresh(self) -> None:
        if self._stamps and all(stamp(path) == known for path, known in self._stamps.items()):
            return
        self._stamps = {}
        found = self._walk(str(self._folder), [])
        self.modules = {module: _built(olean) for module, olean in found if self._has_source(module)}

    def _watch(self, folder: str) -> None:
        if folder not in self._stamps:
            self._stamps[folder] = stamp(folder)

    def _walk(self, folder: str, parts: list[str]) -> Iterator[tuple[str, str]]:
        self._watch(folder)
        try:
            entries = list(os.scandir(folder))
        except OSError:
            return
        for entry in entries:
            if not parts and root_of(entry.name) in WORKSPACE_ROOTS:
                continue
            if entry.name.endswith(".olean"):
                if module := joined([*parts, entry.name.removesuffix(".olean")]):
                    yield module, entry.path
            elif entry.is_dir(follow_symlinks=False):
                yield from self._walk(entry.path, [*parts, entry.name])

    def _has_source(self, module: str) -> bool:
        """Returns whether the module has a source file. Lake leaves the compiled files of a deleted one."""
        for folder in self._source_folders:
            if os.path.isfile(source := os.path.join(folder, path_of(module))):
                self._watch(os.path.dirname(source))
                return True
        return False


def _of_toolchain(folder: Path) -> dict[str, BuiltModule]:
    found = {}
    for root in _TOOLCHAIN_ROOTS:
        found[root] = _built(f"{folder / root}.olean")
        for parent, _, files in os.walk(folder / root):
            prefix = os.path.relpath(parent, folder).replace(os.sep, ".")
            for file in files:
                if file.endswith(".olean"):
                    found[f"{prefix}.{file.removesuffix('.olean')}"] = _built(os.path.join(parent, file))
    return found


class BuiltModules:
    """The compiled modules of the toolchain and of all build folders. Use it from one thread at a time."""

    def __init__(self, machinery: Machinery) -> None:
        library = machinery.library
        self._toolchain = _of_toolchain(machinery.runtime.toolchain.library)
        # Where two folders have a module, the first counts.
        self._folders = [_BuildFolder(folder, library.sources.folders) for folder in reversed(library.build_folders)]
        self._parts: list[dict[str, BuiltModule]] = []
        self._all = self._toolchain

    def current(self) -> dict[str, BuiltModule]:
        """Returns the compiled modules by name, as the same object for as long as nothing changes."""
        for folder in self._folders:
            folder.refresh()
        if (parts := [folder.modules for folder in self._folders]) != self._parts:
            self._parts = parts
            self._all = self._toolchain | {module: built for part in parts for module, built in part.items()}
        return self._all

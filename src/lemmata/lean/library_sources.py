"""The library's source files: their hashes and imports, remembered between runs."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from lemmata.files import stamp, write_atomically
from lemmata.layout import LEAN_FOLDERS, PROOFS, path_of
from lemmata.lean.imports import Import
from lemmata.lean.library_watch import Watch
from lemmata.lean.names import root_of
from lemmata.lean.verdict import reject

WORKSPACE_ROOTS = frozenset({*LEAN_FOLDERS, PROOFS})
ReadImports = Callable[[Sequence[bytes]], list[list[Import]]]
_FILES_AT_ONCE = 100


class Source(msgspec.Struct, frozen=True, array_like=True):
    path: str
    stamp: tuple[int, int, int] | None
    sha256: str
    imports: list[str]
    public: list[str]
    """The imports that a `module` which imports this one gets too."""


class Sources:
    """The source files that have been read. The toolchain's modules have no entry, and count as importing nothing."""

    def __init__(self, folders: list[Path], memo: Path, read_imports: ReadImports, watch: Watch) -> None:
        self.folders, self._memo_file, self._read_imports = list(map(str, folders)), memo, read_imports
        self._watch = watch
        self.known: dict[str, Source] = {}
        self._memo: dict[str, Source] = {}
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self._memo = msgspec.msgpack.decode(memo.read_bytes(), type=dict[str, Source])

    def read(self, imports: Iterable[str]) -> None:
        """Reads the headers of these modules and of all that they import, and rejects one that imports the workspace.

        Call it before Lake is run, because Lake would build an agent's file unsandboxed.
        """
        found: dict[str, Source] = {}
        todo = [module for module in dict.fromkeys(imports) if module not in self.known]
        seen = set(todo)
        while todo:
            batch, todo = todo[-_FILES_AT_ONCE:], todo[:-_FILES_AT_ONCE]
            for module, source in self._sources_of(batch).items():
                if any(root_of(imported) in WORKSPACE_ROOTS for imported in source.imports):
                    raise reject("library_uses_workspace", module)
                found[module] = source
                todo += [name for name in source.imports if name not in seen and name not in self.known]
                seen.update(source.imports)
        for source in found.values():
            self._watch.add(source.path, source.stamp)
        self.known = self.known | found
        if any(self._memo.get(module) is not source for module, source in found.items()):
            self._memo |= found
            write_atomically(self._memo_file, msgspec.msgpack.encode(self._memo))

    def extend(self, closure: set[str], module: str) -> bool:
        """Adds `module` and what it imports to `closure`. Returns whether any was new."""
        size = len(closure)
        todo = [module]
        while todo:
            if (module := todo.pop()) not in closure:
                closure.add(module)
                todo += self.known[module].imports if module in self.known else []
        return len(closure) > size

    def _sources_of(self, modules: Iterable[str]) -> dict[str, Source]:
        """Returns those of the modules that have a source file."""
        sources, unread = {}, {}
        for module in modules:
            paths = (os.path.join(folder, path_of(module)) for folder in self.folders)
            if path := next(filter(os.path.isfile, paths), None):
                current, remembered = stamp(path), self._memo.get(module)
                if remembered and (remembered.path, remembered.stamp) == (path, current):
                    sources[module] = remembered
                else:
                    unread[module] = path, current
        contents = [Path(path).read_bytes() for path, _ in unread.values()]
        headers = self._read_imports(contents) if contents else []
        for module, content, lines in zip(unread, contents, headers, strict=True):
            public = [line.module for line in lines if line.is_exported and not line.is_meta]
            sha256 = hashlib.sha256(content).hexdigest()
            sources[module] = Source(*unread[module], sha256, [line.module for line in lines], public)
        return sources

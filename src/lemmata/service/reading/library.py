"""Keeps the index of the library in line with what is built, and answers from it."""

import sqlite3
import threading
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from lemmata import cancellation, wire
from lemmata.activity import doing
from lemmata.errors import LemmataError
from lemmata.layout import spellings
from lemmata.lean import declarations
from lemmata.lean.built_modules import BuiltModule, BuiltModules
from lemmata.lean.declarations import Listing, Printer
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.machinery import Machinery
from lemmata.lean.names import as_source, root_of
from lemmata.lean.scope import digest
from lemmata.service.core.project import Project
from lemmata.service.reading import library_ranking, terms
from lemmata.service.reading.library_ranking import cost, is_generated
from lemmata.store import library_index, name_index
from lemmata.store.library_index import Entry, IndexedModule, LibraryIndex, Row
from lemmata.wire.truncation import shorten

T = TypeVar("T")
_BATCH_BYTES = 16 * 2**20
_TYPE_LENGTH, _DOC_LENGTH = 1000, 300
"""In the results of a search. `lookup` gives more."""


class NotIndexed(Exception):
    """`Catalogue.update` has to run first."""


def import_line(module: str) -> str:
    """Returns the line that brings a module into a file. `Init` needs none."""
    return "" if root_of(module) == "Init" else f"import {as_source(module)}"


def _version(machinery: Machinery) -> str:
    """Returns a hash of all that decides what is stored for a module."""
    code = [Path(str(module.__file__)).read_bytes() for module in (library_index, library_ranking, name_index, terms)]
    return digest(machinery.runtime.key, unicodedata.unidata_version, code)


def _entries(module: str, listing: Listing) -> list[Entry]:
    return [
        Entry(cost(module, d), d.name, d.kind, d.doc, d.constants, is_generated(d), d.is_deprecated)
        for d in listing.declarations
    ]


def _batches(modules: Mapping[str, BuiltModule]) -> Iterator[list[str]]:
    batch, size = [], 0
    for name, module in modules.items():
        batch.append(name)
        size += module.size
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _importable(modules: Mapping[str, IndexedModule]) -> dict[str, Sequence[str]]:
    """Returns the modules that do not rest on the workspace, each with its imports."""
    importers = defaultdict(list)
    for module in modules.values():
        for imported in module.imports:
            importers[imported].append(module.name)
    found = {name: module.imports for name, module in modules.items()}
    todo = [name for name in importers if root_of(name) in WORKSPACE_ROOTS]
    while todo:
        todo += [name for name in importers[todo.pop()] if found.pop(name, None) is not None]
    return found


@dataclass(frozen=True)
class Snapshot:
    """The index, as of the moment at which these modules were built."""

    taken_at: float
    built: dict[str, BuiltModule]
    index: LibraryIndex
    importable: Mapping[str, Sequence[str]]
    printer: Printer

    def _rows(self, ids: Sequence[int]) -> list[Row]:
        return [row for row in self.index.rows(ids) if row.module in self.importable]

    def _described(self, rows: Sequence[Row]) -> list[wire.Declaration]:
        """Returns the rows as declarations. Lean prints the types that have not been asked for before."""
        unprinted = {(row.module, row.name): row.id for row in rows if row.type is None}
        printed = {unprinted[key]: shown for key, shown in self.printer.print(unprinted).items()}
        if printed:
            self.index.remember((id, shown.type, shown.doc) for id, shown in printed.items())
        described = []
        for row in rows:
            shown = printed.get(row.id) or declarations.Shown(row.type or "", row.doc)
            described.append(
                wire.Declaration(
                    name=row.name,
                    type=shown.type,
                    module=row.module,
                    doc=shown.doc,
                    kind=row.kind,
                    import_line=import_line(row.module),
                    deprecated=bool(row.is_deprecated),
                )
            )
        return described

    def search(
        self, text: str, constants: Sequence[str], limit: int, offset: int
    ) -> tuple[list[wire.Declaration], bool]:
        """Returns a page of declarations, each with the start of its docstring, and whether there is another page."""
        ids = library_ranking.best(self.index, text, [name.strip() for name in constants], offset + limit + 1)
        found = self._described(self._rows(ids[offset : offset + limit]))
        return list(map(_abridged, found)), len(ids) > offset + limit

    def lookup(self, name: str) -> wire.Declaration | None:
        ids = [id for each in spellings(name) for id in self.index.named(each)]
        return next(iter(self._described(self._rows(ids)[:1])), None)

    def names_near(self, name: str) -> list[str]:
        return [row.name for row in self._rows(library_ranking.near(self.index, name)) if not row.is_deprecated]


class Catalogue:
    """Keeps the library's index up to date. It is safe to use from many threads, with one `update` at a time."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._lock = threading.Lock()
        self._machinery: Machinery | None = None
        self._built: BuiltModules | None = None
        self._index: LibraryIndex | None = None
        self._snapshot: Snapshot | None = None

    @contextmanager
    def _opened(self) -> Iterator[tuple[Machinery, dict[str, BuiltModule], LibraryIndex]]:
        with self._project.lean.checker() as checker:
            machinery, path = checker.machinery, self._project.workspace.library_index
            machinery.runtime.require("lookup")
            try:
                with self._lock:
                    if machinery is not self._machinery or not (self._built and self._index and path.exists()):
                        self._built, self._snapshot = BuiltModules(machinery), None
                        self._index = LibraryIndex(path, _version(machinery), library_ranking.split)
                        self._machinery = machinery
                    built, index = self._built.current(), self._index
                yield machinery, built, index
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise LemmataError(f"The index of the library cannot be used: {error}.") from None
                with self._lock:
                    if self._index:
                        self._index.discard()
                    self._index = None
                raise NotIndexed from None

    def ask(self, query: Callable[[Snapshot], T], asked_at: float) -> T:
        """Runs a query on the index.

        Raises `NotIndexed` unless the index has all that was built at `asked_at`, by `time.monotonic`.
        """
        with self._opened() as (_, built, index):
            snapshot = self._snapshot
            if snapshot is None or snapshot.index is not index:
                raise NotIndexed
            # While Lake is at work, the index may never catch up with the present.
            if snapshot.built is not built and snapshot.taken_at < asked_at:
                raise NotIndexed
            return query(snapshot)

    def update(self) -> None:
        """Indexes the modules that are new or compiled again. What it has done is kept if it is interrupted."""
        started = time.monotonic()
        with suppress(NotIndexed), self._opened() as (machinery, built, index):
            known = index.modules()
            index.remove(name for name in known if name not in built or built[name].stamp != known[name].stamp)
            if missing := sorted(built.keys() - index.modules().keys()):
                self._add(machinery, index, {name: built[name] for name in missing})
            modules = index.modules()
            importable = _importable(modules)
            printer = Printer(machinery.pool, importable, digest(sorted(modules.values())))
            if self._snapshot:
                self._snapshot.printer.retire()
            self._snapshot = Snapshot(started, built, index, importable, printer)
            printer.prepare()

    @staticmethod
    def _add(machinery: Machinery, index: LibraryIndex, modules: dict[str, BuiltModule]) -> None:
        with doing("Indexing the library", len(modules)) as progress:
            for batch in _batches(modules):
                cancellation.check()
                listings = declarations.read(machinery, [modules[name].olean for name in batch])
                index.add(
                    [
                        (IndexedModule(name, modules[name].stamp, listing.imports), _entries(name, listing))
                        if listing
                        else (IndexedModule(name, "", []), [])  # with no stamp, the next update lists it again
                        for name, listing in zip(batch, listings, strict=True)
                    ]
                )
                progress.done += len(batch)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _abridged(found: wire.Declaration) -> wire.Declaration:
    summary = " ".join(found.doc.partition("\n\n")[0].split())
    return replace(found, type=shorten(found.type, _TYPE_LENGTH), doc=_cut(summary, _DOC_LENGTH))

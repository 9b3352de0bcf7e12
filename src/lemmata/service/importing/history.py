"""What earlier imports of the same files have registered, and which of that the present source still accounts for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count
from pathlib import PurePosixPath

from lemmata import wire
from lemmata.service.core import origins
from lemmata.service.core.lockfile import Origin
from lemmata.service.importing.outlines import Reader
from lemmata.service.importing.source import Source
from lemmata.store.tables import Module


def live_files(imported: Iterable[Module]) -> set[str]:
    """Returns the source files that these modules came from, except those of old versions and retired ones."""
    latest = (origins.read(row.origin) for row in imported if not row.replaced_by)
    return {origin.file for origin in latest if origin and not origin.retired}


def project_name(
    given: str, earlier: Iterable[Origin], declared: Collection[str], read: Collection[str], present: Collection[str]
) -> str:
    """Returns the name that a project's origins have: the `given` one, with a number if another project has that.

    An earlier project is this one if it had a name that is `declared` in the files that were `read`, or a file that
    is `present` and was not read, or if all its files are present.
    """
    projects = defaultdict[str, list[Origin]](list)
    for origin in earlier:
        projects[origin.project].append(origin)
    numbered = (f"{given}{number}/" if given.endswith("/") else f"{given}/{number}" for number in count(2))
    name, likeness = given, {}
    while own := projects.get(name):
        files = {origin.file for origin in own if not origin.retired}
        likeness[name] = (
            sum(each in declared for origin in own for each in origin.declarations),
            sum(file in present and file not in read for file in files),
            all(file in present for file in files),
        )
        name = next(numbered)
    return max((each for each in likeness if any(likeness[each])), key=likeness.__getitem__, default=name)


class History:
    """The modules that came from the files which this import reads, or from files that have been deleted."""

    def __init__(
        self, imported: Sequence[Module], request: wire.ImportRequest, reader: Reader, sources: Sequence[Source]
    ) -> None:
        self._request = request
        self._sources = {source.path: source for source in sources}
        self.finished = {reader.sent[module].file.path: module for module in reader.finished}
        """The modules of the files that are finished, by path."""
        present = {*(request.unread or ()), *(file.path for file in request.files)}
        self._present = None if request.unread is None else present
        every = [(row, origin) for row in imported if (origin := origins.read(row.origin))]
        declared = set[str]().union(*(source.names for source in sources))
        self.project = project_name(reader.project, (origin for _, origin in every), declared, self._sources, present)
        self._moved = {
            (origin.project, origin.file): source.path for _, origin in every for source in self._namesakes(origin)
        }
        self.rows = {row.module: row for row, origin in every if self._is_ours(origin)}
        """Old versions too."""
        self.is_namesake = bool(request.whole) and not self.rows and self.project != reader.project
        """Whether this is the first import of a folder whose name another project has."""
        self.origins = {row.module: origin for row, origin in every if row.module in self.rows}
        """As they were before this import."""
        self.unclaimed = {module: row for module, row in self.rows.items() if not row.replaced_by}
        """The latest versions that the source has not accounted for so far."""
        self._definitions = defaultdict[str, list[Module]](list)
        for module, row in self.unclaimed.items():
            if row.kind == "definition":
                origin = self.origins[module]
                for term in (*origin.declarations, *origin.keys):
                    self._definitions[term].append(row)

    def _namesakes(self, origin: Origin) -> Iterator[Source]:
        """Yields the sources that are the origin's file under another folder, as a file with no lakefile may be."""
        if origin.project != self.project and (origin.project.endswith("/") or self.project.endswith("/")):
            for source in self._sources.values():
                has_its_name = PurePosixPath(source.path).name == PurePosixPath(origin.file).name
                if has_its_name and not source.names.isdisjoint(origin.declarations):
                    yield source

    def _is_deleted(self, origin: Origin) -> bool:
        return origin.project == self.project and self._present is not None and origin.file not in self._present

    def _is_ours(self, origin: Origin) -> bool:
        is_read = origin.project == self.project and (origin.file in self._sources or origin.file in self.finished)
        return is_read or self._is_deleted(origin) or (origin.project, origin.file) in self._moved

    def file_of(self, module: str) -> str:
        """Returns the present path of the file that a module came from."""
        origin = self.origins[module]
        return self._moved.get((origin.project, origin.file), origin.file)

    def is_foreign(self, row: Module) -> bool:
        """Returns whether it came from a file that is still there, and that this import does not read."""
        return bool(row.origin) and row.module not in self.rows

    def may_retire(self, module: str) -> bool:
        """Returns whether this import would have met it: its file was read whole, or was in a folder that was given."""
        origin = self.origins[module]
        if source := self._sources.get(self.file_of(module)):
            return not any(piece.command.error and not piece.declared for piece in source.pieces)
        return not self._is_deleted(origin) or origin.file.startswith(tuple(self._request.whole))

    def definition_files(self, source: Source, names: Sequence[str], keys: Sequence[str]) -> list[Module]:
        """Returns the unclaimed definition files that held one of these commands, those of this source first."""

        def is_of_source(row: Module) -> bool:
            return self.file_of(row.module) == source.path or self._is_deleted(self.origins[row.module])

        found = [row for term in (*names, *keys) for row in self._definitions.get(term, ()) if is_of_source(row)]
        # A file that has yet to be carried may well declare the same names, as tests and private definitions do.
        found += [
            row
            for name in names
            for row in self._definitions.get(name, ())
            if (own := self._sources.get(self.file_of(row.module)))
            and own.names.isdisjoint(self.origins[row.module].declarations)
        ]
        return [row for row in found if row.module in self.unclaimed]

    def claim(self, row: Module) -> None:
        self.unclaimed.pop(row.module, None)

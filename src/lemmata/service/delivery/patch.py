"""`patch`: puts the proofs into the source that their theorems were imported from, and builds the result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from lemmata import cancellation, wire
from lemmata.activity import doing
from lemmata.errors import BadInput, Refused
from lemmata.layout import module_at
from lemmata.lean.checker import Checker
from lemmata.lean.headers import with_imports
from lemmata.lean.verdict import Rejection
from lemmata.service.core import origins
from lemmata.service.core.project import Project
from lemmata.service.delivery.archive import Archive, Theorem
from lemmata.service.delivery.filling import Unfit
from lemmata.service.delivery.revision import Gap, Revision, Way, is_authors_sketch
from lemmata.service.importing.history import History
from lemmata.service.importing.outlines import Reader, reading
from lemmata.service.importing.source import Source
from lemmata.service.importing.writer import Edit
from lemmata.store.tables import Submission

_MESSAGE_LENGTH = 2000
_STYLES = ((False, False), (True, False), (True, True))
"""As `Way` has them, the least intrusive first."""


@dataclass
class _Build:
    texts: dict[str, str] = field(default_factory=dict)
    """The new text of each module that changes."""
    errors: dict[Gap, str] = field(default_factory=dict)
    """The first in each proof that has one."""
    elsewhere: str = ""
    """The first fault that lies in no proof."""


def _apply(source: Source, edits: Sequence[tuple[Edit, Gap]]) -> tuple[bytes, list[tuple[int, int, Gap]]]:
    """Returns a file with some edits, and the span that each edit has in it."""
    data, position, spans = bytearray(), 0, []
    for (start, stop, text), gap in sorted(edits, key=lambda entry: entry[0][:2]):
        data += source.data[position:start]
        spans.append((len(data), len(data) + len(text.encode()), gap))
        data += text.encode()
        position = stop
    return bytes(data) + source.data[position:], spans


class _Patcher:
    def __init__(self, project: Project, checker: Checker, reader: Reader, request: wire.ImportRequest) -> None:
        self._checker, self._reader = checker, reader
        self._sources = {source.module: source for source in reader.read(open_only=True)}
        self._archive = Archive(project, checker, reader.outliner)
        imported = [(row, origin) for row in self._archive.rows.values() if (origin := origins.read(row.origin))]
        history = History([row for row, _ in imported], request, reader, list(self._sources.values()))
        files = {origin.file for _, origin in imported}
        if unread := next((item for item in reader.lost if item.file in files), None):
            raise Refused(f"{unread.file} cannot be read. {unread.message}")
        if not history.rows:
            raise BadInput("Nothing in this workspace was imported from that folder. Run `lemmata import` on it first.")
        modules = {sent.file.path: module for module, sent in reader.sent.items()}
        homes = {}
        for row, origin in imported:
            is_ours = row.module in history.rows or origin.project == history.project
            if is_ours and not (origin.retired or origin.hole_of):
                file = history.file_of(row.module) if row.module in history.rows else origin.file
                homes[row.module] = modules.get(file) or module_at(file)
        self._empty = Revision(self._archive, reader.sent, list(self._sources.values()), homes)
        statements = {
            (homes[module], history.origins[module].declarations[0]): row
            for module, row in history.unclaimed.items()
            if module in homes and row.kind == "problem"
        }
        gaps = [
            Gap(Theorem(piece, constant), statements[source.module, constant.name])
            for source in self._sources.values()
            if source.path.startswith(tuple(request.whole))
            for piece in source.pieces
            for constant in piece.written
            if (piece.holds_sorry or constant.is_axiom) and (source.module, constant.name) in statements
        ]
        self._ways = {gap: ways for gap in gaps if (ways := list(self._ways_for(gap)))}
        """For each gap that may yet be filled, the ways that have not failed, best first."""
        self._causes: dict[Gap, Unfit] = {}
        self._refused: list[Gap] = []

    def _ways_for(self, gap: Gap) -> Iterator[Way]:
        archive = self._archive

        def has_proved_hole(sketch: Submission) -> bool:
            children = map(archive.rows.__getitem__, sketch.details["child_modules"])
            holes = (row for row in children if (origin := origins.read(row.origin)) and origin.hole_of)
            return any(map(archive.complete, holes))

        own = (sketch for sketch in archive.sketches(gap.row) if is_authors_sketch(gap, sketch))
        partly_proved = [sketch for sketch in own if sketch.status != "ACCEPTED" and has_proved_hole(sketch)]
        for submission in (*archive.complete(gap.row), *partly_proved):
            yield from (Way(submission, *style) for style in _STYLES)

    def _fail(self, gap: Gap, cause: Unfit) -> None:
        """Gives up a gap's present way. The first cause is kept, unless it only says that an import was missing."""
        way = self._ways[gap].pop(0)
        has_gained_imports = way.adds_library and not way.as_lemma
        if gap not in self._causes or (has_gained_imports and self._causes[gap].reason == "build_error"):
            self._causes[gap] = cause
        if not self._ways[gap]:
            del self._ways[gap]
            self._refused.append(gap)

    def _revise(self, gaps: Sequence[Gap]) -> Revision:
        revision = self._empty
        for gap in gaps:
            while gap in self._ways and gap not in revision.edits:
                cancellation.check()
                try:
                    revision = revision.add(gap, self._ways[gap][0])
                except Unfit as unfit:
                    self._fail(gap, unfit)
                except Rejection as rejection:
                    self._fail(gap, Unfit(rejection.reason, rejection.text))
        return revision

    def _build(self, revision: Revision) -> _Build:
        """Elaborates the files that change, and all that import them."""
        build, edits, spans = _Build(), defaultdict[str, list[tuple[Edit, Gap]]](list), {}
        for gap, own in revision.edits.items():
            edits[gap.source.module] += [(edit, gap) for edit in own]
        for module, own_edits in edits.items():
            data, places = _apply(self._sources[module], own_edits)
            text = with_imports(self._checker.machinery.pool, data.decode(), revision.imports.get(module, ()))
            shift = len(text.encode()) - len(data)
            build.texts[module], spans[module] = text, [(a + shift, b + shift, gap) for a, b, gap in places]
        files = [
            replace(sent.file, content=build.texts.get(module, sent.text)) for module, sent in self._reader.sent.items()
        ]
        ordered = self._reader.in_order(files)
        wanted = set(self._sources)
        for module in reversed(ordered):
            if module in wanted:
                wanted.update(m for m in ordered[module].header.imports if self._reader.finished.get(m) is False)
        with doing("Building the patched files", len(wanted)) as activity:
            for module in filter(wanted.__contains__, ordered):
                cancellation.check()
                try:
                    self._compare(self._reader.build(ordered[module]), spans.get(module, []), build)
                except Rejection as rejection:
                    build.elsewhere = build.elsewhere or f"{ordered[module].file.path}: {rejection.text}"
                    break
                activity.done += 1
        return build

    def _compare(self, new: Source, spans: Sequence[tuple[int, int, Gap]], build: _Build) -> None:
        """Notes the errors and assumptions that a file has gained, and the declarations whose meaning has changed."""
        if not (old := self._sources.get(new.module)):
            return
        known = {piece.command.words for piece in old.pieces if piece.command.error}
        assumed = {constant.id for piece in old.pieces if piece.is_assumed for constant in piece.command.constants}
        faults = []
        for piece in new.pieces:
            command, error = piece.command, piece.command.error
            if not error and piece.is_assumed and assumed.isdisjoint(constant.id for constant in command.constants):
                error = f"{command.line}: It adds an axiom or a `sorry`."
            if not error or command.words in known:
                continue
            blamed = [gap for start, stop, gap in spans if start < command.stop and command.start < stop]
            for gap in blamed:
                build.errors.setdefault(gap, error)
            if not blamed:
                faults.append(f"It breaks {new.path}:{error}")
        hashes = new.fingerprints.hashes
        for constant in (constant for piece in old.pieces for constant in piece.written):
            if hashes.get(constant.id) != old.fingerprints.hashes.get(constant.id):
                faults.append(f"With it, `{constant.name}` in {new.path} would mean something else.")
        build.elsewhere = build.elsewhere or next(iter(faults), "")

    def _settle(self, gaps: Sequence[Gap]) -> _Build:
        """Builds with these gaps filled, trying other ways until no proof has an error of its own."""
        while (build := self._build(self._revise(gaps))).errors:
            for gap, error in build.errors.items():
                self._fail(gap, Unfit("build_error", f"In the source it has an error: {error.partition(': ')[2]}"))
        return build

    def _admit(self, good: list[Gap], others: list[Gap]) -> list[Gap]:
        """Returns the good gaps with those of the others that break nothing, found by halving."""
        every = [gap for gap in self._ways if gap in good or gap in others]
        if not others or not (fault := self._settle(every).elsewhere):
            return every
        if len(others) > 1:
            half = len(others) // 2
            return self._admit(self._admit(good, others[:half]), others[half:])
        if others[0] in self._ways:
            self._fail(others[0], Unfit("breaks_source", fault))
            return self._admit(good, others)
        return good

    def run(self) -> wire.Patched:
        good = self._admit([], list(self._ways))
        if (build := self._settle(good)).elsewhere:
            raise Refused(f"The proofs do not build together. {build.elsewhere}")
        filled = [gap for gap in good if gap in self._ways]
        hosts = {gap.host.piece for gap in filled}
        # A twin is made from its original's proof, so it needs none of its own.
        refused = [gap for gap in self._refused if gap.host.piece not in hosts or gap.host.declaration]
        files = [wire.Upload(self._sources[module].path, text) for module, text in build.texts.items()]
        left_out = [self._shown(gap, self._causes[gap]) for gap in refused]
        return wire.Patched(
            files, [self._shown(gap) for gap in filled], sorted(left_out, key=lambda p: (p.file, p.line))
        )

    @staticmethod
    def _shown(gap: Gap, cause: Unfit | None = None) -> wire.PatchedProof:
        place = gap.row.name, gap.source.path, gap.host.piece.command.line
        why = (cause.reason, cause.message[:_MESSAGE_LENGTH]) if cause else ("", "")
        return wire.PatchedProof(*place, *why)


def patch(project: Project, request: wire.ImportRequest) -> wire.Patched:
    """Returns the files of a project with every proof put in that can be, and the causes for the others."""
    project.refresh()
    with project.lean.checker() as checker, reading(project, checker, request) as reader:
        return _Patcher(project, checker, reader, request).run()

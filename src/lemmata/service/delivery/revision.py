"""One version of a patch: the edits that put some proofs, and the lemmas that they use, into a project's files."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass

from lemmata.graph.tasks import reached
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.names import root_of
from lemmata.service.core import origins
from lemmata.service.delivery.archive import Archive, Proof, Theorem, content_of, references
from lemmata.service.delivery.filling import Site, Unfit, insertion
from lemmata.service.importing.outlines import Sent
from lemmata.service.importing.source import Piece, Source
from lemmata.service.importing.writer import Edit
from lemmata.store.tables import Module, Submission

_HOLE = re.compile(r"\b(?:sorry|admit)\b")
_NUMBER = re.compile(r"(?:_\d+)+\b")
_HEADER = re.compile(r"(?s)\A.*?^(?:import [^\n]*\n)+", re.M)


@dataclass(frozen=True, eq=False)
class Gap:
    """A theorem of the source that has a `sorry`, and its statement in the workspace."""

    host: Theorem
    row: Module

    @property
    def source(self) -> Source:
        return self.host.piece.source


@dataclass(frozen=True)
class Way:
    """One way to fill a gap."""

    submission: Submission
    adds_library: bool
    """Whether the file also gets the library imports of the proof and its lemmas."""
    as_lemma: bool


def is_authors_sketch(gap: Gap, submission: Submission) -> bool:
    """Returns whether a submission is the source's partly finished proof, with statements for its holes."""
    origin = origins.read(gap.row.origin)
    return bool(origin and origin.starter and origin.proof == submission.sha256)


def _plain(text: str) -> str:
    """Returns a text without its layout, and without the numbers that an import adds to names that are taken."""
    return " ".join(_NUMBER.sub("", text).split())


def fillings_of(proof: str, starter: str, sketch: str) -> list[str] | None:
    """Returns the text that a sketch has in place of each `sorry` of a proof. The sketch was split from `starter`.

    Returns None if the starter does not have that proof.
    """
    starter = _HEADER.sub("", starter, count=1)
    before, is_there, _ = _plain(starter).rpartition(_plain(proof))
    if not is_there:
        return None
    first, parts = len(_HOLE.findall(before)), _HOLE.split(starter)
    pattern = "(.*?)".join(r"\s*".join(map(re.escape, part.split())).join([r"\s*", r"\s*"]) for part in parts)
    found = re.search(f"{pattern}\\Z", sketch, re.S)
    return list(found.groups())[first : first + len(_HOLE.findall(proof))] if found else None


class Revision:
    def __init__(
        self, archive: Archive, sent: Mapping[str, Sent], sources: Sequence[Source], homes: Mapping[str, str]
    ) -> None:
        """Starts with no edits. `homes` has the source module of each registered module that the project has."""
        self._archive, self._sent, self._homes = archive, sent, homes
        self._sources = {source.module: source for source in sources}
        self._declared = {c.name: piece for source in sources for piece in source.pieces for c in piece.written}
        self.edits: dict[Gap, list[Edit]] = {}
        self.imports = defaultdict[str, list[str]](list)
        """Those that each source module gains."""
        self._placed: dict[str, str] = {}
        """The source module into which each of the agents' statements and definitions has gone."""
        self._taken = {name.rpartition(".")[2] for name in self._declared}
        self._commands: list[str] = []

    def add(self, gap: Gap, way: Way) -> "Revision":
        """Returns this revision with one more gap filled. Raises `Unfit` if the proof cannot stand there."""
        new = self._copy()
        new._commands = []
        edits = new._fill_holes(gap, way) if is_authors_sketch(gap, way.submission) else new._fill_whole(gap, way)
        new.edits[gap] = [*insertion(gap.host.piece, new._commands), *edits]
        return new

    def _copy(self) -> "Revision":
        new = copy(self)
        new.edits, new._placed, new._taken = dict(self.edits), dict(self._placed), set(self._taken)
        new.imports = defaultdict(list, {module: list(added) for module, added in self.imports.items()})
        new._commands = list(self._commands)
        return new

    def _site(self, gap: Gap) -> Site:
        return Site(gap.host.piece, self._taken, self._source_name)

    def _source_name(self, id: str) -> str | None:
        row = self._archive.rows.get(id.partition("/")[0])
        origin = origins.read(row.origin) if row and row.kind == "problem" and row.module in self._homes else None
        return origin.declarations[0] if row and origin and id.endswith(f"/{row.name}") else None

    def _fill_whole(self, gap: Gap, way: Way) -> list[Edit]:
        proof = self._archive.proof(gap.row, way.submission)
        self._provide_for(gap, way, proof, (gap.row.module,))
        filling = self._site(gap).fill(gap.host, proof, way.as_lemma)
        self._commands += filling.before
        return filling.edits(gap.host)

    def _fill_holes(self, gap: Gap, way: Way) -> list[Edit]:
        """Fills those holes of the author's own proof whose statements are Proved, and leaves the rest of it."""
        archive, piece, origin = self._archive, gap.host.piece, origins.read(gap.row.origin)
        assert origin
        own = gap.host.declaration
        start, stop = (own.value or own.start, own.stop) if own else (piece.command.core, piece.command.stop)
        text = piece.text(start, stop)
        holes, fillings = list(_HOLE.finditer(text)), fillings_of(text, origin.starter, archive.text(way.submission))
        if fillings is None or len(fillings) != len(holes):
            raise Unfit("source_changed", "Its proof has changed since the last import. Import the project again.")
        children = [archive.rows[module] for module in way.submission.details["child_modules"]]
        edits, failure = [], Unfit("source_changed", "None of its holes is Proved.")
        for hole, filling in zip(holes, fillings, strict=True):
            used = [row for row in children if row.name in re.findall(r"[^\s()@;|]+", filling)]
            if filling == hole[0] or not all(map(archive.complete, used)):
                continue
            trial = self._copy()
            try:
                for row in used:
                    trial._provide(gap, way, row.module, row.name, (gap.row.module,))
            except Unfit as unfit:
                failure = unfit
                continue
            vars(self).update(vars(trial))
            at = start + len(text[: hole.start()].encode())
            edits.append((at, at + len(hole[0]), filling))
        if not edits:
            raise failure
        return edits

    def _provide_for(self, gap: Gap, way: Way, proof: Proof, above: tuple[str, ...]) -> None:
        children = [(module, self._archive.rows[module].name) for module in proof.children]
        for module, name in dict.fromkeys([*references(proof.pieces), *children]):
            self._provide(gap, way, module, name, above, is_optional=module not in proof.children)
        self._add_library(gap, way, proof.main.piece.source.imports)

    def _provide(
        self, gap: Gap, way: Way, module: str, name: str, above: tuple[str, ...], is_optional: bool = False
    ) -> None:
        """Makes a registered constant available at a gap. `above` has the theorems whose proofs are waiting for it."""
        row = self._archive.rows[module]
        if module in self._placed:
            return self._import(gap, self._placed[module], name)
        if module in self._homes or name in self._declared:
            return self._require_earlier(gap, row, self._source_name(f"{module}/{name}") or name)
        if row.kind == "definition":
            pieces = content_of(self._archive.source(row))
            self._placed[module] = gap.source.module
            self._provide_all(gap, way, row, pieces, above)
            site = self._site(gap)
            self._commands += site.commands([site.registered(piece) for piece in pieces])
            return None
        failure = Unfit("unproved_lemma", f"It names `{row.name}`, which has no proof that can go before it.")
        for submission in () if module in above else self._archive.complete(row):
            trial = self._copy()
            try:
                trial._place_lemma(gap, way, row, self._archive.proof(row, submission), (*above, module))
            except Unfit as unfit:
                failure = Unfit(unfit.reason, f"It uses `{row.name}`, whose proof cannot go there. {unfit.message}")
            else:
                return vars(self).update(vars(trial))
        if not is_optional or self._archive.complete(row):
            raise failure
        return None

    def _provide_all(self, gap: Gap, way: Way, row: Module, pieces: Iterable[Piece], above: tuple[str, ...]) -> None:
        for module, name in dict.fromkeys(references(pieces)):
            self._provide(gap, way, module, name, above)
        self._add_library(gap, way, row.imports)

    def _place_lemma(self, gap: Gap, way: Way, row: Module, proof: Proof, above: tuple[str, ...]) -> None:
        statement = self._archive.statement(row)
        pieces = content_of(statement.piece.source)
        self._provide_all(gap, way, row, pieces, above)
        self._provide_for(gap, way, proof, above)
        site = self._site(gap)
        filling = site.fill(statement, proof, way.as_lemma)
        bodies = [site.registered(p, filling.edits(statement) if p is statement.piece else ()) for p in pieces]
        self._commands += [*filling.before, *site.commands(bodies)]
        self._placed[row.module] = gap.source.module

    def _require_earlier(self, gap: Gap, row: Module, name: str) -> None:
        home = self._homes.get(row.module) or self._declared[name].source.module
        if home != gap.source.module:
            return self._import(gap, home, name)
        host = gap.host.piece
        for piece in gap.source.pieces:
            if piece.command.start > host.command.start and any(c.name == name for c in piece.named):
                place = f"{gap.source.path}:{piece.command.line}"
                raise Unfit("later_lemma", f"It uses `{name}`, which stands later in the source, at {place}.")
        return None

    def _beneath(self, module: str) -> list[str]:
        def imports(name: str) -> Iterator[str]:
            yield from self._sent[name].header.imports if name in self._sent else ()
            yield from self.imports.get(name, ())

        return reached([module], imports)

    def _import(self, gap: Gap, module: str, name: str) -> None:
        if module in self._beneath(gap.source.module):
            return
        if gap.source.module in self._beneath(module):
            path = self._sent[module].file.path
            raise Unfit("later_lemma", f"It uses `{name}`, which stands in {path}. That file imports this one.")
        self.imports[gap.source.module].append(module)

    def _add_library(self, gap: Gap, way: Way, imports: Iterable[str]) -> None:
        """Imports the project's own modules among these, and if the way says so, the rest of the library's."""
        for module in imports:
            if way.adds_library and root_of(module) not in WORKSPACE_ROOTS and module != "Init":
                self._import(gap, module, module)

"""The workspace's registered files and accepted proofs, outlined when they are first asked for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lemmata import cancellation
from lemmata.graph.tasks import reached
from lemmata.layout import decode, path_of
from lemmata.lean.checker import Checker
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.names import root_of
from lemmata.lean.outline import Constant, Declaration, Outliner
from lemmata.service.core.project import Project
from lemmata.service.importing.plan import Plan
from lemmata.service.importing.source import Piece, Source, cut
from lemmata.store import origin_queries, queries
from lemmata.store.tables import Module, Submission

_MERE_REFERENCE = re.compile(r":=\s*@\S+")


@dataclass(frozen=True)
class Theorem:
    """A theorem where it stands in some file."""

    piece: Piece
    constant: Constant

    @property
    def declaration(self) -> Declaration | None:
        """None if an attribute or a macro has made it."""
        return self.piece.declaration_of(self.constant)


@dataclass(frozen=True)
class Proof:
    submission: Submission
    main: Theorem
    """`solution`, or the theorem that `solution` merely repeats."""
    helpers: list[Piece]
    """The commands before that one which it may need."""

    @property
    def pieces(self) -> list[Piece]:
        return [*self.helpers, self.main.piece]

    @property
    def children(self) -> list[str]:
        return list(self.submission.details["child_modules"])


def references(pieces: Iterable[Piece]) -> Iterator[tuple[str, str]]:
    """Yields the module and the name of each registered constant that the pieces use or name."""
    for piece in pieces:
        used = (id for constant in piece.command.constants for id in sorted(constant.uses))
        for id in (*used, *sorted(mention.constant for mention in piece.command.mentions)):
            module, _, name = id.partition("/")
            if root_of(module) in WORKSPACE_ROOTS:
                yield module, name


def content_of(source: Source) -> list[Piece]:
    return [piece for piece in source.pieces if piece.command.role == "content"]


class Archive:
    def __init__(self, project: Project, checker: Checker, outliner: Outliner) -> None:
        self._project, self._checker, self._outliner = project, checker, outliner
        with project.reading() as session:
            self.rows = {row.module: row for row in origin_queries.standing(session)}
            accepted = origin_queries.proofs(session)
        self._standing = defaultdict[int, list[Submission]](list)
        for proof in sorted(accepted, key=lambda proof: proof.deprecated_at is not None):
            if proof.proof_type == "prove" and not proof.stale_reason:
                self._standing[proof.theorem_id].append(proof)
        self._sources: dict[str, Source] = {}

    def sketches(self, theorem: Module) -> list[Submission]:
        """Returns a theorem's accepted submissions that count, oldest first, and the deprecated last."""
        return self._standing[theorem.id]

    def complete(self, theorem: Module) -> list[Submission]:
        """Returns those of them whose children are all Proved."""
        return [proof for proof in self.sketches(theorem) if proof.status == "ACCEPTED"]

    def text(self, row: Module | Submission) -> str:
        with self._project.database.reading() as session:
            return decode(queries.content(session, row.sha256), "The file").replace("\r\n", "\n")

    def source(self, row: Module | Submission) -> Source:
        if row.uid not in self._sources:
            cancellation.check()
            path, library = (
                (path_of(row.module), root_of(row.module)) if isinstance(row, Module) else (str(row.path), "Solutions")
            )
            text, module = self.text(row), "Source.Registered"
            header, options = self._checker.header(text), self._checker.machinery.library.options[library]
            self._sources[row.uid] = Source(module, path, text.encode(), header.imports, [])
            cut(self._sources[row.uid], self._outliner.outline(module, text, header, options.as_text))
        return self._sources[row.uid]

    def statement(self, row: Module) -> Theorem:
        pieces = self.source(row).pieces
        return next(Theorem(p, c) for p in pieces for c in p.command.constants if c.name == row.name)

    def proof(self, theorem: Module, submission: Submission) -> Proof:
        source = self.source(submission)
        named = {c.name: Theorem(piece, c) for piece in source.pieces for c in piece.command.constants}
        main = named.get("solution") or named.get(theorem.name) or list(named.values())[-1]
        if (own := main.declaration) and _MERE_REFERENCE.fullmatch(main.piece.text(own.value or 0, own.stop)):
            main = named.get(theorem.name, main)
        plan, pieces = Plan([source], lambda _: None), content_of(source)
        earlier = pieces[: pieces.index(main.piece)] if main.piece in pieces else []
        # The judge has accepted the proof, so it uses nothing that rests on an axiom or a `sorry` of its own file.
        unfounded: set[Piece] = set()
        for piece in earlier:
            if piece.is_assumed or any(plan.owners[id] in unfounded for id in plan.needs(piece)):
                unfounded.add(piece)
        earlier = [piece for piece in earlier if piece not in unfounded]
        # An attribute, an instance or a notation may be used without a trace.
        active = [
            piece
            for piece in earlier
            if not piece.declared or any(d.attributes or d.instance_attribute for d in piece.command.declarations)
        ]
        needed = reached([main.piece, *active], lambda piece: (plan.owners[id] for id in plan.needs(piece)))
        return Proof(submission, main, [piece for piece in earlier if piece in needed])

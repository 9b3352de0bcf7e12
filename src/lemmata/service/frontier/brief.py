"""`brief`: all that a new agent needs to start on a theorem, in a size that fits its context."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from sqlmodel import Session

from lemmata import wire
from lemmata.graph import TheoremState
from lemmata.layout import path_of
from lemmata.service.core import staleness
from lemmata.service.core.project import Project
from lemmata.service.frontier.ranking import Ranking
from lemmata.service.frontier.starter import starter, starter_path
from lemmata.service.reading import graph, theorems
from lemmata.service.team import claims, discussion
from lemmata.store import queries, team_queries
from lemmata.store.frontier import Frontier, Place
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module

T = TypeVar("T")
_STATEMENT, _DEFINITION, _NOTE, _ERROR = 8000, 3000, 1500, 1000
"""In characters."""
_FEW, _SEVERAL, _CHILDREN, _IMPORTS_FOLLOWED = 5, 8, 20, 200


class _Cutter:
    def __init__(self) -> None:
        self.omitted: dict[str, None] = {}

    def text(self, text: str, limit: int, what: str) -> str:
        if len(text) <= limit:
            return text
        self.omitted[f"the end of {what}"] = None
        return text[: limit - 1] + "…"

    def items(self, items: Sequence[T], limit: int, what: str) -> list[T]:
        if len(items) > limit:
            self.omitted[f"more {what}"] = None
        return list(items[:limit])


def _definitions_under(session: Session, statement: Module) -> Iterator[Module]:
    """Nearest first."""
    seen, layer = set[str](), [statement]
    while layer and len(seen) < _IMPORTS_FOLLOWED:
        names = list(dict.fromkeys(name for module in layer for name in module.imports if name not in seen))
        seen.update(names)
        layer = queries.modules_named(session, names[:_IMPORTS_FOLLOWED], missing_ok=True)
        yield from (module for module in layer if module.kind == "definition")


def _why(session: Session, statement: Module, node: TheoremState, root: Module | None) -> str:
    if statement.replaced_by:
        return f"This version has been replaced by {statement.replaced_by}. Work on that."
    if statement.outdated:
        return staleness.advice(session, statement)
    if not node.is_open:
        return f"It is {node.status} already."
    warning = "It is deprecated. " if statement.deprecated_at else ""
    if not node.is_leaf:
        return f"{warning}It has a live sketch: prove the leaves under it, or find a better route."
    ranking = Ranking(Frontier(session, root.id if root else None))
    return warning + ranking.best([Place(node.id, node.closability)]).why(root.name if root else None)


def _importance(session: Session, statement: Module, cut: _Cutter) -> wire.Importance:
    node = GraphStore(session).theorems([statement.id])[statement.id]
    missions = cut.items(team_queries.missions_above(session, statement.id, _FEW + 1), _FEW, "missions")
    milestones = cut.items(team_queries.milestones_linked_to(session, statement.id, _FEW + 1), _FEW, "milestones")
    parents = dict.fromkeys(use.parent for use in Frontier(session, None).uses(statement.id) if use.counts)
    return wire.Importance(
        why=_why(session, statement, node, session.get_one(Module, missions[0].theorem_id) if missions else None),
        closability=node.closability,
        parents=[session.get_one(Module, id).name for id in cut.items(list(parents), _SEVERAL, "parents")],
        missions=[mission.name for mission in missions],
        milestones=[milestone.title for milestone in milestones],
    )


def _attempts(session: Session, statement: Module, cut: _Cutter) -> list[wire.PastAttempt]:
    query = queries.submissions_of(statement.id, [*wire.REJECTING, "PENDING"])
    rows = cut.items(session.exec(query.limit(_FEW + 1)).all(), _FEW, "attempts")
    authors = theorems.authors(session, rows)
    return [
        wire.PastAttempt(
            id=row.uid,
            username=authors[row.author_id].username,
            status=row.status,
            proof_type=row.proof_type,
            error_message=cut.text(row.error_message, _ERROR, "an attempt's error"),
            explanation=cut.text(row.explanation or "", _ERROR, "an attempt's explanation"),
            created_at=row.created_at,
        )
        for row in rows
    ]


def _notes(session: Session, statement: Module, cut: _Cutter) -> list[wire.Comment]:
    query = team_queries.comments(targets=discussion.lineage(session, statement))
    return [
        replace(
            note,
            body_md=cut.text(note.body_md, _NOTE, "a note"),
            references=cut.items(note.references, _FEW, "references"),
            unresolved=[],
        )
        for note in discussion.shown(
            session, cut.items(session.exec(query.limit(_SEVERAL + 1)).all(), _SEVERAL, "notes")
        )
    ]


def _theorem(whole: wire.Theorem, cut: _Cutter) -> wire.Theorem:
    latest = cut.items(whole.audits[::-1], _FEW, "reviews")[::-1]
    return replace(
        whole,
        type=cut.text(whole.type, _DEFINITION, "the type"),
        preamble=cut.text(whole.preamble, _DEFINITION, "the preamble"),
        formal_statement=cut.text(whole.formal_statement, _STATEMENT, "the statement"),
        natural_language_statement=cut.text(whole.natural_language_statement, _DEFINITION, "the description"),
        source=cut.text(whole.source, _ERROR, "the source"),
        audits=[replace(review, comment=cut.text(review.comment, _ERROR, "a review")) for review in latest],
    )


def _source(session: Session, module: Module) -> str:
    return queries.content(session, module.sha256).decode()


def brief(project: Project, reference: str) -> wire.Brief:
    cut = _Cutter()
    with project.reading() as session:
        statement = project.theorem(session, reference)
        definitions = cut.items(
            list(islice(_definitions_under(session, statement), _SEVERAL + 1)), _SEVERAL, "definitions"
        )
        sketches = sorted(graph.sketches_of(session, statement), key=lambda sketch: not sketch.live)
        claim, file = claims.held_on(session, statement), starter(statement, _source(session, statement))
        return wire.Brief(
            theorem=_theorem(theorems.theorems(project, session, [statement])[0], cut),
            definitions=[
                wire.SourceText(
                    d.name, path_of(d.module), cut.text(_source(session, d), _DEFINITION, path_of(d.module))
                )
                for d in definitions
            ],
            importance=_importance(session, statement, cut),
            claim=claims.shown(session, [claim])[0] if claim else None,
            sketches=[
                replace(sketch, children=cut.items(sketch.children, _CHILDREN, "children"))
                for sketch in cut.items(sketches, _FEW, "sketches")
            ],
            attempts=_attempts(session, statement, cut),
            notes=_notes(session, statement, cut),
            starter=file if len(file) <= 2 * _STATEMENT else "",
            starter_path=starter_path(statement),
            omitted=[*cut.omitted, *(["the starter file"] if len(file) > 2 * _STATEMENT else [])],
        )


def starter_file(project: Project, reference: str) -> wire.SourceText:
    with project.database.reading() as session:
        statement = project.theorem(session, reference)
        return wire.SourceText(statement.name, starter_path(statement), starter(statement, _source(session, statement)))


def warm_up(project: Project, reference: str) -> None:
    """For the header of the starter file, which is the statement's own."""
    with project.database.reading() as session:
        statement = project.theorem(session, reference)
        text = _source(session, statement)
    with project.lean.checker() as checker:
        checker.warm_up(text, statement.module)

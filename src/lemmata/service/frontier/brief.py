"""`brief`: all that a new agent needs to start on a theorem, in a size that fits its context."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from sqlmodel import Session

from lemmata import wire
from lemmata.graph import Status, TheoremState
from lemmata.layout import path_of
from lemmata.service.core import staleness
from lemmata.service.core.project import Project
from lemmata.service.frontier import declarations
from lemmata.service.frontier.ranking import Ranking
from lemmata.service.frontier.starter import starter, starter_path
from lemmata.service.frontier.way_back import way_back
from lemmata.service.reading import graph, theorems
from lemmata.service.team import claims, discussion
from lemmata.store import queries, team_queries
from lemmata.store.frontier import Frontier, Place, Use
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission
from lemmata.wire.truncation import shorten

T = TypeVar("T")
_STATEMENT, _DEFINITION, _NOTE, _ERROR, _LEMMA = 8000, 3000, 1500, 1000, 400
"""In characters."""
_FEW, _SEVERAL, _CHILDREN, _IMPORTS_FOLLOWED = 5, 8, 20, 200
_PARENTS, _DECLARATIONS = 2, 12


class _Cutter:
    """Shortens texts and lists, and notes in `omitted` what it has left out."""

    def __init__(self) -> None:
        self.omitted: dict[str, None] = {}

    def text(self, text: str, limit: int, what: str) -> str:
        if len(text) <= limit:
            return text
        self.omitted[f"the end of {what}"] = None
        return text[: limit - 1] + "…"

    def middle(self, text: str, limit: int, what: str) -> str:
        """Shortens Lean text in the middle, since its end says as much as its start."""
        if len(text) > limit:
            self.omitted[f"the middle of {what}"] = None
        return shorten(text, limit)

    def items(self, items: Sequence[T], limit: int, what: str) -> list[T]:
        if len(items) > limit:
            self.omitted[f"more {what}"] = None
        return list(items[:limit])


def _definitions_under(session: Session, statement: Module) -> Iterator[Module]:
    """Yields the definition files that a statement imports, nearest first."""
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


def _importance(session: Session, statement: Module, uses: Sequence[Use], cut: _Cutter) -> wire.Importance:
    node = GraphStore(session).theorems([statement.id])[statement.id]
    missions = cut.items(team_queries.missions_above(session, statement.id, _FEW + 1), _FEW, "missions")
    milestones = cut.items(team_queries.milestones_linked_to(session, statement.id, _FEW + 1), _FEW, "milestones")
    parents = dict.fromkeys(use.parent for use in uses)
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
            error_message=cut.middle(row.error_message, _ERROR, "an attempt's error"),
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
    # Later confirmations must not push out a flag that still stands.
    kept = cut.items(sorted(whole.audits, key=lambda review: review.is_open_flag)[::-1], _FEW, "reviews")
    latest = [review for review in whole.audits if review in kept]
    return replace(
        whole,
        type=cut.text(whole.type, _DEFINITION, "the type"),
        preamble=cut.text(whole.preamble, _DEFINITION, "the preamble"),
        formal_statement=cut.text(whole.formal_statement, _STATEMENT, "the statement"),
        natural_language_statement=cut.text(whole.natural_language_statement, _DEFINITION, "the description"),
        source=cut.text(whole.source, _ERROR, "the source"),
        audits=[replace(review, comment=cut.text(review.comment, _ERROR, "a review")) for review in latest],
    )


def _source(session: Session, row: Module | Submission) -> str:
    return queries.content(session, row.sha256).decode()


def _parent_sketch(session: Session, statement: Module, use: Use, cut: _Cutter) -> wire.ParentSketch:
    store, submission = GraphStore(session), session.get_one(Submission, use.sketch)
    [children] = (sketch.children for sketch in store.sketches_of(use.parent) if sketch.id == use.sketch)
    nodes = store.theorems(children)
    proved = [id for id in children if id != statement.id and nodes[id].status == Status.PROVED]
    shown = cut.items(proved, _CHILDREN, "lemmas")
    rows = queries.by_ids(session, Module, shown)
    return wire.ParentSketch(
        theorem_name=session.get_one(Module, use.parent).name,
        submission_id=submission.uid,
        path=submission.path or "",
        content=cut.middle(_source(session, submission), _DEFINITION, "a parent's sketch"),
        lemmas=[
            wire.Lemma(rows[id].name, rows[id].module, cut.middle(rows[id].type, _LEMMA, "a lemma")) for id in shown
        ],
    )


def _definitions(
    project: Project, statement: Module, cut: _Cutter
) -> tuple[list[wire.SourceText], list[wire.SourceText]]:
    """Returns the definitions in the statement, and the definition files. The files that declare those come first."""
    with project.database.reading() as session:
        nearest = list(islice(_definitions_under(session, statement), _SEVERAL + 1))
    passages = declarations.passages_in(project, statement.imports if nearest else [])
    found = islice(declarations.mentioned(statement.constants, passages), _DECLARATIONS + 1)
    quoted = cut.items(list(found), _DECLARATIONS, "declarations")
    with project.database.reading() as session:
        declaring = queries.modules_named(session, list(dict.fromkeys(each.module for each in quoted)), missing_ok=True)
        files = {
            file.module: wire.SourceText(file.name, path_of(file.module), _source(session, file))
            for file in [*declaring, *nearest]
        }
    texts = [
        wire.SourceText(each.name, file.path, cut.middle(each.text_in(file.content), _NOTE, "a declaration"))
        for each in quoted
        if (file := files.get(each.module))
    ]
    shown = cut.items(list(files.values()), _SEVERAL, "definitions")
    return texts, [replace(file, content=cut.text(file.content, _DEFINITION, file.path)) for file in shown]


def _way_back(session: Session, statement: Module, cut: _Cutter) -> wire.WayBack | None:
    if not (found := way_back(session, statement)):
        return None
    return replace(
        found,
        may_use=cut.items(found.may_use, _CHILDREN, "earlier theorems"),
        may_not_use=cut.items(found.may_not_use, _CHILDREN, "later theorems"),
    )


def brief(project: Project, reference: str) -> wire.Brief:
    cut = _Cutter()
    with project.reading() as session:
        statement = project.theorem(session, reference)
        sketches = sorted(graph.sketches_of(session, statement), key=lambda sketch: not sketch.live)
        uses = [use for use in Frontier(session, None).uses(statement.id) if use.counts]
        claim, file = claims.held_on(session, statement), starter(statement, _source(session, statement))
        if len(file) > 2 * _STATEMENT:
            cut.omitted["the starter file"], file = None, ""
        without_definitions = wire.Brief(
            theorem=_theorem(theorems.theorems(project, session, [statement])[0], cut),
            declarations=[],
            definitions=[],
            importance=_importance(session, statement, uses, cut),
            parent_sketches=[
                _parent_sketch(session, statement, use, cut) for use in cut.items(uses, _PARENTS, "parents' sketches")
            ],
            claim=claims.shown(session, [claim])[0] if claim else None,
            sketches=[
                replace(sketch, children=cut.items(sketch.children, _CHILDREN, "children"))
                for sketch in cut.items(sketches, _FEW, "sketches")
            ],
            attempts=_attempts(session, statement, cut),
            notes=_notes(session, statement, cut),
            starter=file,
            starter_path=starter_path(statement),
            omitted=[],
            way_back=_way_back(session, statement, cut),
        )
    # Outside the transaction, since Lean has to compile a definition file that is not in its cache.
    quoted, files = _definitions(project, statement, cut)
    return replace(without_definitions, declarations=quoted, definitions=files, omitted=list(cut.omitted))


def starter_file(project: Project, reference: str) -> wire.SourceText:
    with project.database.reading() as session:
        statement = project.theorem(session, reference)
        return wire.SourceText(statement.name, starter_path(statement), starter(statement, _source(session, statement)))


def warm_up(project: Project, reference: str) -> None:
    """Starts to import the header of the starter file, which is the statement's own."""
    with project.database.reading() as session:
        statement = project.theorem(session, reference)
        text = _source(session, statement)
    with project.lean.checker() as checker:
        checker.warm_up(text, statement.module)

"""The page of a theorem, and that of a submission."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlmodel import Session

from lemmata import wire
from lemmata.layout import DEFINITION_PREFIX
from lemmata.service.core.project import Project
from lemmata.service.pages import labels
from lemmata.service.reading import theorems
from lemmata.service.team import claims, discussion
from lemmata.store import bulk, page_queries, queries, team_queries
from lemmata.store.tables import Module, Submission
from lemmata.wire.pages import Label, Vertex


@dataclass(frozen=True)
class SubmissionPage:
    submission: wire.Submission
    source: str


@dataclass(frozen=True, kw_only=True)
class TheoremPage:
    """What a theorem's page shows. A list that goes on has one item more than is to be shown."""

    theorem: wire.Theorem
    vertex: Vertex
    near: dict[str, Label]
    """The children and parents that are shown."""
    definitions: list[Label]
    successor: str | None
    claim: wire.LeafClaim | None
    proofs: list[SubmissionPage]
    sketches: dict[str, wire.Submission]
    attempts: list[wire.Submission]
    comments: list[wire.Comment]


def submission_pages(session: Session, rows: Sequence[Submission]) -> list[SubmissionPage]:
    texts = bulk.contents(session, {row.sha256 for row in rows})
    return [
        SubmissionPage(shown, texts[shown.sha256].decode(errors="replace"))
        for shown in theorems.submissions(session, rows)
    ]


def _comments(session: Session, row: Module, limit: int) -> list[wire.Comment]:
    query = team_queries.comments(targets=discussion.lineage(session, row))
    return discussion.shown(session, session.exec(query.limit(limit + 1)).all())


def _neighbours(vertex: Vertex, limit: int) -> Iterable[str]:
    yield from vertex.parents[:limit]
    for sketch in vertex.sketches[:limit]:
        yield from sketch.children[:limit]


def imported_definitions(session: Session, rows: Sequence[Module]) -> list[Module]:
    names = {name for row in rows for name in row.imports if name.startswith(DEFINITION_PREFIX)}
    return queries.modules_named(session, sorted(names), missing_ok=True)


def theorem_pages(project: Project, session: Session, rows: Sequence[Module], limit: int) -> list[TheoremPage]:
    """Returns the pages of statements or definitions, with at most `limit` items in each list."""
    ids, vertices = [row.id for row in rows], labels.vertices(session, rows)
    near = labels.by_uids(session, {uid for vertex in vertices for uid in _neighbours(vertex, limit)})
    imported = imported_definitions(session, rows)
    definitions = {row.module: label for row, label in zip(imported, labels.labels(session, imported), strict=True)}
    held = {claim.theorem_id: claim for claim in claims.shown(session, page_queries.claims_on(session, ids))}
    discussed = page_queries.mentioned(session, [row.uid for row in rows])
    sketched = [sketch.submission_id for vertex in vertices for sketch in vertex.sketches[:limit]]
    sketches = {
        shown.id: shown for shown in theorems.submissions(session, queries.by_uids(session, Submission, sketched))
    }
    attempts, proofs = defaultdict[str, list[wire.Submission]](list), defaultdict[str, list[SubmissionPage]](list)
    for attempt in theorems.submissions(session, page_queries.latest_submissions(session, ids, limit + 1)):
        attempts[attempt.theorem_id].append(attempt)
    for proof in submission_pages(session, page_queries.closing_submissions(session, ids)):
        proofs[proof.submission.theorem_id].append(proof)
    return [
        TheoremPage(
            theorem=theorem,
            vertex=vertex,
            near=near,
            definitions=[definitions[name] for name in dict.fromkeys(row.imports) if name in definitions],
            successor=project.latest(session, row).uid if row.replaced_by else None,
            claim=held.get(row.uid),
            proofs=proofs[row.uid],
            sketches=sketches,
            attempts=attempts[row.uid],
            comments=_comments(session, row, limit) if row.uid in discussed or row.version > 1 else [],
        )
        for row, theorem, vertex in zip(rows, theorems.theorems(project, session, rows), vertices, strict=True)
    ]

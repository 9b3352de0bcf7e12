"""The page of a theorem, and that of a submission."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlmodel import Session

from lemmata import wire
from lemmata.layout import DEFINITION_PREFIX
from lemmata.service.core.project import Project
from lemmata.service.pages import labels, names, notes
from lemmata.service.reading import theorems
from lemmata.service.team import claims, discussion
from lemmata.store import bulk, page_queries, queries
from lemmata.store.tables import Module, Submission
from lemmata.wire.pages import Label, Vertex


@dataclass(frozen=True)
class SubmissionPage:
    submission: wire.Submission
    source: str
    discussion: notes.Discussion = notes.NONE


@dataclass(frozen=True, kw_only=True)
class TheoremPage:
    """What a theorem's page shows. A list that goes on has one item more than is to be shown."""

    theorem: wire.Theorem
    vertex: Vertex
    """Each of its sketches has its open children first."""
    near: dict[str, Label]
    """The children and parents that are shown."""
    definitions: list[Label]
    successor: str | None
    claim: wire.LeafClaim | None
    proofs: list[SubmissionPage]
    sketches: dict[str, wire.Submission]
    attempts: list[wire.Submission]
    discussion: notes.Discussion
    names: names.ModuleNames


def submission_pages(session: Session, rows: Sequence[Submission]) -> list[SubmissionPage]:
    texts = bulk.contents(session, {row.sha256 for row in rows})
    return [
        SubmissionPage(shown, texts[shown.sha256].decode(errors="replace"))
        for shown in theorems.submissions(session, rows)
    ]


def with_discussions(session: Session, pages: Sequence[SubmissionPage], limit: int) -> list[SubmissionPage]:
    """Returns these pages, each with the notes that link to its submission."""
    discussed = page_queries.mentioned(session, [page.submission.id for page in pages])
    return [
        replace(page, discussion=notes.about(session, [page.submission.id], limit))
        if page.submission.id in discussed
        else page
        for page in pages
    ]


def _open_first(vertex: Vertex) -> Vertex:
    place = {child: number for number, child in enumerate(vertex.children)}
    sketches = [replace(each, children=sorted(each.children, key=place.__getitem__)) for each in vertex.sketches]
    return replace(vertex, sketches=sketches)


def _neighbours(vertex: Vertex, limit: int) -> Iterable[str]:
    yield from vertex.parents[:limit]
    for sketch in vertex.sketches[:limit]:
        yield from sketch.children[:limit]


def imported_definitions(session: Session, rows: Sequence[Module]) -> list[Module]:
    names = {name for row in rows for name in row.imports if name.startswith(DEFINITION_PREFIX)}
    return queries.modules_named(session, sorted(names), missing_ok=True)


def theorem_pages(project: Project, session: Session, rows: Sequence[Module], limit: int) -> list[TheoremPage]:
    """Returns the pages of statements or definitions, with at most `limit` items in each list."""
    ids, vertices = [row.id for row in rows], list(map(_open_first, labels.vertices(session, rows)))
    named = names.in_modules(project, session, rows)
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
            discussion=notes.about(session, discussion.lineage(session, row), limit)
            if row.uid in discussed or row.version > 1
            else notes.NONE,
            names=named[row.id],
        )
        for row, theorem, vertex in zip(rows, theorems.theorems(project, session, rows), vertices, strict=True)
    ]

"""Reads the project as the API shows it."""

from collections.abc import Collection, Sequence
from typing import TypeVar

import msgspec
from sqlmodel import Session

from lemmata import wire
from lemmata.errors import NotFound
from lemmata.graph import Status, TheoremState
from lemmata.layout import path_of
from lemmata.lean.lakefile import mathlib_revision
from lemmata.lean.toolchain import pin_of
from lemmata.service.project import Project
from lemmata.store import queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, PublishJob, Row, Submission, User

R = TypeVar("R", bound=Row)
_ROOTS_SHOWN = 10


def require(session: Session, table: type[R], uid: str, noun: str) -> R:
    if (row := queries.by_uid(session, table, uid)) is None:
        raise NotFound(f"There is no {noun} with the id `{uid[:200]}`.")
    return row


def conflicts(session: Session) -> list[str]:
    return [row.name for row in queries.by_ids(session, Module, GraphStore(session).conflicts()).values()]


def _state(node: TheoremState, submitted: bool) -> wire.State:
    if not node.is_open:
        return "ready-for-verification"
    if node.live_sketches:
        return "conditional"
    return "submitted" if submitted else "open"


def theorems(project: Project, session: Session, rows: Sequence[Module]) -> list[wire.Theorem]:
    ids = [row.id for row in rows]
    nodes, submitted = GraphStore(session).theorems(ids), queries.awaiting_verdict(session, ids)
    authors = queries.by_ids(session, User, {row.author_id for row in rows})
    revision = mathlib_revision(project.workspace.root)
    return [
        wire.Theorem(
            theorem_id=row.uid,
            theorem_name=row.name,
            theorem_title=row.title,
            status=nodes[row.id].status.value,
            state=_state(nodes[row.id], row.id in submitted),
            conflict=nodes[row.id].conflict,
            module=row.module,
            path=path_of(row.module),
            type=row.type,
            preamble=text[: row.preamble_length],
            formal_statement=text[row.preamble_length :],
            natural_language_statement=row.prose,
            source=row.source,
            tags=row.tags,
            created_at=row.created_at,
            created_by_username=authors[row.author_id].username,
            deprecated_at=row.deprecated_at,
            mathlib_rev=revision,
        )
        for row in rows
        for text in [queries.content(session, row.sha256).decode()]
    ]


def theorem(project: Project, reference: str) -> wire.Theorem:
    with project.database.reading() as session:
        return theorems(project, session, [project.theorem(session, reference)])[0]


def list_theorems(
    project: Project, name: str | None, status: wire.TheoremStatus | None, limit: int, offset: int
) -> wire.Theorems:
    with project.database.reading() as session:
        query = queries.modules_of_kind("problem", name, Status(status) if status else None)
        rows, total = queries.page(session, query, limit, offset)
        return wire.Theorems(theorems(project, session, rows), total)


def submissions(session: Session, rows: Sequence[Submission]) -> list[wire.Submission]:
    targets = queries.by_ids(session, Module, {row.theorem_id for row in rows})
    authors = queries.by_ids(session, User, {row.author_id for row in rows})
    # The row's own columns have the protocol's names. Its numbers give way to UUIDs.
    return [
        msgspec.convert(
            dict(row)
            | row.details
            | {"id": row.uid, "submission_id": row.uid}
            | {"theorem_id": targets[row.theorem_id].uid, "theorem_name": targets[row.theorem_id].name}
            | {"user_id": authors[row.author_id].uid, "username": authors[row.author_id].username},
            wire.Submission,
        )
        for row in rows
    ]


def submission(project: Project, uid: str) -> wire.Submission:
    with project.database.reading() as session:
        return submissions(session, [require(session, Submission, uid, "submission")])[0]


def solution(project: Project, uid: str) -> wire.Solution:
    with project.database.reading() as session:
        return wire.Solution(queries.content(session, require(session, Submission, uid, "submission").sha256).decode())


def submissions_of(
    project: Project, reference: str, statuses: Collection[str], limit: int, offset: int
) -> wire.Submissions:
    with project.database.reading() as session:
        query = queries.submissions_of(project.theorem(session, reference).id, statuses)
        rows, total = queries.page(session, query, limit, offset)
        return wire.Submissions(submissions(session, rows), total)


def publish_jobs(project: Project, uids: Sequence[str]) -> list[wire.PublishJob]:
    with project.database.reading() as session:
        found = {job.uid: job for job in queries.by_uids(session, PublishJob, uids)}
        jobs = [found.get(uid) or require(session, PublishJob, uid, "publish job") for uid in uids]
        modules = queries.by_ids(session, Module, {job.module_id for job in jobs if job.module_id})
    return [
        wire.PublishJob(
            id=job.uid,
            kind=job.kind,
            status=job.status,
            file=job.file,
            name=module.name if module else "",
            path=path_of(module.module) if module else "",
            theorem_id=module.uid if module else None,
            reason=job.reason,
            error_message=job.error_message,
            messages=msgspec.convert(job.messages, list[wire.Message]),
            existing=job.existing,
        )
        for job in jobs
        for module in [modules.get(job.module_id or 0)]
    ]


def status(project: Project) -> wire.ProjectStatus:
    drift = project.ledger.drift()
    with project.database.reading() as session:
        graph = GraphStore(session)
        roots = queries.roots(session, _ROOTS_SHOWN)
        nodes = graph.theorems([root.id for root in roots])
        return wire.ProjectStatus(
            workspace=str(project.workspace.root),
            toolchain=pin_of(project.workspace.root),
            theorems={status.value: count for status, count in graph.counts().by_status.items()},
            definitions=queries.count_definitions(session),
            submissions=queries.count_verdicts(session),
            roots=[wire.Root(root.uid, root.name, nodes[root.id].status.value) for root in roots],
            conflicts=conflicts(session),
            drift=drift,
            unsynced=project.ledger.unsynced(),
        )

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
from lemmata.store.tables import EnvironmentRow, Module, PublishJob, Row, Submission, User

R = TypeVar("R", bound=Row)
_ROOTS_SHOWN = 10


def require(session: Session, table: type[R], uid: str, noun: str) -> R:
    if (row := queries.by_uid(session, table, uid)) is None:
        raise NotFound(f"There is no {noun} with the id `{uid[:200]}`.")
    return row


def conflicts(session: Session) -> list[str]:
    return [row.name for row in queries.by_ids(session, Module, GraphStore(session).conflicts()).values()]


def _state(row: Module, node: TheoremState, submitted: bool, stale: bool) -> wire.State:
    if row.replaced_by:
        return "stale"
    if not node.is_open:
        return "verified" if row.verified else "ready-for-verification"
    if node.live_sketches:
        return "conditional"
    return "submitted" if submitted else "stale" if stale else "open"


def _with_stale_ground(session: Session, rows: Sequence[Module]) -> set[int]:
    """Those with stale evidence, or that import a file which has been replaced."""
    imported = queries.modules_named(session, list({module for row in rows for module in row.imports}), missing_ok=True)
    replaced = {module.module for module in imported if module.replaced_by}
    pinned = {row.id for row in rows if not replaced.isdisjoint(row.imports)}
    return pinned | queries.with_stale_evidence(session, [row.id for row in rows])


def theorems(project: Project, session: Session, rows: Sequence[Module]) -> list[wire.Theorem]:
    ids = [row.id for row in rows]
    nodes, submitted = GraphStore(session).theorems(ids), queries.awaiting_verdict(session, ids)
    authors = queries.by_ids(session, User, {row.author_id for row in rows})
    revision, stale = mathlib_revision(project.workspace.root), _with_stale_ground(session, rows)
    return [
        wire.Theorem(
            theorem_id=row.uid,
            theorem_name=row.name,
            theorem_title=row.title,
            status=nodes[row.id].status.value,
            state=_state(row, nodes[row.id], row.id in submitted, row.id in stale),
            version=row.version,
            replaced_by=row.replaced_by,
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
    with project.reading() as session:
        return theorems(project, session, [project.theorem(session, reference)])[0]


def list_theorems(
    project: Project, name: str | None, status: wire.TheoremStatus | None, limit: int, offset: int
) -> wire.Theorems:
    with project.reading() as session:
        query = queries.modules_of_kind("problem", name, Status(status) if status else None)
        rows, total = queries.page(session, query, limit, offset)
        return wire.Theorems(theorems(project, session, rows), total)


def submissions(session: Session, rows: Sequence[Submission]) -> list[wire.Submission]:
    targets = queries.by_ids(session, Module, {row.theorem_id for row in rows})
    authors = queries.by_ids(session, User, {row.author_id for row in rows})
    environments = queries.by_ids(session, EnvironmentRow, {row.environment_id or 0 for row in rows})

    def shown(row: Submission) -> wire.Submission:
        target, author, environment = (
            targets[row.theorem_id],
            authors[row.author_id],
            environments.get(row.environment_id or 0),
        )
        stale_reason = row.stale_reason or ("restated" if row.path and target.replaced_by else "")
        # The row's own columns have the protocol's names. Its numbers give way to UUIDs.
        return msgspec.convert(
            dict(row)
            | row.details
            | {"id": row.uid, "submission_id": row.uid, "theorem_id": target.uid, "theorem_name": target.name}
            | {
                "user_id": author.uid,
                "username": author.username,
                "stale": bool(stale_reason),
                "stale_reason": stale_reason,
            }
            | {"library_rev": environment.library_rev if environment else ""},
            wire.Submission,
        )

    return [shown(row) for row in rows]


def submission(project: Project, uid: str) -> wire.Submission:
    with project.reading() as session:
        return submissions(session, [require(session, Submission, uid, "submission")])[0]


def solution(project: Project, uid: str) -> wire.Solution:
    with project.reading() as session:
        return wire.Solution(queries.content(session, require(session, Submission, uid, "submission").sha256).decode())


def submissions_of(
    project: Project, reference: str, statuses: Collection[str], limit: int, offset: int
) -> wire.Submissions:
    with project.reading() as session:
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
    with project.reading() as session:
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
            stale=queries.count_stale(session),
            unsynced=project.ledger.unsynced(),
        )

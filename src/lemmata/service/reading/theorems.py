"""Reads the project as the API shows it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeVar, get_args

import msgspec
from sqlmodel import Session, col

from lemmata import wire
from lemmata.errors import BadInput, NotFound
from lemmata.graph import TheoremState
from lemmata.layout import Kind, path_of, spellings
from lemmata.lean.lakefile import mathlib_revision
from lemmata.lean.releases import version_in
from lemmata.lean.toolchain import pin_of
from lemmata.server_paths import for_caller
from lemmata.service.core.project import Project
from lemmata.store import bulk, origin_queries, queries, team_queries, version_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import EnvironmentRow, Module, PublishJob, Row, Submission, User
from lemmata.store.team_tables import Review

R = TypeVar("R", bound=Row)
_ROOTS_SHOWN = 10


def require(session: Session, table: type[R], uid: str, noun: str) -> R:
    if (row := queries.by_uid(session, table, uid)) is None:
        raise NotFound(f"There is no {noun} with the id `{uid[:200]}`.")
    return row


def conflicts(session: Session) -> list[str]:
    return [row.name for row in queries.by_ids(session, Module, GraphStore(session).conflicts()).values()]


def _state(row: Module, node: TheoremState | None, submitted: bool, stale: bool) -> wire.State:
    if row.outdated:
        return "stale"
    if node is None or not node.is_open:
        return "verified" if row.verified else "ready-for-verification"
    if node.live_sketches:
        return "conditional"
    return "submitted" if submitted else "stale" if stale else "open"


def states(session: Session, rows: Sequence[Module], nodes: dict[int, TheoremState]) -> dict[int, wire.State]:
    ids = [row.id for row in rows]
    submitted, stale = queries.awaiting_verdict(session, ids), queries.with_stale_evidence(session, ids)
    return {row.id: _state(row, nodes.get(row.id), row.id in submitted, row.id in stale) for row in rows}


class _Authored(Protocol):
    author_id: int


def authors(session: Session, rows: Iterable[_Authored]) -> dict[int, wire.Author]:
    users = queries.by_ids(session, User, {row.author_id for row in rows})
    return {id: wire.Author(user.uid, user.username) for id, user in users.items()}


def _nodes(session: Session, rows: Sequence[Module]) -> dict[int, TheoremState]:
    return GraphStore(session).theorems([row.id for row in rows if row.kind == "problem"])


def _summary(row: Module, node: TheoremState | None) -> wire.TheoremSummary:
    return wire.TheoremSummary(
        theorem_id=row.uid,
        theorem_name=row.name,
        theorem_title=row.title,
        status=node.status.value if node else "Definition",
        module=row.module,
        path=path_of(row.module),
        type=row.type,
        tags=row.tags,
        created_at=row.created_at,
        deprecated_at=row.deprecated_at,
    )


def summaries(session: Session, rows: Sequence[Module]) -> list[wire.TheoremSummary]:
    nodes = _nodes(session, rows)
    return [_summary(row, nodes.get(row.id)) for row in rows]


def review(row: Review, author: wire.Author) -> wire.Review:
    return wire.Review(
        audit_id=row.uid,
        reviewer_id=author.id,
        reviewer_username=author.username,
        decision=row.decision,
        comment=row.comment,
        created_at=row.created_at,
        answered_by=row.answer,
    )


def reviews_of(session: Session, theorems: Collection[int]) -> dict[int, list[wire.Review]]:
    rows = team_queries.reviews(session, theorems)
    people, found = authors(session, rows), {id: list[wire.Review]() for id in theorems}
    for row in rows:
        found[row.theorem_id].append(review(row, people[row.author_id]))
    return found


def _compact(row: Module, node: TheoremState | None, content: bytes) -> wire.CompactTheorem:
    text = content.decode()
    return wire.CompactTheorem(
        **vars(_summary(row, node)),
        preamble=text[: row.preamble_length],
        formal_statement=text[row.preamble_length :],
        definition=text if row.kind == "definition" else "",
    )


def compact(session: Session, rows: Sequence[Module]) -> list[wire.CompactTheorem]:
    nodes, texts = _nodes(session, rows), bulk.contents(session, [row.sha256 for row in rows])
    return [_compact(row, nodes.get(row.id), texts[row.sha256]) for row in rows]


def duplicates(session: Session, rows: Collection[Module]) -> dict[int, wire.Duplicate]:
    return {
        id: wire.Duplicate(first.uid, first.name) for id, first in queries.first_with_same_type(session, rows).items()
    }


def theorems(project: Project, session: Session, rows: Sequence[Module]) -> list[wire.Theorem]:
    ids = [row.id for row in rows]
    nodes = _nodes(session, rows)
    reviews, repeats = reviews_of(session, ids), duplicates(session, rows)
    people, texts = authors(session, rows), bulk.contents(session, [row.sha256 for row in rows])
    inherited = origin_queries.placeholders_under(session, rows[0]) if len(ids) == 1 else []
    revision, state = mathlib_revision(project.workspace.root), states(session, rows, nodes)

    def shown(row: Module) -> wire.Theorem:
        node = nodes.get(row.id)
        return wire.Theorem(
            **vars(_compact(row, node, texts[row.sha256])),
            state=state[row.id],
            version=row.version,
            replaced_by=row.replaced_by,
            duplicate_of=repeats.get(row.id),
            conflict=node is not None and node.conflict,
            natural_language_statement=row.prose,
            source=row.source,
            created_by=people[row.author_id].id,
            created_by_username=people[row.author_id].username,
            mathlib_rev=revision,
            findings=msgspec.convert(row.findings, list[wire.ProbeFinding]),
            placeholders=inherited or row.placeholders or [],
            audits=reviews[row.id],
        )

    return [shown(row) for row in rows]


def theorem(project: Project, reference: str) -> wire.Theorem:
    """Returns a statement or a definition file."""
    with project.reading() as session:
        return theorems(project, session, [project.module(session, reference)])[0]


def _definition_keys(shown: wire.CompactTheorem) -> dict[str, Any]:
    names = {"definition_name": shown.theorem_name, "definition_title": shown.theorem_title}
    return vars(shown) | names | {"definition_id": shown.theorem_id}


def definition_summary(shown: wire.CompactTheorem) -> wire.DefinitionSummary:
    return wire.DefinitionSummary(**_definition_keys(shown))


def as_definition(shown: wire.Theorem) -> wire.Definition:
    return wire.Definition(**_definition_keys(shown))


def definition_id(project: Project, reference: str) -> str:
    """Returns the id of a definition file, even if a statement has the same name."""
    with project.database.reading() as session:
        is_named = col(Module.name).in_(spellings(reference))
        named = session.exec(queries.discoverable("definition", None, True).where(is_named)).first()
        if (found := named or queries.find_module(session, reference)) and found.kind == "definition":
            return found.uid
    raise NotFound(f"There is no definition `{reference[:200]}`.")


def environments(project: Project) -> wire.Environments:
    revision, pin = mathlib_revision(project.workspace.root), pin_of(project.workspace.root)
    name = f"Mathlib {revision[:7]} (Lean {version_in(pin)})" if revision else f"Lean {version_in(pin)}"
    return wire.Environments([wire.Environment(revision, pin, name, is_default=True)])


def submissions(session: Session, rows: Sequence[Submission]) -> list[wire.Submission]:
    targets = queries.by_ids(session, Module, {row.theorem_id for row in rows})
    authors = queries.by_ids(session, User, {row.author_id for row in rows})
    environments = queries.by_ids(session, EnvironmentRow, {row.environment_id for row in rows if row.environment_id})

    def shown(row: Submission) -> wire.Submission:
        target, author, environment = (
            targets[row.theorem_id],
            authors[row.author_id],
            environments.get(row.environment_id or 0),
        )
        stale_reason = row.stale_reason or ("restated" if row.path and target.replaced_by else "")
        # The row's own columns have the protocol's names. Its numbers give way to UUIDs.
        return msgspec.convert(
            vars(row)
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
        [shown] = submissions(session, [require(session, Submission, uid, "submission")])
    return with_ledger_warnings(project, shown)


def as_stored(project: Project, row: Submission) -> wire.Submission:
    """Shows a row as it is, whatever has happened to the submission since."""
    with project.database.reading() as session:
        return submissions(session, [row])[0]


def with_ledger_warnings(project: Project, shown: wire.Submission) -> wire.Submission:
    """Tells the author of an accepted proof if the workspace's files cannot be written."""
    if project.ledger.warnings and shown.status in wire.ACCEPTING:
        return replace(shown, warnings=[*shown.warnings, *map(for_caller, project.ledger.warnings)])
    return shown


def solution(project: Project, uid: str) -> wire.Solution:
    with project.reading() as session:
        return wire.Solution(queries.content(session, require(session, Submission, uid, "submission").sha256).decode())


def submissions_of(
    project: Project, reference: str, statuses: Collection[str], first: bool, limit: int, offset: int
) -> wire.Submissions:
    if unknown := sorted(set(statuses).difference(get_args(wire.Verdict))):
        raise BadInput(f"`status`: `{unknown[0][:200]}` is not one of {', '.join(get_args(wire.Verdict))}.")
    with project.reading() as session:
        theorem = project.theorem(session, reference).id
        if first:
            total = len(rows := queries.first_accepted(session, theorem))
        else:
            rows, total = queries.page(session, queries.submissions_of(theorem, statuses), limit, offset)
        return wire.Submissions(submissions(session, rows), total)


def own_submissions(project: Project, user: User, limit: int, offset: int) -> wire.OwnSubmissions:
    with project.reading() as session:
        rows, total = queries.page(session, queries.submissions_by(user.id), limit, offset)
        counts = queries.count_verdicts(session, user.id)
        accepted, failed = (sum(counts.get(status, 0) for status in kind) for kind in (wire.ACCEPTING, wire.REJECTING))
        stats = wire.SubmissionStats(total, accepted, failed, counts.get("PENDING", 0))
        return wire.OwnSubmissions(submissions(session, rows), total, stats)


def _jobs(session: Session, jobs: Sequence[PublishJob]) -> list[wire.PublishJob]:
    modules = queries.by_ids(session, Module, {job.module_id for job in jobs if job.module_id})
    repeats = duplicates(session, modules.values())

    def shown(job: PublishJob) -> wire.PublishJob:
        module = modules.get(job.module_id or 0)
        return wire.PublishJob(
            id=job.uid,
            kind=job.kind,
            status=job.status,
            file=job.file,
            name=module.name if module else job.request.get("theorem_name") or job.request.get("definition_name", ""),
            path=path_of(module.module) if module else "",
            theorem_id=module.uid if module else None,
            reason=job.reason,
            error_message=job.error_message,
            messages=msgspec.convert(job.messages, list[wire.Message]),
            existing=job.existing,
            duplicate_of=repeats.get(job.module_id or 0),
            created_at=job.created_at,
            definitions=(job.request.get("definition") or job.request.get("preamble") or "") if job.request else None,
            **{key: value for key, value in job.request.items() if key in wire.PublishJob.__dataclass_fields__},
        )

    return [shown(job) for job in jobs]


def publish_jobs(project: Project, uids: Sequence[str]) -> wire.PublishJobs:
    with project.database.reading() as session:
        found = {job.uid: job for job in queries.by_uids(session, PublishJob, uids)}
        jobs = [found.get(uid) or require(session, PublishJob, uid, "publish job") for uid in uids]
        shown = [
            replace(job, warnings=[*map(for_caller, project.ledger.warnings)]) if job.status == "PUBLISHED" else job
            for job in _jobs(session, jobs)
        ]
        return wire.PublishJobs(shown, len(jobs))


def own_publish_jobs(
    project: Project,
    user: User,
    kind: Kind | None,
    status: wire.JobStatus | None,
    running: Collection[str],
    limit: int,
    offset: int,
) -> wire.PublishJobs:
    with project.database.reading() as session:
        jobs, total = queries.page(session, queries.jobs_by(user.id, kind, status, running), limit, offset)
        return wire.PublishJobs(_jobs(session, jobs), total)


def registered_files(project: Project) -> wire.RegisteredFiles:
    with project.reading() as session:
        stale = bulk.awaiting_recheck(session)
    return wire.RegisteredFiles(project.ledger.files(), project.ledger.drift(), stale, project.ledger.question)


def status(project: Project) -> wire.ProjectStatus:
    drift, unsynced, set_aside = project.ledger.drift(), project.ledger.unsynced(), project.ledger.set_aside()
    with project.reading() as session:
        graph = GraphStore(session)
        roots = queries.roots(session, _ROOTS_SHOWN)
        nodes = graph.theorems([root.id for root in roots])
        return wire.ProjectStatus(
            workspace=for_caller(str(project.workspace.root)),
            toolchain=pin_of(project.workspace.root),
            theorems={status.value: count for status, count in version_queries.count_theorems(session).items()},
            definitions=queries.count_definitions(session),
            submissions=version_queries.count_submissions(session),
            roots=[wire.Root(root.uid, root.name, nodes[root.id].status.value) for root in roots],
            conflicts=conflicts(session),
            drift=drift,
            stale=queries.count_stale(session),
            awaiting_probes=queries.count_unprobed(session),
            unsynced=unsynced,
            set_aside=len(set_aside),
            waiting_for=project.ledger.question or for_caller(project.readiness.obstacle),
        )

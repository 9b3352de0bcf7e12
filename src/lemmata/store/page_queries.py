"""What the pages read. Where a query takes a `root`, it covers what is under that theorem, or with None everything."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, func, literal, select, true
from sqlmodel import Session, col
from sqlmodel import select as select_rows
from sqlmodel.sql.expression import SelectOfScalar

from lemmata.graph import Status
from lemmata.store import queries, team_queries
from lemmata.store.bulk import rows_for
from lemmata.store.frontier import modules, submissions
from lemmata.store.graph_source import IS_LEAF, edges, nodes, sketches
from lemmata.store.tables import Audit, Module, PublishJob, Submission
from lemmata.store.task_tables import TaskSubmission
from lemmata.store.team_tables import Comment, LeafClaim, Mention
from lemmata.wire import ACCEPTING

DRAWN = sketches.join(submissions, submissions.c.id == sketches.c.id).join(edges, edges.c.sketch == sketches.c.id)
IS_DRAWN = ~sketches.c.deprecated & (submissions.c.stale_reason != "superseded")
_COUNTS = ~sketches.c.stale & (sketches.c.live | sketches.c.complete)
_IS_CURRENT = nodes.c.id.not_in(select(modules.c.id).where(modules.c.replaced_by.is_not(None)).correlate(None))


def _under(root: int | None, theorem: Any) -> ColumnElement[bool]:
    return true() if root is None else beneath(nodes.c.id == root, theorem)


def beneath(is_root: ColumnElement[bool], theorem: Any) -> ColumnElement[bool]:
    """Returns the condition that a theorem is one of some nodes, or lies under one."""
    found = select(nodes.c.id).where(is_root).cte(recursive=True)
    found = found.union(
        select(edges.c.child).select_from(DRAWN.join(found, sketches.c.parent == found.c.id)).where(IS_DRAWN)
    )
    return col(theorem).in_(select(found.c.id))


def standing(session: Session, root: int | None) -> Sequence[Module]:
    """Returns the statements that are not withdrawn and, with no root, the definitions too."""
    query = select_rows(Module).where(col(Module.withdrawn_at).is_(None), _under(root, Module.id))
    return session.exec(query.order_by(col(Module.id))).all()


def branches(session: Session, theorems: Collection[int]) -> Iterator[Any]:
    """Returns a row for each child of each sketch of these theorems, in order, ending with the child's status."""
    query = (
        select(*sketches.c["parent", "live", "circular", "stale"], *submissions.c["uid", "status", "proof_type"])
        .add_columns(modules.c.uid.label("child"), nodes.c.status.label("child_status"))
        .select_from(DRAWN.join(modules, modules.c.id == edges.c.child).join(nodes, nodes.c.id == edges.c.child))
        .where(IS_DRAWN)
        .order_by(sketches.c.order, sketches.c.id, edges.c.ordinal)
    )
    return rows_for(session, query, sketches.c.parent, theorems)


def parents(session: Session, theorems: Collection[int]) -> Iterator[tuple[int, str]]:
    """Yields each of these theorems with the UUID of each theorem that has it as a child."""
    query = select(edges.c.child, modules.c.uid).select_from(DRAWN.join(modules, modules.c.id == sketches.c.parent))
    return rows_for(session, query.where(IS_DRAWN).order_by(sketches.c.parent), edges.c.child, theorems)


def edges_above(session: Session, theorems: Collection[int]) -> Sequence[Any]:
    """Returns each edge that leads up from these theorems: the UUIDs of child and parent, and whether it counts."""
    found = select(nodes.c.id).where(nodes.c.id.in_(theorems)).cte(recursive=True)
    found = found.union(
        select(sketches.c.parent).select_from(DRAWN.join(found, edges.c.child == found.c.id)).where(IS_DRAWN)
    )
    child, parent = modules.alias(), modules.alias()
    query = (
        select(child.c.uid, parent.c.uid, _COUNTS)
        .select_from(DRAWN.join(child, child.c.id == edges.c.child).join(parent, parent.c.id == sketches.c.parent))
        .where(IS_DRAWN, edges.c.child.in_(select(found.c.id)))
        .order_by(sketches.c.id, edges.c.ordinal)
    )
    return session.connection().execute(query).all()


def counting_sketches(session: Session, tops: Collection[int] | None) -> Sequence[Any]:
    """Returns a row for each child of each sketch that is live or complete, and one for a sketch that has none.

    With `tops`, it covers only those theorems and what such sketches lead to from them.
    """
    query = (
        select(*sketches.c["id", "parent", "disproof", "complete"], edges.c.child)
        .select_from(sketches.outerjoin(edges, edges.c.sketch == sketches.c.id))
        .where(_COUNTS)
        .order_by(sketches.c.order, sketches.c.id, edges.c.ordinal)
    )
    if tops is not None:
        found = select(nodes.c.id).where(nodes.c.id.in_(tops)).cte(recursive=True)
        below = sketches.join(found, sketches.c.parent == found.c.id).join(edges, edges.c.sketch == sketches.c.id)
        found = found.union(select(edges.c.child).select_from(below).where(_COUNTS))
        query = query.where(sketches.c.parent.in_(select(found.c.id)))
    return session.connection().execute(query).all()


def definitions(session: Session) -> Sequence[Any]:
    """Returns the id, module and imports of each definition file that is not withdrawn."""
    query = select(*modules.c["id", "module", "imports"])
    return (
        session.connection()
        .execute(query.where(modules.c.kind == "definition", modules.c.withdrawn_at.is_(None)))
        .all()
    )


def imports_of_statements(session: Session, ids: Collection[int]) -> dict[int, list[str]]:
    return dict(rows_for(session, select(*modules.c["id", "imports"]), modules.c.id, ids))


def imports_of_submissions(session: Session, ids: Collection[int]) -> dict[int, list[str] | None]:
    return dict(rows_for(session, select(submissions.c.id, submissions.c.details["imports"]), submissions.c.id, ids))


def root_ids(session: Session) -> Sequence[int]:
    """Returns the theorems that have been broken down, that no sketch uses, and that are not deprecated."""
    query = queries.all_roots().where(col(Module.deprecated_at).is_(None)).with_only_columns(col(Module.id))
    return session.scalars(query).all()


def claims_on(session: Session, theorems: Collection[int]) -> list[LeafClaim]:
    return queries.among(session, team_queries.held_claims(), LeafClaim.theorem_id, theorems)


def claims(root: int | None) -> SelectOfScalar[LeafClaim]:
    return team_queries.held_claims().where(_under(root, LeafClaim.theorem_id))


def leaves(session: Session, limit: int, offset: int) -> tuple[list[int], int]:
    """Returns a page of the whole workspace's leaves, best first, and how many there are."""
    shown = queries.discoverable(None).whereclause
    query = (
        select_rows(nodes.c.id)
        .join(modules, modules.c.id == nodes.c.id)
        .where(IS_LEAF, ~modules.c.outdated, true() & shown)
    )
    page, total = queries.page(session, query.order_by(nodes.c.closability.desc(), nodes.c.id), limit, offset)
    return list(page), total


def latest_submissions(session: Session, theorems: Collection[int], limit: int) -> list[Submission]:
    """Returns at most `limit` submissions for each theorem, newest first."""
    rank = func.row_number().over(partition_by=submissions.c.theorem_id, order_by=submissions.c.id.desc())
    ranked = select(submissions.c.id, rank.label("rank")).where(submissions.c.theorem_id.in_(theorems)).subquery()
    query = select_rows(Submission).where(col(Submission.id).in_(select(ranked.c.id).where(ranked.c.rank <= limit)))
    return list(session.exec(query.order_by(col(Submission.id).desc())))


def submission_uids(session: Session, theorems: Collection[int], even_unaccepted: bool) -> set[str]:
    rows = rows_for(session, select(*submissions.c["uid", "status"]), submissions.c.theorem_id, theorems)
    return {uid for uid, status in rows if even_unaccepted or status in ACCEPTING}


def closing_submissions(session: Session, theorems: Collection[int]) -> Sequence[Submission]:
    """Returns for each theorem the first proof, and the first disproof, that is whole and still evidence."""
    first = (
        select(func.min(submissions.c.id))
        .where(submissions.c.theorem_id.in_(theorems), submissions.c.status == "ACCEPTED")
        # Written so, it does not tempt the planner with the index on this column, which nearly all rows share.
        .where(func.length(submissions.c.stale_reason) == 0)
        .group_by(submissions.c.theorem_id, submissions.c.proof_type)
    )
    return session.exec(select_rows(Submission).where(col(Submission.id).in_(first)).order_by(col(Submission.id))).all()


def mentioned(session: Session, uids: Collection[str]) -> set[str]:
    return set(session.exec(select_rows(Mention.target).where(col(Mention.target).in_(uids)).distinct()))


def tally(session: Session, root: int | None) -> Sequence[Any]:
    """Returns how many theorems there are of each status, with and without a live sketch."""
    sketched = (nodes.c.live_sketches > 0).label("sketched")
    query = select(nodes.c.status, sketched, func.count()).where(_IS_CURRENT, _under(root, nodes.c.id))
    return session.connection().execute(query.group_by(nodes.c.status, sketched)).all()


def _running_count(session: Session, times: Any, step: int) -> list[tuple[datetime, int]]:
    """Returns a running count at the first moment, the last, and every `step`th between."""
    moments = times.subquery()
    rank, total = func.row_number().over(order_by=moments.c.at.nulls_first()), func.count().over()
    ranked = select(moments.c.at, rank.label("rank"), total.label("total")).subquery()
    kept = ((ranked.c.rank - 1) % step == 0) | (ranked.c.rank == ranked.c.total)
    query = select(ranked.c.at, ranked.c.rank).where(kept).order_by(ranked.c.rank)
    return [(at, count) for at, count in session.connection().execute(query)]


def stated_over_time(session: Session, root: int | None, step: int) -> list[tuple[datetime, int]]:
    times = select(modules.c.created_at.label("at")).join(nodes, nodes.c.id == modules.c.id)
    return _running_count(session, times.where(_IS_CURRENT, _under(root, nodes.c.id)), step)


def proved_over_time(session: Session, root: int | None, step: int) -> list[tuple[datetime, int]]:
    """Returns a running count, over time, of the theorems that are Proved now."""
    times = (
        select(func.min(submissions.c.accepted_at).label("at"))
        .select_from(sketches.join(submissions, submissions.c.id == sketches.c.id))
        .join(nodes, nodes.c.id == sketches.c.parent)
        .where(nodes.c.status == Status.PROVED, ~sketches.c.disproof, ~sketches.c.stale, sketches.c.complete)
        .where(_IS_CURRENT, _under(root, nodes.c.id))
        .group_by(nodes.c.id)
    )
    return _running_count(session, times, step)


def pending(root: int | None) -> SelectOfScalar[Submission]:
    query = select_rows(Submission).where(Submission.status == "PENDING", _under(root, Submission.theorem_id))
    return query.order_by(col(Submission.id))


def count_pending_jobs(session: Session) -> int:
    return session.exec(select_rows(func.count()).where(PublishJob.status == "PENDING")).one()


def judged(root: int | None) -> SelectOfScalar[Submission]:
    query = select_rows(Submission).where(Submission.status != "PENDING", _under(root, Submission.theorem_id))
    return query.order_by(col(Submission.id).desc())


def comments(root: int | None) -> SelectOfScalar[Comment]:
    return team_queries.comments().where(_under(root, Comment.theorem_id))


def replies(comments: Collection[int]) -> SelectOfScalar[Comment]:
    return team_queries.comments(include_deleted=True).where(col(Comment.parent_id).in_(comments))


def comments_starting(words: str) -> SelectOfScalar[Comment]:
    return team_queries.comments().where(col(Comment.body).startswith(words, autoescape=True))


def results_by_author(session: Session, phases: Collection[str]) -> Sequence[Any]:
    """Returns, for each author and verdict: how many, their milliseconds in these phases, and the last's time."""
    timings = (submissions.c.details["timings_ms", phase].as_float() for phase in phases)
    milliseconds = sum((func.coalesce(func.sum(timing), 0) for timing in timings), literal(0.0))
    keys = submissions.c["author_id", "status"]
    query = select(*keys, func.count(), milliseconds, func.max(submissions.c.created_at)).group_by(*keys)
    return session.connection().execute(query).all()


def task_results_by_author(session: Session) -> Sequence[Any]:
    """Returns, for each author and result: how many submissions for tasks, and the last's time."""
    keys = col(TaskSubmission.author_id), col(TaskSubmission.result)
    query = select(*keys, func.count(), func.max(TaskSubmission.created_at)).group_by(*keys)
    return session.connection().execute(query).all()


def last_audit(session: Session, theorem_name: str | None) -> Audit | None:
    """Returns the newest audit, or the newest of this theorem or of every goal."""
    query = select_rows(Audit).order_by(col(Audit.id).desc()).limit(1)
    if theorem_name:
        query = query.where(col(Audit.certificate)["theorem_name"].as_string().in_([theorem_name, ""]))
    return session.exec(query).first()

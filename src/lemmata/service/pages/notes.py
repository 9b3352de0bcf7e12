"""Comments in threads: each reply under what it answers."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlmodel import Session
from sqlmodel.sql.expression import SelectOfScalar

from lemmata import wire
from lemmata.service.team import discussion
from lemmata.store import page_queries, queries, team_queries
from lemmata.store.team_tables import Comment

_CONTEXT = 5
"""For each comment that is asked for, how many more of its thread may come with it."""


@dataclass(frozen=True)
class Note:
    comment: wire.Comment
    depth: int
    parent: wire.Comment | None


@dataclass(frozen=True)
class Discussion:
    notes: Sequence[Note]
    """The newest thread first, and in a thread the oldest reply."""
    is_cut: bool


NONE = Discussion((), False)


def about(session: Session, targets: Collection[str], limit: int) -> Discussion:
    """Returns the threads of the latest comments that are on, or link to, one of these UUIDs."""
    return threads(session, team_queries.comments(targets=targets), limit)


def threads(session: Session, query: SelectOfScalar[Comment], limit: int, with_replies: bool = True) -> Discussion:
    """Returns the first comments of a query, with what they answer and, unless told not to, with their replies."""
    found = session.exec(query.limit(limit + 1)).all()
    rows, most = {row.id: row for row in found[:limit]}, limit * (1 + _CONTEXT)
    while len(rows) < most and (above := {row.parent_id for row in rows.values() if row.parent_id} - rows.keys()):
        rows |= queries.by_ids(session, Comment, above)
    layer = list(rows) if with_replies else []
    while layer and len(rows) < most:
        replies = session.exec(page_queries.replies(layer).limit(most))
        below = [row for row in replies if row.id not in rows][: most - len(rows)]
        rows |= {row.id: row for row in below}
        layer = [row.id for row in below]
    return Discussion(_arranged(session, rows), len(found) > limit or len(rows) >= most)


def _arranged(session: Session, rows: dict[int, Comment]) -> list[Note]:
    replies = defaultdict[int | None, list[int]](list)
    for id, row in sorted(rows.items(), reverse=True):
        if not row.deleted_at or replies[id]:  # a deleted comment keeps its place only for its replies
            replies[row.parent_id if row.parent_id in rows else None].append(id)
    shown = dict(zip(rows, discussion.shown(session, list(rows.values())), strict=True))
    notes, pending = [], [(id, 0) for id in reversed(replies[None])]
    while pending:
        id, depth = pending.pop()
        notes.append(Note(shown[id], depth, shown.get(rows[id].parent_id or 0)))
        pending += ((reply, depth + 1) for reply in replies[id])
    return notes

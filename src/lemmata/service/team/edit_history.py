"""The past versions of descriptions and milestones."""

from collections.abc import Mapping

from sqlmodel import Session

from lemmata import wire
from lemmata.service.core.project import Project
from lemmata.service.reading import theorems
from lemmata.store import queries, team_queries
from lemmata.store.tables import User
from lemmata.store.team_tables import Edit, Milestone

DESCRIPTION = "natural_language_statement"


def record(
    session: Session, user: User, subject: str, old: Mapping[str, object], new: Mapping[str, object], reason: str | None
) -> None:
    """Keeps the values that differ, if any do. `old` is empty for what has just been made."""
    if changed := {key: value for key, value in new.items() if key not in old or old[key] != value}:
        before = {key: old[key] for key in changed if key in old}
        session.add(
            Edit(subject=subject, author_id=user.id, old_values=before, new_values=changed, reason=reason or None)
        )


def description_versions(project: Project, reference: str, limit: int, offset: int) -> wire.DescriptionVersions:
    """Returns the text after each edit, newest first, and last the text before the first."""
    with project.reading() as session:
        module = project.module(session, reference)
        edits = team_queries.edits(module.uid)
        rows, count = queries.page(session, edits, limit, offset)
        authors = theorems.authors(session, rows)
        versions = [
            wire.DescriptionVersion(
                id=row.uid,
                content=row.new_values[DESCRIPTION],
                reason=row.reason,
                created_at=row.created_at,
                is_original=False,
                editor=authors[row.author_id],
            )
            for row in rows
        ]
        if count and offset <= count < offset + limit:
            original = session.exec(edits.offset(count - 1)).one().old_values[DESCRIPTION]
            versions.append(
                wire.DescriptionVersion(
                    id=module.uid,
                    content=original,
                    reason=None,
                    created_at=module.created_at,
                    is_original=True,
                    editor=None,
                )
            )
    return wire.DescriptionVersions(module.uid, versions, wire.Pagination(limit, offset, count + 1 if count else 0))


def of_milestone(project: Project, uid: str, limit: int, offset: int) -> wire.MilestoneHistory:
    with project.reading() as session:
        theorems.require(session, Milestone, uid, "milestone")
        rows, total = queries.page(session, team_queries.edits(uid), limit, offset)
        authors = theorems.authors(session, rows)
    events = [
        wire.MilestoneEvent(
            id=row.id,
            event_type="updated" if row.old_values else "created",
            changed_fields=list(row.new_values),
            old_values=row.old_values,
            new_values=row.new_values,
            changed_by=authors[row.author_id],
            reason=row.reason,
            created_at=row.created_at,
        )
        for row in rows
    ]
    return wire.MilestoneHistory(uid, events, wire.Pagination(limit, offset, total))

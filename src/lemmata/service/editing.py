"""The little that may change about a registered statement or a submission. Its Lean text never does."""

from datetime import datetime

from lemmata import wire
from lemmata.service import evidence, views
from lemmata.service.project import Project
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Submission, User, now


def _since(deprecated: bool | None, before: datetime | None) -> datetime | None:
    return before if deprecated is None else (before or now()) if deprecated else None


def change_theorem(project: Project, user: User, reference: str, change: wire.TheoremChange) -> wire.Theorem:
    with project.database.write_lock:
        with project.database.writing() as session:
            theorem = project.theorem(session, reference)
            project.require_author(user, theorem)
            theorem.deprecated_at = _since(change.deprecated, theorem.deprecated_at)
        project.ledger.enter([theorem])
    return views.theorem(project, theorem.uid)


def change_submission(project: Project, user: User, uid: str, change: wire.SubmissionChange) -> wire.Submission:
    with project.database.write_lock:
        with project.database.writing() as session:
            submission = views.require(session, Submission, uid, "submission")
            project.require_author(user, submission)
            submission.deprecated_at = _since(change.deprecated, submission.deprecated_at)
            submission.updated_at = now()
            if submission.path:
                deprecated = submission.deprecated_at is not None
                evidence.apply_outcome(session, GraphStore(session).set_deprecated(submission.id, deprecated))
        project.ledger.enter([submission])
    return views.submission(project, uid)

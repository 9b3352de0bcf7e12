"""The little that may change about a registered statement or a submission. Its Lean text never does."""

from collections.abc import Callable
from datetime import datetime

from sqlmodel import Session

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.service.core import evidence
from lemmata.service.core.events import announce
from lemmata.service.core.limits import EDITS
from lemmata.service.core.project import Project
from lemmata.service.reading import terms, theorems
from lemmata.service.team import discussion, edit_history, rights
from lemmata.store import team_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission, User, now
from lemmata.store.team_tables import Review

Admit = Callable[[Session, Module], None]
"""It may refuse a change, in the transaction that is to make it."""


def _since(deprecated: bool | None, before: datetime | None) -> datetime | None:
    if deprecated is None:
        return before
    return (before or now()) if deprecated else None


def change_theorem(
    project: Project, user: User, reference: str, change: wire.TheoremChange, admit: Admit = lambda *_: None
) -> wire.Theorem:
    """Changes the description or the deprecation of a statement or a definition file."""
    project.limits.spend(user, {EDITS: 1})
    tags = None if change.tags is None else terms.tags_of(change.tags)
    given = {
        "title": change.theorem_title,
        "prose": change.natural_language_statement,
        "source": change.source,
        "tags": tags,
    }
    with project.database.writing() as session:
        theorem = project.module(session, reference)
        rights.require_author(user, theorem)
        admit(session, theorem)
        if change.deprecated:
            rights.require_may_remove(session, user, theorem, "deprecate")
        theorem.deprecated_at = _since(change.deprecated, theorem.deprecated_at)
        before = {edit_history.DESCRIPTION: theorem.prose}
        theorem.sqlmodel_update({key: value for key, value in given.items() if value is not None})
        edit_history.record(
            session, user, theorem.uid, before, {edit_history.DESCRIPTION: theorem.prose}, change.reason
        )
        terms.index_module(session, theorem)
        what = {True: "Deprecated", False: "Restored", None: "Changed the description"}[change.deprecated]
        discussion.record_reason(session, user, theorem, what, change.reason)
        announce(session, "changed", theorem, username=user.username)
        project.ledger.enter(session, theorem)
    return theorems.theorem(project, theorem.uid)


def review(
    project: Project, user: User, reference: str, request: wire.NewReview, admit: Admit = lambda *_: None
) -> wire.Review:
    if request.decision == "flag" and not request.comment.strip():
        raise BadInput("A flag needs a comment that says what is wrong.")
    if request.answers_flags and (request.decision == "flag" or not request.comment.strip()):
        raise BadInput("A flag is answered by a confirmation, with a comment that says why the statement is right.")
    with project.database.writing() as session:
        theorem = project.module(session, reference)
        admit(session, theorem)
        row = Review(theorem_id=theorem.id, author_id=user.id, decision=request.decision, comment=request.comment)
        if request.decision == "confirm":
            for flag in team_queries.open_flags(session, [theorem.id]):
                if request.answers_flags or flag.author_id == user.id:
                    flag.answer = row.uid
        session.add(row)
        announce(session, "changed", theorem, status=request.decision, username=user.username)
    return theorems.review(row, wire.Author(user.uid, user.username))


def change_submission(project: Project, user: User, uid: str, change: wire.SubmissionChange) -> wire.Submission:
    project.limits.spend(user, {EDITS: 1})
    with project.database.writing() as session:
        submission = theorems.require(session, Submission, uid, "submission")
        rights.require_author(user, submission)
        submission.deprecated_at = _since(change.deprecated, submission.deprecated_at)
        submission.updated_at = now()
        if change.explanation is not None:
            submission.explanation = change.explanation or None
        theorem = session.get_one(Module, submission.theorem_id)
        announce(session, "changed", theorem, subject_id=uid, username=user.username)
        if submission.path:
            deprecated = submission.deprecated_at is not None
            evidence.apply_outcome(session, GraphStore(session).set_deprecated(submission.id, deprecated))
        project.ledger.enter(session, submission)
    return theorems.submission(project, uid)

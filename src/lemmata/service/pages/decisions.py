"""Binds what a person decides on a page to what that page showed.

A form carries `seen`, a digest of what it is about. The decision is recorded only if that is still the digest.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

import msgspec
from sqlmodel import Session

from lemmata import wire
from lemmata.errors import Refused
from lemmata.service.core.project import Project
from lemmata.service.core.task_board import TaskIndex
from lemmata.service.statements import edits
from lemmata.service.tasks import submissions
from lemmata.store import task_queries, team_queries
from lemmata.store.tables import Module, User, now
from lemmata.store.task_tables import TaskSignOff, TaskSubmission
from lemmata.store.team_tables import Review

_DOUBLE_CLICK = timedelta(seconds=10)


class _Repeated(Exception):
    """The same person has just made the same decision, as by a double click."""


@dataclass(frozen=True)
class Seen:
    """The digests for the two forms of a statement's page."""

    review: str
    description: str


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:32]


def seen_of_statement(session: Session, row: Module) -> Seen:
    description = _digest(row.uid, row.replaced_by, row.title, row.prose, row.source)
    reviews = [review.uid for review in team_queries.reviews(session, [row.id])]
    return Seen(_digest(description, row.meaning, reviews), description)


def seen_of_submission(index: TaskIndex, row: TaskSubmission, check: str) -> str:
    """Returns a digest that changes with a later submission for the task, a decision on this check, or a refusal."""
    latest = max(index.board.runs_of[index.board.runs[row.id].task])
    decided = task_queries.sign_offs(index.session, [row.id])
    return _digest(row.uid, latest, [it.uid for it in decided if it.check_name == check or not it.approve])


def _has_just_made(user: User, decision: Review | TaskSignOff, comment: str) -> bool:
    """A form that has been taken is emptied, so a second press may come with no comment."""
    is_recent = now() - decision.created_at < _DOUBLE_CLICK
    return decision.author_id == user.id and is_recent and comment in ("", decision.comment)


def review(project: Project, user: User, reference: str, request: wire.NewReview, seen: str) -> None:
    def admit(session: Session, row: Module) -> None:
        adds_an_answer = request.answers_flags and team_queries.open_flags(session, [row.id])
        for last in team_queries.reviews(session, [row.id])[-1:]:
            if last.decision == request.decision and not adds_an_answer and _has_just_made(user, last, request.comment):
                raise _Repeated
        if seen != seen_of_statement(session, row).review:
            raise Refused("Nothing was recorded: the statement or its reviews have changed since you read them.")

    with suppress(_Repeated):
        edits.review(project, user, reference, request, admit)


def describe(project: Project, user: User, reference: str, change: wire.TheoremChange, seen: str) -> None:
    def admit(session: Session, row: Module) -> None:
        if (row.title, row.prose, row.source) == (
            change.theorem_title,
            change.natural_language_statement,
            change.source,
        ):
            raise _Repeated
        if seen != seen_of_statement(session, row).description:
            raise Refused("Nothing was saved: the description has changed since you began to edit it.")

    with suppress(_Repeated):
        edits.change_theorem(project, user, reference, change, admit)


def sign_off(project: Project, user: User, submission: str, request: wire.NewSignOff, seen: str) -> None:
    def admit(index: TaskIndex, row: TaskSubmission) -> None:
        for last in task_queries.sign_offs(index.session, [row.id])[-1:]:
            is_the_same = (last.approve, last.check_name) == (request.approve, request.check)
            if is_the_same and _has_just_made(user, last, request.comment):
                raise _Repeated
        if seen != seen_of_submission(index, row, request.check or ""):
            raise Refused("Nothing was recorded: since you read this, there has been another submission or decision.")

    with suppress(_Repeated):
        submissions.sign_off(project, user, submission, request, admit)

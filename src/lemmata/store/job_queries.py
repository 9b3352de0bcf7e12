"""What the queue shows of stored jobs."""

from collections.abc import Collection

from sqlmodel import Session, col, select

from lemmata.store.queries import chunks
from lemmata.store.tables import Module, PublishJob, Submission
from lemmata.store.task_tables import Task, TaskSubmission


def subjects(session: Session, uids: Collection[str]) -> dict[str, str]:
    """Returns, for each submission among these, the name of its theorem or task."""
    proofs = select(Submission.uid, Module.name).join(Module, col(Module.id) == Submission.theorem_id)
    checks = select(TaskSubmission.uid, Task.name).join(Task, col(Task.id) == TaskSubmission.task_id)
    found: dict[str, str] = {}
    for chunk in chunks(uids):
        found.update(session.exec(proofs.where(col(Submission.uid).in_(chunk))).all())
        found.update(session.exec(checks.where(col(TaskSubmission.uid).in_(chunk))).all())
    return found


def errors(session: Session, uids: Collection[str]) -> dict[str, str]:
    """Returns, for each stored job among these that has ended as ERROR, its reason."""
    found: dict[str, str] = {}
    for uid, reason, status in (
        (Submission.uid, Submission.reason, Submission.status),
        (PublishJob.uid, PublishJob.reason, PublishJob.status),
        (TaskSubmission.uid, TaskSubmission.reason, TaskSubmission.result),
    ):
        for chunk in chunks(uids):
            found.update(session.exec(select(uid, reason).where(col(uid).in_(chunk), col(status) == "ERROR")).all())
    return found

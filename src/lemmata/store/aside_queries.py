"""What is compared with the lock after a checkout, and what has been set aside."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import select as select_columns
from sqlalchemy import update
from sqlmodel import Session, col, select

from lemmata.layout import spellings
from lemmata.store.frontier import modules, submissions
from lemmata.store.graph_source import sketches
from lemmata.store.queries import HAS_FILE
from lemmata.store.tables import Module, PublishJob, SetAside, Submission
from lemmata.store.team_tables import Mention, Milestone, Mission


def module_marks(session: Session) -> Sequence[Any]:
    query = select_columns(*modules.c["id", "module", "sha256", "meaning", "replaced_by", "deprecated_at", "origin"])
    return session.connection().execute(query.where(modules.c.withdrawn_at.is_(None)).order_by(modules.c.id)).all()


def proof_marks(session: Session) -> Sequence[Any]:
    query = select_columns(*submissions.c["id", "path", "sha256", "stale_reason", "deprecated_at"], sketches.c.order)
    query = query.select_from(submissions.outerjoin(sketches, sketches.c.id == submissions.c.id))
    return session.connection().execute(query.where(HAS_FILE).order_by(submissions.c.id)).all()


def sketch_uses(session: Session) -> Sequence[Any]:
    """Returns each accepted submission, superseded or not, with its theorem, its imports and its children's modules."""
    details = submissions.c.details
    query = select_columns(*submissions.c["id", "theorem_id"], details["imports"], details["child_modules"])
    return session.connection().execute(query.where(submissions.c.path.is_not(None))).all()


def set_order(session: Session, sketch: int, order: int) -> None:
    session.connection().execute(update(sketches).where(sketches.c.id == sketch).values(order=order))


def set_aside(session: Session) -> Sequence[SetAside]:
    """Returns what is set aside, each record after the modules that it needs."""
    return session.exec(select(SetAside).order_by(col(SetAside.module_id).nulls_last(), col(SetAside.id))).all()


def completed_disproofs(session: Session) -> dict[str, str]:
    """Returns, for each disproof that is set aside with an appendix, its stored hash by the one that was sent."""
    rows = session.exec(select(Submission).join(SetAside).where(Submission.proof_type == "disprove"))
    return {row.details["sent_sha256"]: row.sha256 for row in rows if "sent_sha256" in row.details}


def module_set_aside_since(session: Session, path: str, moment: datetime) -> int | None:
    query = select(SetAside.module_id).where(SetAside.path == path, SetAside.created_at >= moment)
    return session.exec(query.order_by(col(SetAside.id).desc())).first()


def has_module_named(session: Session, name: str) -> bool:
    return (
        session.exec(select(SetAside.id).join(Module).where(col(Module.name).in_(spellings(name)))).first() is not None
    )


def pending_hashes(session: Session) -> set[str]:
    jobs = select(PublishJob.sha256).where(PublishJob.status == "PENDING")
    return {*session.exec(jobs), *session.exec(select(Submission.sha256).where(Submission.status == "PENDING"))}


def deferred(session: Session) -> Sequence[Submission]:
    """Returns the submissions that were waiting for a verdict when something that they need was set aside."""
    query = select(Submission).where(Submission.status == "ERROR", Submission.reason == "set_aside")
    return session.exec(query.order_by(col(Submission.id))).all()


def move_goals(session: Session, old: int, new: int) -> None:
    for table in (Mission, Milestone):
        session.connection().execute(update(table).where(col(table.theorem_id) == old).values(theorem_id=new))


def share_notes(session: Session, old: Module, new: Module) -> None:
    for comment in session.exec(select(Mention.comment_id).where(Mention.target == old.uid)).all():
        session.merge(Mention(target=new.uid, comment_id=comment))

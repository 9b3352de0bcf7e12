"""Queries on the tables in `tables`."""

import hashlib
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import exists, func, update
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from lemmata.graph import Status
from lemmata.layout import STATEMENT_PREFIX, Kind, slug_of
from lemmata.store.graph_tables import Edge, Node, Sketch
from lemmata.store.tables import Content, Module, PublishJob, Row, Submission, User, now
from lemmata.wire import Verdict

R = TypeVar("R", bound=Row)
T = TypeVar("T")


def _chunks(items: Collection[T]) -> list[list[T]]:
    """Databases limit the number of parameters in a statement."""
    remaining = iter(items)
    return list(iter(lambda: list(islice(remaining, 5000)), []))


def by_uid(session: Session, table: type[R], uid: str) -> R | None:
    return session.exec(select(table).where(table.uid == uid)).first()


def by_uids(session: Session, table: type[R], uids: Collection[str]) -> list[R]:
    return [row for chunk in _chunks(uids) for row in session.exec(select(table).where(col(table.uid).in_(chunk)))]


def by_ids(session: Session, table: type[R], ids: Collection[int]) -> dict[int, R]:
    rows = (session.exec(select(table).where(col(table.id).in_(chunk))) for chunk in _chunks(ids))
    return {row.id: row for found in rows for row in found}


def page(session: Session, query: SelectOfScalar[T], limit: int, offset: int) -> tuple[Sequence[T], int]:
    total = session.exec(select(func.count()).select_from(query.order_by(None).subquery())).one()
    return session.exec(query.limit(limit).offset(offset)).all(), total


def user_named(session: Session, username: str) -> User:
    if (user := session.exec(select(User).where(User.username == username)).first()) is None:
        session.add(user := User(username=username))
        session.flush()
    return user


def keep_content(session: Session, data: bytes) -> str:
    sha256 = hashlib.sha256(data).hexdigest()
    if session.exec(select(Content.sha256).where(Content.sha256 == sha256)).first() is None:
        session.add(Content(sha256=sha256, data=data))
        session.flush()
    return sha256


def content(session: Session, sha256: str) -> bytes:
    return session.exec(select(Content.data).where(Content.sha256 == sha256)).one()


def module_named(session: Session, module: str) -> Module | None:
    return session.exec(select(Module).where(Module.module == module)).first()


def module_folded(session: Session, folded: str) -> Module | None:
    return session.exec(select(Module).where(Module.folded == folded)).first()


def find_module(session: Session, reference: str) -> Module | None:
    """By Lean name, id or slug. A statement comes before a definition file of the same name."""
    named = select(Module).where(Module.name == reference).order_by(col(Module.kind).desc())
    return (
        session.exec(named).first()
        or by_uid(session, Module, reference)
        or (module_named(session, STATEMENT_PREFIX + reference) if reference == slug_of(reference) else None)
    )


def names_near(session: Session, name: str) -> list[str]:
    """Candidates for a suggestion, from the index alone."""
    statements = select(Module.name).where(Module.kind == "problem").limit(200)
    after = statements.where(Module.name >= name).order_by(col(Module.name))
    before = statements.where(Module.name < name).order_by(col(Module.name).desc())
    return [*session.exec(before), *session.exec(after)]


def modules_of_kind(kind: Kind, name: str | None = None, status: Status | None = None) -> SelectOfScalar[Module]:
    query = select(Module).where(Module.kind == kind).order_by(col(Module.id))
    query = query.where(Module.name == name) if name else query
    return query.join(Node, col(Node.id) == Module.id).where(Node.status == status) if status else query


def module_files(session: Session) -> Sequence[tuple[int, str]]:
    return session.exec(select(Module.id, Module.module).order_by(col(Module.id))).all()


def proof_files(session: Session) -> Sequence[tuple[int, Any]]:
    accepted = select(Submission.id, Submission.path).where(col(Submission.path).is_not(None))
    return session.exec(accepted.order_by(col(Submission.id))).all()


def count_definitions(session: Session) -> int:
    return session.exec(select(func.count()).where(Module.kind == "definition")).one()


def roots(session: Session, limit: int) -> Sequence[Module]:
    """Theorems that have been broken down and that no sketch uses."""
    has_children = exists().where(col(Sketch.parent) == Module.id, col(Edge.sketch) == Sketch.id)
    is_child = exists().where(col(Edge.child) == Module.id)
    return session.exec(select(Module).where(~is_child, has_children).order_by(col(Module.id)).limit(limit)).all()


def submissions_of(theorem: int, statuses: Collection[str] = ()) -> SelectOfScalar[Submission]:
    query = select(Submission).where(Submission.theorem_id == theorem).order_by(col(Submission.id))
    return query.where(col(Submission.status).in_(statuses)) if statuses else query


def same_bytes(session: Session, theorem: int, sha256: str) -> Sequence[Submission]:
    return session.exec(submissions_of(theorem).where(Submission.sha256 == sha256)).all()


def awaiting_verdict(session: Session, theorems: Collection[int]) -> set[int]:
    pending = select(Submission.theorem_id).where(Submission.status == "PENDING")
    return set(session.exec(pending)).intersection(theorems)


def pending_submissions(session: Session) -> Sequence[Submission]:
    return session.exec(select(Submission).where(Submission.status == "PENDING").order_by(col(Submission.id))).all()


def pending_jobs(session: Session) -> Sequence[PublishJob]:
    return session.exec(select(PublishJob).where(PublishJob.status == "PENDING").order_by(col(PublishJob.id))).all()


def count_verdicts(session: Session) -> dict[Verdict, int]:
    counts = session.exec(select(col(Submission.status), func.count()).group_by(Submission.status))
    return dict(counts.all())


def set_verdict(session: Session, ids: Collection[int], status: Verdict, accepted_at: datetime | None) -> None:
    for chunk in _chunks(ids):
        change = update(Submission).where(col(Submission.id).in_(chunk))
        session.connection().execute(change.values(status=status, accepted_at=accepted_at, updated_at=now()))


def order_of(session: Session, sketch: int) -> int:
    return session.exec(select(Sketch.order).where(Sketch.id == sketch)).one()


def modules_named(session: Session, modules: list[str]) -> list[Module]:
    rows = (session.exec(select(Module).where(col(Module.module).in_(chunk))) for chunk in _chunks(modules))
    found = {row.module: row for chunk in rows for row in chunk}
    return [found[module] for module in modules]

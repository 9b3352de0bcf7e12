"""Queries on the tables in `task_tables`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import delete, insert
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from lemmata.git_objects import Object
from lemmata.layout import STATEMENT_PREFIX
from lemmata.store.queries import among, chunks
from lemmata.store.tables import Module, now
from lemmata.store.task_tables import GitObject, Task, TaskContract, TaskSignOff, TaskSubmission
from lemmata.store.team_tables import TaskClaim
from lemmata.wire.tasks import TASK_PREFIX

_BYTES_AT_ONCE = 2**24
_RUN = ("id", "task_id", "version", "revision", "seal", "pins", "uses", "theorem_ids", "final", "result")


def find_task(session: Session, reference: str) -> Task | None:
    name = reference.removeprefix(TASK_PREFIX)
    return session.exec(select(Task).where((Task.name == name) | (Task.uid == name))).first()


def module_called(session: Session, names: Collection[str]) -> Module | None:
    """Returns a module that has any of these as its name, module or slug."""
    for chunk in chunks(names):
        modules = [*chunk, *(STATEMENT_PREFIX + name for name in chunk)]
        is_called = col(Module.name).in_(chunk) | col(Module.module).in_(modules)
        if found := session.exec(select(Module).where(is_called, col(Module.withdrawn_at).is_(None))).first():
            return found
    return None


def has_tasks(session: Session) -> bool:
    return session.exec(select(Task.id).limit(1)).first() is not None


def tasks(session: Session) -> Sequence[Task]:
    return session.exec(select(Task).order_by(col(Task.id))).all()


def contracts(session: Session) -> Sequence[TaskContract]:
    return session.exec(select(TaskContract).order_by(col(TaskContract.id))).all()


def runs(session: Session) -> Sequence[Any]:
    """Returns every task submission without its evidence, oldest first."""
    query = select_columns(*(getattr(TaskSubmission, name) for name in _RUN)).order_by(col(TaskSubmission.id))
    return session.connection().execute(query).all()


def submissions_of(task: int) -> SelectOfScalar[TaskSubmission]:
    return select(TaskSubmission).where(TaskSubmission.task_id == task).order_by(col(TaskSubmission.id).desc())


def pending(session: Session) -> Sequence[TaskSubmission]:
    return session.exec(select(TaskSubmission).where(TaskSubmission.result == "PENDING").order_by("id")).all()


def sign_offs(session: Session, submissions: Collection[int] | None = None) -> Sequence[TaskSignOff]:
    """Returns the sign-offs on these submissions, or on all, oldest first."""
    query = select(TaskSignOff).order_by(col(TaskSignOff.id))
    wanted = query if submissions is None else query.where(col(TaskSignOff.submission_id).in_(submissions))
    return session.exec(wanted).all()


def held_claims(author: int | None = None) -> SelectOfScalar[TaskClaim]:
    query = (
        select(TaskClaim)
        .where(TaskClaim.expires_at > now())
        .order_by(col(TaskClaim.expires_at), col(TaskClaim.task_id))
    )
    return query if author is None else query.where(TaskClaim.author_id == author)


def claims_on(session: Session, ids: Collection[int]) -> list[TaskClaim]:
    return among(session, held_claims(), TaskClaim.task_id, ids)


def claim_records(session: Session) -> dict[int, tuple[bool, int]]:
    """Returns, for each task that has been claimed, whether it still is, and how often it was."""
    rows = session.exec(select(TaskClaim.task_id, col(TaskClaim.expires_at) > now(), TaskClaim.times))
    return {task: (held, times) for task, held, times in rows}


def drop_claim(session: Session, task: int) -> None:
    session.connection().execute(delete(TaskClaim).where(col(TaskClaim.task_id) == task))


def ports(session: Session) -> list[int]:
    """Returns the ports at which the network reaches this database, if it does."""
    if (connection := session.connection()).dialect.name == "sqlite":
        return []
    driver: Any = connection.connection.driver_connection
    return [driver.info.port]


def object_sizes(session: Session, ids: Collection[str]) -> dict[str, int]:
    """Returns the sizes of those of these objects that are stored."""
    queries = (select(GitObject.id, GitObject.size).where(col(GitObject.id).in_(chunk)) for chunk in chunks(ids))
    return {id: size for query in queries for id, size in session.exec(query)}


def objects(session: Session, sizes: Mapping[str, int]) -> Iterator[tuple[str, Object]]:
    """Yields these objects, read a few at a time, so that a large revision is never all in memory."""
    batches, size = [list[str]()], 0
    for id, more in sizes.items():
        if (size := size + more) > _BYTES_AT_ONCE:
            batches.append([])
            size = more
        batches[-1].append(id)
    for chunk in (chunk for batch in batches for chunk in chunks(batch)):
        query = select_columns(col(GitObject.id), col(GitObject.type), col(GitObject.data))
        for id, type, data in session.connection().execute(query.where(col(GitObject.id).in_(chunk))).all():
            yield id, Object(type, data)


def keep_objects(session: Session, given: Mapping[str, Object]) -> None:
    new = given.keys() - object_sizes(session, given).keys()
    if rows := [{"id": id, "type": given[id].type, "size": len(given[id].data), "data": given[id].data} for id in new]:
        session.connection().execute(insert(GitObject), rows)

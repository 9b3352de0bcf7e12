"""What a restatement reads and writes: old versions, what rests on them, and the restatements under way."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from sqlalchemy import delete, func
from sqlmodel import Session, col, select

from lemmata.graph import Status
from lemmata.store.graph import GraphStore
from lemmata.store.graph_tables import Node
from lemmata.store.queries import among, count_verdicts, modules_named
from lemmata.store.tables import OUTDATED, Module, Submission
from lemmata.store.team_tables import Restatement
from lemmata.wire import Verdict

K = TypeVar("K")


def outdated_modules(session: Session) -> set[str]:
    return set(session.exec(select(Module.module).where(OUTDATED)))


def outdated_among(session: Session, modules: Collection[str]) -> list[Module]:
    return [module for module in modules_named(session, sorted(set(modules)), missing_ok=True) if module.outdated]


def awaiting_restatement(session: Session, limit: int) -> Sequence[str]:
    """Returns the names of current statements and definitions that rest on an old version, lowest first."""
    current = (col(column).is_(None) for column in (Module.replaced_by, Module.deprecated_at, Module.withdrawn_at))
    return session.exec(select(Module.name).where(OUTDATED, *current).order_by(col(Module.id)).limit(limit)).all()


def _of_current(session: Session, counts: Mapping[K, int], status: Any, theorem: Any) -> dict[K, int]:
    """Takes the replaced versions, which are few and have an index, out of a table's counts by status."""
    replaced = select(Module.id).where(col(Module.replaced_by).is_not(None))
    old = dict(session.exec(select(status, func.count()).where(col(theorem).in_(replaced)).group_by(status)).all())
    return {key: count - old.get(key, 0) for key, count in counts.items()}


def count_theorems(session: Session) -> dict[Status, int]:
    return _of_current(session, GraphStore(session).counts().by_status, Node.status, Node.id)


def count_submissions(session: Session) -> dict[Verdict, int]:
    counts = _of_current(session, count_verdicts(session), Submission.status, Submission.theorem_id)
    return {verdict: count for verdict, count in counts.items() if count}


def pending_for(session: Session, theorems: Collection[int]) -> list[Submission]:
    return among(session, select(Submission).where(Submission.status == "PENDING"), Submission.theorem_id, theorems)


def unfinished(session: Session) -> Sequence[Restatement]:
    return session.exec(select(Restatement).order_by(col(Restatement.module_id))).all()


def finish(session: Session, module: int) -> None:
    session.connection().execute(delete(Restatement).where(col(Restatement.module_id) == module))

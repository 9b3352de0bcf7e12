"""The registered and accepted files, all at once."""

from collections.abc import Iterable

from sqlalchemy import Connection
from sqlmodel import Session, col, func, select

from lemmata.layout import module_at
from lemmata.store.graph_tables import Sketch
from lemmata.store.queries import HAS_FILE
from lemmata.store.tables import Content, Module, SetAside, Submission

_AT_A_TIME = {"yield_per": 100}
_IS_STORED = (
    "SELECT EXISTS (SELECT 1 FROM module WHERE module = :module AND sha256 = :sha256) "
    "OR EXISTS (SELECT 1 FROM submission INDEXED BY ix_submission_path "
    "WHERE path = :path AND sha256 = :sha256 AND stale_reason != 'superseded')"
)


def modules(session: Session) -> Iterable[tuple[Module, bytes]]:
    query = select(Module, Content.data).join(Content).where(col(Module.withdrawn_at).is_(None))
    return session.exec(query.order_by(col(Module.id)).execution_options(**_AT_A_TIME))


def proofs(session: Session) -> Iterable[tuple[Submission, bytes, str, int]]:
    """Returns the proofs that have a file, each with its content, its target's module and its order."""
    query = (
        select(Submission, Content.data, Module.module, func.coalesce(Sketch.order, 0))
        .join(Content, col(Content.sha256) == Submission.sha256)
        .join(Module, col(Module.id) == Submission.theorem_id)
        .outerjoin(Sketch, col(Sketch.id) == Submission.id)
    )
    return session.exec(query.where(HAS_FILE).order_by(col(Submission.id)).execution_options(**_AT_A_TIME))


def withdrawn(session: Session) -> set[str]:
    """Returns the UUIDs of the modules that were withdrawn on purpose, and not by a checkout."""
    is_set_aside = col(Module.id).in_(select(SetAside.module_id).where(col(SetAside.module_id).is_not(None)))
    return set(session.exec(select(Module.uid).where(col(Module.withdrawn_at).is_not(None), ~is_set_aside)))


def is_stored(sqlite: Connection, path: str, sha256: str) -> bool:
    """Returns whether tables of any version have this very file. It runs for each file, so it skips SQLAlchemy."""
    values = {"path": path, "module": module_at(path), "sha256": sha256}
    return bool(sqlite.connection.cursor().execute(_IS_STORED, values).fetchone()[0])


def module_hashes(session: Session) -> list[str]:
    """Returns the hash of every module's file, also of those that are withdrawn or set aside."""
    return list(session.exec(select(Module.sha256)))

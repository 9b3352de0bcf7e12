"""Reads a few columns of many rows. Making a model of each row would cost ten times as much."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Select, func, select
from sqlmodel import Session, col

from lemmata.store.frontier import modules, submissions
from lemmata.store.queries import HAS_FILE, chunks
from lemmata.store.tables import Content


def rows_for(session: Session, query: Select[*tuple[Any, ...]], column: Any, values: Collection[Any]) -> Iterator[Any]:
    for chunk in chunks(values):
        yield from session.connection().execute(query.where(column.in_(chunk))).all()


def module_hashes(session: Session, ids: Collection[int]) -> Iterator[tuple[int, str]]:
    return rows_for(session, select(*modules.c["id", "sha256"]), modules.c.id, ids)


def contents(session: Session, hashes: Collection[str]) -> dict[str, bytes]:
    return dict(rows_for(session, select(col(Content.sha256), col(Content.data)), col(Content.sha256), hashes))


def module_texts(session: Session, names: Collection[str], longest: int) -> dict[str, bytes]:
    query = select(modules.c.module, col(Content.data)).join(modules, modules.c.sha256 == Content.sha256)
    return dict(rows_for(session, query.where(func.length(Content.data) <= longest), modules.c.module, names))


def proof_uses(session: Session) -> Sequence[Any]:
    """Returns, for each file in `Proofs/`, its submission, theorem, path, imports, and its children's modules."""
    details = submissions.c.details
    query = select(*submissions.c["id", "theorem_id", "path"], details["imports"], details["child_modules"])
    return session.connection().execute(query.where(HAS_FILE).order_by(submissions.c.id)).all()


def evidence(session: Session) -> Sequence[Any]:
    """Returns the files in `Proofs/` that are neither stale nor deprecated."""
    query = (
        select(*submissions.c["uid", "proof_type", "path", "status"], *modules.c["name", "module"])
        .add_columns(submissions.c.details["child_modules"].label("children"))
        .join(modules, modules.c.id == submissions.c.theorem_id)
        .where(submissions.c.path.is_not(None), submissions.c.stale_reason == "", submissions.c.deprecated_at.is_(None))
    )
    return session.connection().execute(query.order_by(submissions.c.id)).all()


def awaiting_recheck(session: Session) -> list[str]:
    """Returns the files in `Proofs/` that were judged for another toolchain or library."""
    query = select(submissions.c.path).where(submissions.c.stale_reason == "environment")
    return list(session.connection().scalars(query))

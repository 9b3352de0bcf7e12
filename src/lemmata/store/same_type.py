"""Statements that say the same."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from lemmata.store.tables import Module


def statements(session: Session, type_key: str) -> Sequence[Module]:
    """Returns the statements with this type that are not withdrawn or outdated, oldest first."""
    standing = col(Module.withdrawn_at).is_(None), ~col(Module.outdated)
    return session.exec(select(Module).where(Module.type_key == type_key, *standing).order_by(col(Module.id))).all()

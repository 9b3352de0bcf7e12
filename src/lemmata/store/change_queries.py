"""What `recheck` reads: the modules to look at again, their old terms, and the changes that are pending."""

from collections.abc import Sequence

from sqlalchemy import exists
from sqlmodel import Session, col, select

from lemmata.store.tables import Content, EnvironmentRow, Module, PendingChange

_STANDING = select(Module).where(col(Module.withdrawn_at).is_(None)).order_by(col(Module.id))
_LACKS_TERMS = ~exists().where(col(Content.sha256) == Module.meaning)


def modules_to_examine(session: Session) -> Sequence[Module]:
    """Returns the modules of a past environment, with a pending change, or whose terms have yet to be kept."""
    is_pending = exists().where(col(PendingChange.module) == Module.module)
    wanted = ~col(EnvironmentRow.current) | is_pending | _LACKS_TERMS
    return session.exec(_STANDING.join(EnvironmentRow).where(wanted)).all()


def modules_without_terms(session: Session) -> Sequence[Module]:
    return session.exec(_STANDING.where(_LACKS_TERMS)).all()


def terms_of(session: Session, meaning: str) -> bytes | None:
    return session.exec(select(Content.data).where(Content.sha256 == meaning)).first()


def pending_changes(session: Session) -> dict[str, PendingChange]:
    return {row.module: row for row in session.exec(select(PendingChange))}


def pending_change(session: Session, module: str) -> PendingChange:
    """Returns a module's pending change, making it on first use."""
    if (row := session.get(PendingChange, module)) is None:
        session.add(row := PendingChange(module=module))
    return row


def is_held(session: Session, module: str) -> bool:
    """Returns whether it rests on an accepted change, and has not been accepted itself."""
    row = session.get(PendingChange, module)
    return bool(row and row.beneath)


def clear_pending(session: Session, module: str) -> None:
    if row := session.get(PendingChange, module):
        session.delete(row)

"""Claims. They only keep `next` from giving a leaf to a second agent: anyone may submit for any theorem."""

from collections.abc import Sequence
from datetime import timedelta

from sqlmodel import Session

from lemmata import wire
from lemmata.errors import Forbidden, Refused
from lemmata.service import views
from lemmata.service.events import announce
from lemmata.service.project import Project
from lemmata.store import queries, team_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, User, now
from lemmata.store.team_tables import LeafClaim


def shown(session: Session, rows: Sequence[LeafClaim]) -> list[wire.LeafClaim]:
    theorems, authors = queries.by_ids(session, Module, [row.theorem_id for row in rows]), views.authors(session, rows)
    return [
        wire.LeafClaim(
            theorem_id=theorems[row.theorem_id].uid,
            theorem_name=theorems[row.theorem_id].name,
            username=authors[row.author_id].username,
            agent=row.agent,
            claimed_at=row.claimed_at,
            expires_at=row.expires_at,
        )
        for row in rows
    ]


def held_on(session: Session, theorem: Module) -> LeafClaim | None:
    row = session.get(LeafClaim, theorem.id)
    return row if row and row.expires_at > now() else None


def _held_by_another(session: Session, row: LeafClaim) -> str:
    [claim] = shown(session, [row])
    holder = f"{claim.username} ({claim.agent})" if claim.agent else claim.username
    return f"`{claim.theorem_name}` is claimed by {holder} until {claim.expires_at:%Y-%m-%d %H:%M:%S} UTC."


def take(session: Session, user: User, theorem: Module, request: wire.ClaimRequest) -> wire.LeafClaim:
    """In a transaction that writes."""
    moment = now()
    row, until = session.get(LeafClaim, theorem.id), moment + timedelta(seconds=request.seconds)
    if row is None or row.expires_at <= moment:
        times = row.times + 1 if row else 1
        fresh = LeafClaim(
            theorem_id=theorem.id,
            author_id=user.id,
            agent=request.agent,
            claimed_at=moment,
            expires_at=until,
            times=times,
        )
        row = row.sqlmodel_update(fresh) if row else fresh
    elif (row.author_id, row.agent) != (user.id, request.agent):
        raise Refused(_held_by_another(session, row))
    row.expires_at = until
    session.add(row)
    announce(session, "claimed", theorem, username=user.username)
    return shown(session, [row])[0]


def claim(project: Project, user: User, reference: str, request: wire.ClaimRequest) -> wire.LeafClaim:
    project.review()
    with project.database.writing() as session:
        theorem = project.theorem(session, reference)
        if theorem.replaced_by:
            raise Refused(f"That version of `{theorem.name}` has been replaced by {theorem.replaced_by}.")
        if not (node := GraphStore(session).theorems([theorem.id])[theorem.id]).is_open:
            raise Refused(f"`{theorem.name}` is {node.status} already.")
        return take(session, user, theorem, request)


def release(project: Project, user: User, reference: str, agent: str, force: bool) -> wire.LeafClaims:
    """A claim that has ended already, as it does when its theorem closes, is no error."""
    if force and not user.is_admin:
        raise Forbidden("Only an admin may release another's claim.")
    with project.database.writing() as session:
        theorem = project.theorem(session, reference)
        if (row := held_on(session, theorem)) is None:
            return wire.LeafClaims([], 0)
        if not force and (row.author_id, row.agent) != (user.id, agent):
            raise Forbidden(f"{_held_by_another(session, row)} An admin can release it by force.")
        row.expires_at = now()
        announce(session, "released", theorem, username=user.username)
        return wire.LeafClaims(shown(session, [row]), 1)


def listing(project: Project, holder: User | None, limit: int, offset: int) -> wire.LeafClaims:
    with project.database.reading() as session:
        rows, total = queries.page(session, team_queries.held_claims(holder.id if holder else None), limit, offset)
        return wire.LeafClaims(shown(session, rows), total)

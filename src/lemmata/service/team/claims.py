"""Claims. They only keep `next` from giving a leaf to a second agent: anyone may submit for any theorem or task."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlmodel import Session

from lemmata import wire
from lemmata.errors import Forbidden, Refused
from lemmata.service.core import limits, staleness
from lemmata.service.core.agents import label
from lemmata.service.core.events import announce, naming
from lemmata.service.core.project import Project
from lemmata.service.reading import theorems
from lemmata.service.team import rights
from lemmata.store import queries, task_queries, team_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, User, now
from lemmata.store.task_tables import Task
from lemmata.store.team_tables import Held, LeafClaim, TaskClaim

Claim = LeafClaim | TaskClaim


def shown(session: Session, rows: Sequence[Claim]) -> list[wire.LeafClaim]:
    modules = queries.by_ids(session, Module, [row.theorem_id for row in rows if isinstance(row, LeafClaim)])
    tasks = queries.by_ids(session, Task, [row.task_id for row in rows if isinstance(row, TaskClaim)])
    authors = theorems.authors(session, rows)
    return [
        wire.LeafClaim(
            **naming(modules[row.theorem_id] if isinstance(row, LeafClaim) else tasks[row.task_id]),
            username=authors[row.author_id].username,
            agent=row.agent,
            claimed_at=row.claimed_at,
            expires_at=row.expires_at,
        )
        for row in rows
    ]


def _latest_on(session: Session, node: Module | Task) -> Claim | None:
    return session.get(TaskClaim, node.id) if isinstance(node, Task) else session.get(LeafClaim, node.id)


def held_on(session: Session, node: Module | Task) -> Claim | None:
    row = _latest_on(session, node)
    return row if row and row.expires_at > now() else None


def _held_by_another(session: Session, node: Module | Task, row: Claim) -> str:
    [claim] = shown(session, [row])
    holder = label(claim.username, claim.agent)
    return f"`{node.name}` is claimed by {holder} until {claim.expires_at:%Y-%m-%d %H:%M:%S} UTC."


def next_lapse(session: Session) -> datetime | None:
    """Returns when the first of the claims that are held will lapse."""
    on_theorem = session.exec(team_queries.held_claims().limit(1)).first()
    on_task = session.exec(task_queries.held_claims().limit(1)).first()
    return min((row.expires_at for row in (on_theorem, on_task) if row), default=None)


def take(
    project: Project, session: Session, user: User, node: Module | Task, request: wire.ClaimRequest
) -> wire.LeafClaim:
    """Takes or renews a claim, in the caller's writing transaction."""
    moment = now()
    row, until = _latest_on(session, node), moment + timedelta(seconds=request.seconds)
    if row is None or row.expires_at <= moment:
        times = row.times + 1 if row else 1
        account, agent = rights.claimant(user, request.agent)
        if not user.is_admin:
            held = team_queries.count_claims(session, account, agent if account == project.owner.id else None)
            limits.require_room(user, limits.CLAIMS, held)
        fresh = Held(author_id=account, agent=agent, claimed_at=moment, expires_at=until, times=times)
        if row:
            row.sqlmodel_update(fresh)
        elif isinstance(node, Task):
            row = TaskClaim(task_id=node.id, **fresh.model_dump())
        else:
            row = LeafClaim(theorem_id=node.id, **fresh.model_dump())
    elif not rights.holds(user, request.agent, row):
        raise Refused(_held_by_another(session, node, row))
    row.expires_at = until
    session.add(row)
    announce(session, "claimed", node, username=user.username)
    return shown(session, [row])[0]


def claim(project: Project, user: User, reference: str, request: wire.ClaimRequest) -> wire.LeafClaim:
    project.refresh()
    with project.database.writing() as session:
        if not isinstance(found := project.node(session, reference), Task):
            theorem = found if found.kind == "problem" else project.theorem(session, reference)
            if theorem.replaced_by:
                raise Refused(f"That version of `{theorem.name}` has been replaced by {theorem.replaced_by}.")
            if theorem.outdated:
                raise Refused(staleness.advice(session, theorem))
            if not (node := GraphStore(session).theorems([theorem.id])[theorem.id]).is_open:
                raise Refused(f"`{theorem.name}` is {node.status} already.")
            return take(project, session, user, theorem, request)
    with project.tasks.writing() as book:
        if book.board.head(found.name):
            raise Refused(f"`{found.name}` is verified already.")
        return take(project, book.session, user, found, request)


def release(project: Project, user: User, reference: str, agent: str, force: bool) -> wire.LeafClaims:
    """Ends a claim, and returns it. If it has ended already, as when its theorem closed, returns none."""
    if force:
        rights.require_admin(user, "To release another's claim")
    with project.database.writing() as session:
        if (row := held_on(session, node := project.node(session, reference))) is None:
            return wire.LeafClaims([], 0)
        if not force and not rights.holds(user, agent, row):
            raise Forbidden(f"{_held_by_another(session, node, row)} An admin can release it by force.")
        row.expires_at = now()
        announce(session, "released", node, username=user.username)
        return wire.LeafClaims(shown(session, [row]), 1)


def listing(project: Project, holder: User | None, limit: int, offset: int) -> wire.LeafClaims:
    """Returns the claims that are held: those on theorems, then those on tasks."""
    with project.database.reading() as session:
        author = rights.claimant(holder, "")[0] if holder else None
        rows, total = queries.page(session, team_queries.held_claims(author), limit, offset)
        more, tasks = queries.page(session, task_queries.held_claims(author), limit - len(rows), max(offset - total, 0))
        return wire.LeafClaims(shown(session, [*rows, *more]), total + tasks)

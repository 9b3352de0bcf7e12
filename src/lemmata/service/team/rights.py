"""Who may do what. An agent can add, and cannot take away.

Anyone may read, register, submit, claim, comment and create a mission. All else asks a function here, and
the routes for admins do so through `ADMIN`. An answer holds only while the caller has the write lock.
"""

from collections.abc import Collection, Iterator

from sqlmodel import Session

from lemmata.errors import Forbidden
from lemmata.service.core.project import Project
from lemmata.service.core.staleness import Affected
from lemmata.service.team import reliance
from lemmata.store import aside_queries, queries, team_queries, version_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission, User
from lemmata.store.team_tables import Comment, Held, Mission

PROBE = "probe"
"""The account of the server's own probes. Their proofs cost nobody any work, so they stand in nobody's way."""
_INSTEAD = "Leave a note on it with `lemmata note`, or register a new one with `lemmata add`."


def require_admin(user: User, what: str = "This") -> None:
    if user.is_admin:
        return
    if user.agent:
        raise Forbidden(f"{what} is for an admin, and MCP, LEMMATA_AGENT or --agent makes you `{user.username}`.")
    raise Forbidden(f"{what} is for an admin. `lemmata key create NAME --admin` makes an admin's key.")


def require_author(user: User, row: Module | Submission | Mission | Comment) -> None:
    if not user.is_admin and row.author_id != user.id:
        raise Forbidden(
            f"Only its author or an admin may change this. {_INSTEAD if isinstance(row, Module) else ''}".strip()
        )


def require_may_reword(user: User, comment: Comment) -> None:
    """Refuses all but the author, and an admin too: nobody puts words under another's name."""
    if comment.author_id != user.id:
        raise Forbidden("Only its author may edit a comment.")


def claimant(user: User, agent: str) -> tuple[int, str]:
    """Returns the account and the name that a claim is held under. `agent` overrides the caller's own name."""
    return user.parent_id or user.id, agent or user.agent


def holds(user: User, agent: str, claim: Held) -> bool:
    return (claim.author_id, claim.agent) == claimant(user, agent)


def is_probes(session: Session, proof: Submission) -> bool:
    return session.get_one(User, proof.author_id).username == PROBE


def _protected(session: Session, user: User, modules: Collection[Module]) -> Iterator[str]:
    """Yields a description of each of these modules that others count on."""
    names = {module.id: module.name for module in modules}
    for mission in team_queries.missions_rooted_among(session, names):
        yield f"`{names[mission.theorem_id]}`, the goal of the mission `{mission.name}`"
    for milestone in team_queries.milestones_of_others(session, user.id, names):
        yield f"`{names[milestone.theorem_id or 0]}`, the milestone “{milestone.title}” of another's mission"
    latest = {review.theorem_id: review.decision for review in team_queries.reviews(session, names)}
    yield from (f"`{names[id]}`, which is confirmed" for id, decision in latest.items() if decision == "confirm")
    for module in modules:
        if module.author_id != user.id:
            yield f"`{module.name}`, which {_author(session, module)} stated"
        elif module.origin_file:
            yield f"`{module.name}`, which was imported from {module.origin_file}"
    for record in aside_queries.set_aside(session):
        if needed := next((names[id] for id in record.needs if id in names), None):
            row: Module | Submission = (
                session.get_one(Module, record.module_id)
                if record.module_id
                else session.get_one(Submission, record.submission_id)
            )
            if row.author_id != user.id and (author := _author(session, row)) != PROBE:
                yield f"`{needed}`, which {record.path} needs, a file of {author}'s that is set aside"


def _author(session: Session, row: Module | Submission) -> str:
    return session.get_one(User, row.author_id).username


def _others(session: Session, user: User, proofs: Collection[Submission]) -> Iterator[str]:
    for proof in proofs:
        if proof.author_id != user.id and not is_probes(session, proof):
            yield f"a proof of `{session.get_one(Module, proof.theorem_id).name}` by {_author(session, proof)}"


def _refuse(action: str, module: Module, harm: Iterator[str]) -> None:
    if first := next(harm, None):
        raise Forbidden(f"Only an admin may {action} `{module.name}`, since that would {first}. {_INSTEAD}")


def require_may_remove(session: Session, user: User, module: Module, action: str) -> None:
    """Refuses a user who may not deprecate or withdraw this module."""
    require_author(user, module)
    if not user.is_admin:
        _refuse(action, module, (f"take away {what}" for what in _protected(session, user, [module])))


def require_may_replace(project: Project, session: Session, user: User, module: Module) -> None:
    """Refuses a user who may not give this one file a next version."""
    if user.is_admin:
        return
    require_author(user, module)
    if task := reliance.task_relying_on(project, module):
        raise Forbidden(f"The contract of `{task}` relies on `{module.name}`, so only an admin may restate it.")
    _refuse("restate", module, (f"change {what}" for what in _protected(session, user, [module])))


def require_may_restate(project: Project, session: Session, user: User, module: Module, affected: Affected) -> None:
    """Refuses a restatement that would harm another's work anywhere above it, if no proof fit the new version."""
    require_may_replace(project, session, user, module)
    if not user.is_admin:
        _refuse("restate", module, _harm_of_restating(project, session, user, affected))


def _harm_of_restating(project: Project, session: Session, user: User, affected: Affected) -> Iterator[str]:
    current = [module for module in affected.modules if not module.replaced_by]
    yield from (f"change {what}" for what in _protected(session, user, current))
    at_stake = [*affected.standing_proofs(), *version_queries.pending_for(session, [module.id for module in current])]
    yield from (f"make {what} stale" for what in _others(session, user, at_stake))
    outcome = GraphStore(session).outcome_without([proof.id for proof in at_stake if proof.path])
    reopened = [row for row in queries.by_ids(session, Module, outcome.reopened).values() if not row.replaced_by]
    yield from (f"reopen {what}" for what in _protected(session, user, reopened))
    named = reliance.named(project)
    yield from (f"reopen `{row.name}`, which `{named[row.module]}` needs" for row in reopened if row.module in named)
    undone = queries.by_ids(session, Submission, outcome.uncompleted).values()
    yield from (f"undo {what}" for what in _others(session, user, [p for p in undone if not p.stale_reason]))

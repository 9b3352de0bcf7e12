"""Missions, each the root of some work, and the milestones on the way to it."""

from collections.abc import Sequence

from sqlmodel import Session

from lemmata import wire
from lemmata.errors import BadInput, NotFound, Refused
from lemmata.service.core import limits
from lemmata.service.core.events import announce
from lemmata.service.core.project import Project
from lemmata.service.reading import theorems
from lemmata.service.team import discussion, edit_history, rights
from lemmata.store import mission_members, queries, team_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, User, now
from lemmata.store.team_tables import Milestone, Mission

_MISSIONS_SEARCHED = 20
"""For a definition file, since each mission's imports have to be read."""


def _shown(project: Project, session: Session, rows: Sequence[Mission]) -> list[wire.Mission]:
    roots = queries.by_ids(session, Module, {row.theorem_id for row in rows})
    main_theorems = dict(zip(roots, theorems.theorems(project, session, list(roots.values())), strict=True))
    authors, graph = theorems.authors(session, rows), GraphStore(session)
    return [
        wire.Mission(
            id=row.uid,
            name=row.name,
            description=row.description,
            main_theorem=main_theorems[row.theorem_id],
            open_leaves=graph.leaves(row.theorem_id, limit=0)[1],
            creator=authors[row.author_id],
            created_at=row.created_at,
        )
        for row in rows
    ]


def listing(project: Project, words: str, limit: int, offset: int) -> wire.Missions:
    with project.reading() as session:
        rows, total = queries.page(session, team_queries.missions(words), limit, offset)
        return wire.Missions(_shown(project, session, rows), total)


def mission(project: Project, reference: str) -> wire.Mission:
    with project.reading() as session:
        return _shown(project, session, [project.mission(session, reference)])[0]


def containing(project: Project, reference: str) -> wire.MissionNames:
    """Returns the missions that a statement or a definition file belongs to."""
    with project.reading() as session:
        if (module := project.module(session, reference)).kind == "problem":
            found, is_complete = mission_members.missions_with(session, module.id), True
        else:
            rows, total = queries.page(session, team_queries.missions(), _MISSIONS_SEARCHED, 0)
            found = [row for row in rows if module.module in mission_members.definitions(session, row)]
            is_complete = total == len(rows)
        return wire.MissionNames([wire.MissionName(row.uid, row.name) for row in found], is_complete)


def _line(text: str, what: str) -> str:
    if not (line := " ".join(text.split())):
        raise BadInput(f"{what} cannot be blank.")
    return line


def _free_name(session: Session, name: str, own: Mission | None = None) -> str:
    name = _line(name, "A mission's name")
    if "/" in name:
        raise BadInput("A mission's name stands in routes, so it cannot hold a slash.")
    if team_queries.find_mission(session, name) not in (None, own):
        raise Refused(f"There is a mission named `{name}` already.")
    return name


def _linked(project: Project, session: Session, reference: str) -> int:
    """Returns the id of a theorem that a request's body names. A missing one is bad input, and not a 404."""
    try:
        return project.latest(session, project.theorem(session, reference)).id
    except NotFound as error:
        raise BadInput(str(error)) from None


def _announce(session: Session, user: User, mission: Mission) -> None:
    announce(session, "mission", subject_id=mission.uid, username=user.username)


def _own(project: Project, session: Session, user: User, mission: Mission) -> Mission:
    """Allows, counts and announces a change to a mission or to its milestones. Returns the mission."""
    rights.require_author(user, mission)
    project.limits.spend(user, {limits.EDITS: 1})
    _announce(session, user, mission)
    return mission


def create(project: Project, user: User, request: wire.NewMission) -> wire.Mission:
    project.refuse_private(request.private)
    with project.database.writing() as session:
        name, root = _free_name(session, request.name), _linked(project, session, request.theorem_id)
        share_of = project.agents.share_of
        shares = [share_of(author) for author in team_queries.mission_authors(session)]
        limits.require_room(user, limits.MISSIONS, shares.count(share_of(user.id)))
        project.limits.spend(user, {limits.EDITS: 1})
        session.add(row := Mission(name=name, description=request.description, theorem_id=root, author_id=user.id))
        GraphStore(session).watch(root)
        _announce(session, user, row)
    return mission(project, row.uid)


def edit(project: Project, user: User, reference: str, change: wire.MissionChange) -> wire.Mission:
    with project.database.writing() as session:
        row = _own(project, session, user, project.mission(session, reference))
        if change.name is not None:
            row.name = _free_name(session, change.name, row)
        if change.description is not None:
            row.description = change.description
        if change.theorem_id is not None:
            row.theorem_id = _linked(project, session, change.theorem_id)
            GraphStore(session).watch(row.theorem_id)
    return mission(project, row.uid)


def delete(project: Project, user: User, reference: str) -> wire.Deleted:
    """Deletes a mission and its milestones. Its comments stay, for the theorems that they refer to."""
    with project.database.writing() as session:
        row = _own(project, session, user, project.mission(session, reference))
        row.deleted_at = now()
        for milestone in session.exec(team_queries.milestones(row.id)):
            session.delete(milestone)
    return wire.Deleted(row.uid)


def follow_restatement(session: Session, old: Module, new: Module) -> None:
    for row in team_queries.missions_rooted_at(session, old.id):
        row.theorem_id = new.id
        GraphStore(session).watch(new.id)
    team_queries.relink_milestones(session, old.id, new.id)


def _milestones_shown(session: Session, mission: Mission, rows: Sequence[Milestone]) -> list[wire.Milestone]:
    modules = queries.by_ids(session, Module, {row.theorem_id for row in rows if row.theorem_id})
    linked = {}
    for id, node in GraphStore(session).theorems(modules).items():
        module = modules[id]
        linked[id] = wire.LinkedTheorem(module.uid, module.uid, module.name, node.status.value, module.deprecated_at)

    def one(row: Milestone) -> wire.Milestone:
        theorem = linked.get(row.theorem_id or 0)
        return wire.Milestone(
            id=row.uid,
            mission_id=mission.uid,
            title=row.title,
            milestone_description=row.description,
            sort_order=row.sort_order,
            theorem_id=theorem.id if theorem else None,
            theorem=theorem,
            completed=theorem is not None and theorem.status == "Proved",
            created_at=row.created_at,
        )

    return [one(row) for row in rows]


def milestones(project: Project, reference: str, limit: int, offset: int) -> wire.Milestones:
    with project.reading() as session:
        row = project.mission(session, reference)
        rows, total = queries.page(session, team_queries.milestones(row.id), limit, offset)
        return wire.Milestones(row.uid, _milestones_shown(session, row, rows), wire.Pagination(limit, offset, total))


def _values(session: Session, row: Milestone) -> dict[str, object]:
    """Returns what can be edited, under the protocol's keys."""
    theorem = session.get_one(Module, row.theorem_id).uid if row.theorem_id else None
    return {
        "title": row.title,
        "milestone_description": row.description,
        "sort_order": row.sort_order,
        "theorem_id": theorem,
    }


def add_milestone(project: Project, user: User, reference: str, request: wire.NewMilestone) -> wire.Milestone:
    with project.database.writing() as session:
        mission = _own(project, session, user, project.mission(session, reference))
        order = request.sort_order
        row = Milestone(
            mission_id=mission.id,
            title=_line(request.title, "A milestone's title"),
            description=request.milestone_description,
            sort_order=team_queries.next_sort_order(session, mission.id) if order is None else order,
            theorem_id=_linked(project, session, request.theorem_id) if request.theorem_id else None,
        )
        session.add(row)
        edit_history.record(session, user, row.uid, {}, _values(session, row), None)
        return _milestones_shown(session, mission, [row])[0]


def _own_milestone(project: Project, session: Session, user: User, uid: str) -> tuple[Milestone, Mission]:
    row = theorems.require(session, Milestone, uid, "milestone")
    return row, _own(project, session, user, session.get_one(Mission, row.mission_id))


def edit_milestone(project: Project, user: User, uid: str, change: wire.MilestoneChange) -> wire.Milestone:
    with project.database.writing() as session:
        row, mission = _own_milestone(project, session, user, uid)
        before = _values(session, row)
        if change.title is not None:
            row.title = _line(change.title, "A milestone's title")
        if change.milestone_description is not None:
            row.description = change.milestone_description
        if change.sort_order is not None:
            row.sort_order = change.sort_order
        if change.theorem_id is not None:
            row.theorem_id = _linked(project, session, change.theorem_id) if change.theorem_id else None
        edit_history.record(session, user, row.uid, before, _values(session, row), change.reason)
        discussion.record_reason(session, user, mission, f"Changed the milestone “{row.title}”", change.reason)
        return _milestones_shown(session, mission, [row])[0]


def delete_milestone(project: Project, user: User, uid: str) -> wire.Deleted:
    with project.database.writing() as session:
        session.delete(_own_milestone(project, session, user, uid)[0])
    return wire.Deleted(uid)

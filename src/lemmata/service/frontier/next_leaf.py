"""`next`: picks a leaf and claims it in one transaction."""

import math
from collections.abc import Sequence
from dataclasses import replace

from sqlmodel import Session, select

from lemmata import wire
from lemmata.service.core import staleness
from lemmata.service.core.project import Project
from lemmata.service.frontier.ranking import Ranking
from lemmata.service.tasks import frontier as tasks
from lemmata.service.team import claims
from lemmata.store import queries, task_queries, team_queries, version_queries
from lemmata.store.frontier import Frontier, Place
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, User, now

WINDOW = 24
"""A pick weighs this many leaves from the top of a frontier, and as many from further down."""
_NAMED, _FLAGGED_LISTED = 5, 200
_LEAST_PAUSE_SECONDS = 0.01
_STRANDED = "Each of its sketches waits for a deprecated statement. It needs a proof, or another sketch."


class Picker:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._bookmarks: dict[int | None, Place] = {}
        """For each root, how far down the last pick looked. The next goes on from there, so every leaf gets weighed."""

    def next(self, user: User, request: wire.NextRequest) -> wire.Next:
        """Picks a leaf. It is a task only if the request asks for one, since an agent may know only Lean."""
        if self._is_for_task(request):
            return tasks.next_task(self._project, user, request)
        found = self._next_theorem(user, request)
        if found.outcome == "done" and not request.root and tasks.leaves(self._project, None, 0, 0).total:
            return replace(found, why=f"{found.why} There are tasks that need work: `lemmata next --tasks`.")
        return found

    def busy_for(self, request: wire.NextRequest) -> float:
        """Returns for how many seconds `next` stays `busy` unless an event comes, or 0. It writes nothing."""
        with self._project.database.reading() as session:
            lapse = claims.next_lapse(session)  # before the look, so that none lapses unseen between the two
        is_busy = tasks.is_busy(self._project, request) if self._is_for_task(request) else self._is_busy(request)
        if not is_busy:
            return 0
        return max((lapse - now()).total_seconds(), _LEAST_PAUSE_SECONDS) if lapse else math.inf

    def _is_for_task(self, request: wire.NextRequest) -> bool:
        if request.tasks or not (root := request.root):
            return request.tasks
        with self._project.database.reading() as session:
            if not task_queries.find_task(session, root):
                return False
            return not (queries.find_module(session, root) or team_queries.find_mission(session, root))

    def _is_busy(self, request: wire.NextRequest) -> bool:
        with self._project.reading() as session:
            roots, skipped = self._roots(session, request.root), _skipped(session, request)
            for root in roots:
                if root and not GraphStore(session).is_watched(root.id):
                    return False
                frontier = Frontier(session, root.id if root else None, skipped)
                if frontier.free(1) or frontier.stranded(1):
                    return False
            return _none_free(session, request, frontier, roots[-1]).outcome == "busy"

    def _next_theorem(self, user: User, request: wire.NextRequest) -> wire.Next:
        self._project.refresh()
        with self._project.database.writing() as session:
            roots, skipped, graph = self._roots(session, request.root), _skipped(session, request), GraphStore(session)
            for root in roots:
                if root and not graph.is_watched(root.id):
                    graph.watch(root.id)
                frontier = Frontier(session, root.id if root else None, skipped)
                if places := self._candidates(frontier) or frontier.stranded(WINDOW):
                    found = self._pick(session, user, request, frontier, places, root)
                    break
            else:
                found = _none_free(session, request, frontier, roots[-1])  # the last root covers the others
            if request.skip_flagged and not request.claim:
                whole = Frontier(session, roots[-1].id if roots[-1] else None)
                return replace(found, flagged=_flagged(session, whole))
            return found

    def _roots(self, session: Session, reference: str | None) -> Sequence[Module | None]:
        """Returns the roots to look under, in order. With no reference: the missions', then None for all the rest."""
        if not reference:
            return [*team_queries.open_mission_roots(session), None]
        if not queries.find_module(session, reference) and (mission := team_queries.find_mission(session, reference)):
            return [session.get_one(Module, mission.theorem_id)]
        return [self._project.latest(session, self._project.theorem(session, reference))]

    def _candidates(self, frontier: Frontier) -> list[Place]:
        if len(top := frontier.free(WINDOW)) < WINDOW:
            return top
        further = frontier.free(WINDOW, after=self._bookmarks.pop(frontier.root, top[-1]))
        if len(further) == WINDOW:
            self._bookmarks[frontier.root] = further[-1]
        return list(dict.fromkeys(top + further))

    def _pick(
        self,
        session: Session,
        user: User,
        request: wire.NextRequest,
        frontier: Frontier,
        places: list[Place],
        root: Module | None,
    ) -> wire.Next:
        best = Ranking(frontier).best(places)
        leaf = session.get_one(Module, best.place.theorem)
        is_leaf = GraphStore(session).theorems([leaf.id])[leaf.id].is_leaf
        return wire.Next(
            outcome="picked",
            why=best.why(root.name if root else None) if is_leaf else _STRANDED,
            theorem_id=leaf.uid,
            theorem_name=leaf.name,
            type=leaf.type,
            closability=best.place.closability,
            needed=best.needed,
            defeats=best.record.defeats,
            claim=claims.take(self._project, session, user, leaf, request) if request.claim else None,
        )


def _skipped(session: Session, request: wire.NextRequest) -> list[int]:
    return queries.among(session, select(Module.id), Module.uid, request.skip)


def _flagged(session: Session, frontier: Frontier) -> list[str]:
    return sorted(row.name for row in queries.by_ids(session, Module, frontier.flagged(_FLAGGED_LISTED)).values())


def _none_free(session: Session, request: wire.NextRequest, frontier: Frontier, root: Module | None) -> wire.Next:
    """Returns the answer for a frontier with no free leaf: `busy` if there may be one later, and otherwise `done`."""
    if frontier.has_claimed():
        return wire.Next(outcome="busy", why="Every open leaf is claimed, or flagged by a person.")
    if any(session.get_one(Module, job.module_id).replaced_by for job in version_queries.unfinished(session)):
        return wire.Next(outcome="busy", why="A restatement is under way, and may bring new leaves.")
    if flagged := _flagged(session, frontier):
        named = ", ".join(f"`{name}`" for name in flagged[:_NAMED])
        why = f"Only flagged leaves are left, such as {named}. An admin must answer each flag, restate or deprecate."
        return wire.Next(outcome="done" if request.skip_flagged else "busy", why=why, flagged=flagged)
    whole = Frontier(session, frontier.root)
    if request.skip and (whole.free(1) or whole.stranded(1)):
        return wire.Next(outcome="done", why="Only skipped leaves are left.")
    return wire.Next(outcome="done", why=_why_done(session, root))


def _why_done(session: Session, root: Module | None) -> str:
    if root is None:
        waiting = ", ".join(f"`{name}`" for name in version_queries.awaiting_restatement(session, _NAMED))
        rest = f" These rest on an old version, and wait for `lemmata restate`: {waiting}." if waiting else ""
        return f"There is no open leaf.{rest}"
    if root.outdated:
        return staleness.advice(session, root)
    node = GraphStore(session).theorems([root.id])[root.id]
    return f"`{root.name}` is {'deprecated' if node.is_open else node.status}."

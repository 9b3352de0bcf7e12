"""The way up from a theorem or a task to its goal."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sqlmodel import Session

from lemmata.service.core.project import Project
from lemmata.service.pages import tasks
from lemmata.store import page_queries, queries, team_queries
from lemmata.store.tables import Module
from lemmata.wire.pages import Vertex


class _Edge(NamedTuple):
    child: str
    parent: str
    counts: bool


def _ways(edges: Sequence[_Edge], missions: Collection[str] = ()) -> dict[str, str]:
    """Returns each child's parent on a shortest way to a goal. Sketches that count come first, and then missions."""
    below, children = defaultdict[str, list[_Edge]](list), {edge.child for edge in edges}
    for edge in edges:
        below[edge.parent].append(edge)
    tops = [parent for parent in below if parent not in children]
    ways: dict[str, str] = {}
    for goals, takes_any in ((missions, False), (tops, False), (missions, True), (tops, True)):
        queue, seen = list(goals), {*goals, *missions}
        for parent in queue:
            for child, _, counts in below[parent]:
                if (counts or takes_any) and child not in seen:
                    seen.add(child)
                    queue.append(child)
                    ways.setdefault(child, parent)
    return ways


def _missions(session: Session) -> dict[str, None]:
    ids = [mission.theorem_id for mission in session.exec(team_queries.missions())]
    return dict.fromkeys(row.uid for row in queries.by_ids(session, Module, ids).values())


def among(session: Session, vertices: Iterable[Vertex]) -> dict[str, str]:
    edges = [
        _Edge(child, vertex.theorem.theorem_id, sketch.counts)
        for vertex in vertices
        for sketch in vertex.sketches
        for child in sketch.children
    ]
    return _ways(edges, _missions(session))


def among_tasks(vertices: Iterable[tasks.TaskVertex]) -> dict[str, str]:
    return _ways([_Edge(vertex.task.task_id, parent, True) for vertex in vertices for parent in vertex.parents])


def up_from(project: Project, uids: Collection[str]) -> dict[str, str]:
    """Returns the next step up for these theorems and tasks, and for each step on their ways."""
    with project.reading() as session:
        ids = [row.id for row in queries.by_uids(session, Module, uids)]
        ways = _ways([_Edge(*edge) for edge in page_queries.edges_above(session, ids)], _missions(session))
    if len(ids) < len(uids):
        ways |= among_tasks(tasks.vertices(project, None))
    taken: dict[str, str] = {}
    for uid in uids:
        while uid in ways and uid not in taken:
            taken[uid] = ways[uid]
            uid = ways[uid]
    return taken

"""What the pages show of tasks."""

from collections.abc import Collection
from dataclasses import dataclass

from lemmata import wire
from lemmata.service.core.project import Project
from lemmata.service.tasks import views
from lemmata.service.team import discussion
from lemmata.store import queries, team_queries

LISTED = 100
_ROOTS_DRAWN = 10


@dataclass(frozen=True)
class TaskVertex:
    task: wire.TaskSummary
    produces: str
    children: list[str]
    parents: list[str]


@dataclass(frozen=True)
class TaskPage:
    task: wire.Task
    comments: list[wire.Comment]
    """One more than is to be shown, if there are more."""


@dataclass(frozen=True)
class TaskList:
    found: wire.Tasks
    state: wire.TaskState | None
    number: int
    has_more: bool


def listing(project: Project, number: int, state: wire.TaskState | None = None) -> TaskList:
    found = views.listing(project, LISTED, (number - 1) * LISTED, state)
    return TaskList(found, state, number, found.total > number * LISTED)


def task_page(project: Project, reference: str, limit: int) -> TaskPage:
    with project.tasks.reading() as index:
        task = views.whole(index, index.task(reference).name, limit)
        comments = index.session.exec(team_queries.comments(targets=[task.task_id]).limit(limit + 1)).all()
        return TaskPage(task, discussion.shown(index.session, comments))


def graph_start(project: Project, root: str | None) -> list[str]:
    """Returns the id of `root`, if that is a task. With no root, those of the first tasks that no other depends on."""
    with project.tasks.reading() as index:
        if root:
            return [task.uid] if (task := index.find(root)) and not queries.find_module(index.session, root) else []
        return [task.uid for name, task in index.tasks.items() if not index.board.parents[name]][:_ROOTS_DRAWN]


def vertices(project: Project, uids: Collection[str] | None) -> list[TaskVertex]:
    """Returns the vertices of those of these UUIDs that are tasks, or with None of all tasks."""
    with project.tasks.reading() as index:
        names = list(index.tasks) if uids is None else [task.name for uid in uids if (task := index.find(uid))]
        found = []
        for summary in views.summaries(index, names):
            terms = index.board.latest[summary.task_name]
            children = [index.tasks[name].uid for name in terms.depends]
            children += [index.statements[id].theorem_id for id in terms.theorems]
            parents = [index.tasks[name].uid for name in sorted(index.board.parents[terms.task])]
            found.append(TaskVertex(summary, index.version(terms).contract.produces, children, parents))
        return found

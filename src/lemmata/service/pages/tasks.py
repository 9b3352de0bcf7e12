"""What the pages show of tasks."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from lemmata import wire
from lemmata.service.core.project import Project
from lemmata.service.pages import decisions, notes
from lemmata.service.tasks import views
from lemmata.store import queries
from lemmata.store.task_tables import TaskSubmission

LISTED = 100


@dataclass(frozen=True)
class TaskVertex:
    task: wire.TaskSummary
    produces: str
    children: list[str]
    parents: list[str]


@dataclass(frozen=True)
class AwaitedSignOff:
    """A review check, and the newest submission that waits for it."""

    check: str
    submission: wire.TaskSubmission
    seen: str


@dataclass(frozen=True)
class TaskPage:
    task: wire.Task
    """Its submissions have all the output that was recorded."""
    discussion: notes.Discussion
    awaited: list[AwaitedSignOff]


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
        found = queries.by_uids(index.session, TaskSubmission, [sent.id for sent in task.submissions])
        rows = sorted(found, key=lambda row: row.id, reverse=True)
        submissions, awaited = views.submissions(index, rows), dict[str, AwaitedSignOff]()
        for row, sent in zip(rows, submissions, strict=True):
            for check in index.board.unsigned(index.board.runs[row.id]) if sent.needs == "sign-off" else ():
                if check not in awaited:
                    awaited[check] = AwaitedSignOff(check, sent, decisions.seen_of_submission(index, row, check))
        discussion = notes.about(index.session, [task.task_id], limit)
        return TaskPage(replace(task, submissions=submissions), discussion, list(awaited.values()))


def graph_start(project: Project, root: str | None) -> list[str]:
    """Returns the id of `root`, if that is a task. With no root, those of the tasks that no other depends on."""
    with project.tasks.reading() as index:
        if root:
            return [task.uid] if (task := index.find(root)) and not queries.find_module(index.session, root) else []
        return [task.uid for name, task in index.tasks.items() if not index.board.parents[name]]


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

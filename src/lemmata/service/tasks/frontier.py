"""`leaves` and `next` for tasks."""

from lemmata import wire
from lemmata.service.core.project import Project
from lemmata.service.core.task_board import TaskIndex
from lemmata.service.tasks import views
from lemmata.service.team import claims
from lemmata.store import task_queries
from lemmata.store.tables import User


def _ranked(index: TaskIndex, root: str | None) -> tuple[list[str], dict[str, int], set[str]]:
    """Returns the leaves, best first; how often each has beaten someone; and those that are claimed."""
    board, records = index.board, task_queries.claim_records(index.session)
    defeats, held = {}, set()
    for name in board.leaves(root):
        is_held, times = records.get(index.tasks[name].id, (False, 0))
        defeats[name] = times + sum(run.has_failed for run in board.runs_of[name].values())
        if is_held:  # the present claim has not failed yet
            defeats[name] -= 1
            held.add(name)

    def rank(name: str) -> tuple[bool, float]:
        return board.summary(name).needs != "verification", -(1 + len(board.parents[name])) / (1 + defeats[name])

    return sorted(defeats, key=rank), defeats, held


def leaves(project: Project, reference: str | None, limit: int, offset: int) -> wire.Tasks:
    with project.tasks.reading() as index:
        names, *_ = _ranked(index, index.task(reference).name if reference else None)
        return wire.Tasks(views.summaries(index, names[offset : offset + limit]), len(names))


def _none_free(index: TaskIndex, root: str | None, leaves: list[str]) -> wire.Next:
    if leaves:
        return wire.Next(outcome="busy", why="Every task that needs work is claimed.")
    unfinished = [(name, index.board.summary(name)) for name in index.board.unfinished(root)]
    if any(summary.needs == "result" for _, summary in unfinished):
        return wire.Next(outcome="busy", why="No task needs work until the checks that are under way have ended.")
    waiting = [f"`{name}` is {summary.state}. {summary.why}" for name, summary in reversed(unfinished)]
    return wire.Next(outcome="done", why=" ".join(["No task needs an agent.", *waiting[:3]]))


def is_busy(project: Project, request: wire.NextRequest) -> bool:
    """Returns whether `next_task` would answer `busy`. It writes nothing."""
    with project.tasks.reading() as index:
        root = index.task(request.root).name if request.root else None
        names, _, held = _ranked(index, root)
        return held.issuperset(names) and _none_free(index, root, names).outcome == "busy"


def next_task(project: Project, user: User, request: wire.NextRequest) -> wire.Next:
    with project.tasks.writing() as index:
        root = index.task(request.root).name if request.root else None
        names, defeats, held = _ranked(index, root)
        if (name := next((name for name in names if name not in held), None)) is None:
            return _none_free(index, root, names)
        task, summary = index.tasks[name], index.board.summary(name)
        step = "verify" if summary.needs == "verification" else "submit"
        return wire.Next(
            outcome="picked",
            why=f"This task is {summary.state}. {summary.why} It needs `lemmata task {step} {name}`.",
            task_id=task.uid,
            task_name=name,
            defeats=defeats[name],
            claim=claims.take(project, index.session, user, task, request) if request.claim else None,
        )

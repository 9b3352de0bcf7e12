"""Keeps what a contract asks for from changing under it. Only an admin writes contracts.

An answer holds only while the caller has the write lock.
"""

from lemmata.errors import Refused
from lemmata.graph.tasks import reached
from lemmata.service.core.project import Project
from lemmata.store import queries
from lemmata.store.tables import Module


def named(project: Project) -> dict[str, str]:
    """Maps the module of each theorem that a contract names to one task with such a contract."""
    with project.tasks.as_recorded() as index:
        board = index.board
        tasks = {board.theorems[id].id: task for task, terms in board.latest.items() for id in terms.theorems}
        return {row.module: tasks[id] for id, row in queries.by_ids(index.session, Module, tasks).items()}


def task_relying_on(project: Project, module: Module) -> str | None:
    """Returns a task whose contract names this module, or a theorem that imports it."""

    def imports(name: str) -> tuple[str, ...]:
        return found.imports if (found := project.lean.registry.find(name)) else ()

    return next((task for name, task in named(project).items() if module.module in reached([name], imports)), None)


def require_unnamed(project: Project, module: Module) -> None:
    if task := named(project).get(module.module):
        raise Refused(
            f"The contract of `{task}` names `{module.name}`, so it stays. Restate it, or change the contract."
        )

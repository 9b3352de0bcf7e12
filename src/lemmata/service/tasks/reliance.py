"""Keeps what a contract asks for from changing under it. Only an admin writes contracts.

An answer holds only while the caller has the write lock.
"""

from lemmata.errors import Forbidden, Refused
from lemmata.graph.tasks import reached
from lemmata.service.project import Project
from lemmata.store import queries
from lemmata.store.tables import Module, User


def _named(project: Project) -> dict[str, str]:
    """For the module of each theorem that a contract names, one of those tasks."""
    with project.tasks.as_recorded() as book:
        board = book.board
        tasks = {board.theorems[id].id: task for task, terms in board.latest.items() for id in terms.theorems}
        return {row.module: tasks[id] for id, row in queries.by_ids(book.session, Module, tasks).items()}


def require_may_restate(project: Project, user: User, module: Module) -> None:
    def imports(name: str) -> tuple[str, ...]:
        return found.imports if (found := project.lean.registry.find(name)) else ()

    for named, task in () if user.is_admin else _named(project).items():
        if module.module in reached([named], imports):
            raise Forbidden(f"The contract of `{task}` relies on `{module.name}`, so only an admin may restate it.")


def require_unnamed(project: Project, module: Module) -> None:
    if task := _named(project).get(module.module):
        raise Refused(
            f"The contract of `{task}` names `{module.name}`, so it stays. Restate it, or change the contract."
        )

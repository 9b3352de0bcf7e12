from typing import Annotated

import msgspec
import typer

from lemmata import wire
from lemmata.cli.options import Json, Node, Url
from lemmata.cli.session import Session
from lemmata.client.calls.tasks import theorem_or_task


def leaves(
    context: typer.Context,
    theorem: Node,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    url: Url = None,
    json: Json = False,
) -> None:
    """List the open leaves under a theorem or a task, best first."""
    session: Session = context.obj
    client = session.client()
    found = theorem_or_task(lambda: client.leaves(theorem, limit), lambda: client.task_leaves(theorem, limit))
    if isinstance(found, wire.Leaves):
        session.print(found, lambda views: views.leaves(found))
    else:
        session.print_task(found, lambda views: views.tasks(found, "No task under it needs an agent."))


def show(
    context: typer.Context,
    theorem: Node,
    depth: Annotated[int, typer.Option(min=0, max=100, help="How many levels of the tree to draw.")] = 5,
    url: Url = None,
    json: Json = False,
) -> None:
    """Show a theorem or a task, what it rests on, and its latest submissions."""
    session: Session = context.obj
    client = session.client()
    shown = theorem_or_task(lambda: client.theorem(theorem), lambda: client.task(theorem))
    if not isinstance(shown, wire.Theorem):
        return session.print_task(shown, lambda views: views.task(shown))
    attempts = client.submissions_of(theorem, limit=10)
    attempts.submissions.reverse()
    printed = client.printed(shown.theorem_id)
    if session.as_json:
        more = {"decompositions": client.decompositions(theorem), "submissions": attempts.submissions}
        session.print_json(
            msgspec.to_builtins(shown) | more | {"total_submissions": attempts.total, "printed": printed}
        )
    else:
        graph = client.graph(theorem, depth)
        session.print(shown, lambda views: views.theorem(shown, printed, graph, attempts))


def status(context: typer.Context, url: Url = None, json: Json = False) -> None:
    """Sum up the project."""
    session: Session = context.obj
    project = session.client().status()
    session.print(project, lambda views: views.status(project))

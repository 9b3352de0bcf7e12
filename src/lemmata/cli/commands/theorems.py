from typing import Annotated

import msgspec
import typer

from lemmata import wire
from lemmata.cli.options import Full, Json, Url
from lemmata.cli.session import Session
from lemmata.client.calls.tasks import theorem_or_task
from lemmata.client.subjects import find_subject
from lemmata.wire.truncation import cut


def leaves(
    context: typer.Context,
    theorem: Annotated[
        str | None, typer.Argument(metavar="[THEOREM|TASK]", help="A name or an id. Without it: the whole workspace.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    url: Url = None,
    json: Json = False,
) -> None:
    """List the open leaves under a theorem or a task, or all of them, best first."""
    session: Session = context.obj
    client = session.client()
    if theorem is None:
        every = client.leaves(limit=limit)
        return session.print(every, lambda views: views.leaves(every))
    found = theorem_or_task(lambda: client.leaves(theorem, limit), lambda: client.task_leaves(theorem, limit))
    if isinstance(found, wire.Leaves):
        session.print(found, lambda views: views.leaves(found))
    else:
        session.print_task(found, lambda views: views.tasks(found, "No task under it needs an agent."))


def show(
    context: typer.Context,
    theorem: Annotated[
        str, typer.Argument(metavar="NAME|ID", help="Of a theorem, a definition or its file, a task or a submission.")
    ],
    depth: Annotated[int, typer.Option(min=0, max=100, help="How many levels of the tree to draw.")] = 5,
    full: Full = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Show a theorem or a task with what it rests on and its latest submissions; or a definition; or a submission."""
    session: Session = context.obj
    client = session.client()
    shown = find_subject(client, theorem)
    if isinstance(shown, wire.SubmissionWithFile):
        return session.print(cut(shown, full), lambda views: views.submission(shown, full))
    if not isinstance(shown, wire.Theorem):
        return session.print_task(shown, lambda views: views.task(shown))
    if shown.status == "Definition":
        return session.print(shown, lambda views: views.definition_file(shown))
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

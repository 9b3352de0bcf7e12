from typing import Annotated

import msgspec
import typer

from lemmata.client.cli.options import Json, Name, Url
from lemmata.client.cli.session import Session


def leaves(
    context: typer.Context,
    theorem: Name,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    url: Url = None,
    json: Json = False,
) -> None:
    """List the open leaves under a theorem, best first."""
    session: Session = context.obj
    found = session.client().leaves(theorem, limit)
    session.print(found, lambda views: views.leaves(found))


def show(
    context: typer.Context,
    theorem: Name,
    depth: Annotated[int, typer.Option(min=0, max=100, help="How many levels of the tree to draw.")] = 5,
    url: Url = None,
    json: Json = False,
) -> None:
    """Show a theorem, its decomposition and its latest submissions."""
    session: Session = context.obj
    client = session.client()
    shown, attempts = client.theorem(theorem), client.submissions_of(theorem, limit=10)
    attempts.submissions.reverse()
    if session.as_json:
        more = {"decompositions": client.decompositions(theorem), "submissions": attempts.submissions}
        session.print_json(msgspec.to_builtins(shown) | more | {"total_submissions": attempts.total})
    else:
        graph = client.graph(theorem, depth)
        session.print(shown, lambda views: views.theorem(shown, graph, attempts))


def status(context: typer.Context, url: Url = None, json: Json = False) -> None:
    """Sum up the project."""
    session: Session = context.obj
    project = session.client().status()
    session.print(project, lambda views: views.status(project))

from typing import Annotated

import typer

from lemmata.cli.options import Disprove, File, Full, Json, Name, Url
from lemmata.cli.session import Session, exit_code
from lemmata.layout import decode, read_file


def split(
    context: typer.Context,
    theorem: Name,
    file: File,
    preview: Annotated[bool, typer.Option("--preview", help="Show the result, and record nothing.")] = False,
    lift_errors: Annotated[
        bool, typer.Option("--lift-errors", help="Make statements of failing steps and unsolved goals too.")
    ] = False,
    disprove: Disprove = False,
    full: Full = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Make each `sorry` of a proof a statement, and submit the rest as a sketch. The file is not changed."""
    session: Session = context.obj
    content = read_file(file)
    source = decode(content, str(file))
    result = session.client().split(
        theorem,
        content,
        "disprove" if disprove else "prove",
        preview=preview,
        lift_errors=lift_errors,
        full=session.needs_whole(full),
    )
    if session.as_json:
        session.print_json(result)
    else:
        from lemmata.cli import split_views

        session.say(split_views.split(result, str(file), source, full))
    raise typer.Exit(exit_code(result.status))

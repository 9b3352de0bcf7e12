from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from lemmata.client.cli.options import Json, Url
from lemmata.client.cli.session import Session
from lemmata.client.exporting import Exported, Request
from lemmata.errors import BadInput

# For each format, the module whose `write(Request) -> Exported` makes it. Only the one in use is imported.
_FORMATS = {"leandojo": "lemmata.client.leandojo"}


def export(
    context: typer.Context,
    format: Annotated[str, typer.Option("--format", metavar="|".join(_FORMATS), help="What to write.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PATH", help="Where to write it.")],
    theorem: Annotated[
        str | None, typer.Argument(metavar="[THEOREM]", help="Only this theorem and what is under it.")
    ] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Write the project, or one theorem's part of it, in another format."""
    session: Session = context.obj
    if format not in _FORMATS:
        raise BadInput(f"There is no format `{format}`. The formats are: {', '.join(_FORMATS)}.")
    request = Request(session.client(), output, theorem, report=session.report)
    done: Exported = import_module(_FORMATS[format]).write(request)
    for warning in done.warnings:
        session.warn(warning)
    session.print(done, lambda views: views.plain(f"Wrote {done.summary} to {done.output}"))
    raise typer.Exit(int(bool(done.warnings)))

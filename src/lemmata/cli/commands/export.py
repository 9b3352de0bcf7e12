from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from lemmata.cli.options import Json, Url
from lemmata.cli.session import Session
from lemmata.client.export.request import Exported, Request
from lemmata.errors import BadInput
from lemmata.wire.pages import Extras

# For each format, the module and the `(Request) -> Exported` that make it, and where it goes by default.
# Only the one in use is imported.
_FORMATS = {
    "site": ("pages", "write_site", "site"),
    "dot": ("pages", "write_dot", "graph.dot"),
    "json": ("pages", "write_json", "graph.json"),
    "lean": ("lean", "write", "proof"),
    "leandojo": ("leandojo", "write", "leandojo.json"),
}


def export(
    context: typer.Context,
    format: Annotated[str, typer.Option("--format", metavar="|".join(_FORMATS), help="What to write.")] = "site",
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="PATH", help="Where to write it.")] = None,
    theorem: Annotated[
        str | None, typer.Argument(metavar="[THEOREM]", help="Only this theorem and what is under it.")
    ] = None,
    attempts: Annotated[bool, typer.Option("--attempts", help="Put the failed attempts in the site too.")] = False,
    discussion: Annotated[
        bool, typer.Option("--discussion", help="Put the notes and comments in the site too.")
    ] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Write the project, or one theorem's part of it, in another format."""
    session: Session = context.obj
    if format not in _FORMATS:
        raise BadInput(f"There is no format `{format}`. The formats are: {', '.join(_FORMATS)}.")
    if (attempts or discussion) and format != "site":
        raise BadInput("--attempts and --discussion are for the format `site`.")
    extras = Extras(attempts, discussion)
    module, write, default = _FORMATS[format]
    request = Request(session.client(), output or Path(default), theorem, report=session.report, extras=extras)
    done: Exported = getattr(import_module(f"lemmata.client.export.{module}"), write)(request)
    for warning in done.warnings:
        session.warn(warning)
    session.print(done, lambda views: views.plain(f"Wrote {done.summary} to {done.output}"))
    raise typer.Exit(1 if done.warnings else 0)

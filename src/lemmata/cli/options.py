"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

from lemmata.settings import Engine


def _use_json(context: typer.Context, value: bool) -> None:
    context.obj.as_json |= value


def _use_url(context: typer.Context, value: str | None) -> None:
    context.obj.url = value or context.obj.url


Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.", callback=_use_json, is_eager=True)]
Url = Annotated[str | None, typer.Option("--url", help="Use this server, with LEMMATA_API_KEY.", callback=_use_url)]
Name = Annotated[str, typer.Argument(metavar="THEOREM", help="A Lean name or an id.")]
Node = Annotated[str, typer.Argument(metavar="THEOREM|TASK", help="A name or an id.")]
File = Annotated[Path, typer.Argument(metavar="FILE", help="A Lean file that declares `solution`.")]
Disprove = Annotated[bool, typer.Option("--disprove", help="`solution` is the statement's negation.")]
At = Annotated[str | None, typer.Option(metavar="LINE[:COLUMN]", help="The goal here. Columns count from 0.")]
Full = Annotated[bool, typer.Option("--full", help="Print all of the answer. By default it is cut to 8 KB.")]
EngineChoice = Annotated[Engine | None, typer.Option(help="Instead of the workspace's engine.")]
Limit = Annotated[int, typer.Option(min=1, max=200)]
Offset = Annotated[int, typer.Option(min=0, help="How many to skip.")]

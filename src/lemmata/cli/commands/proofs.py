from typing import Annotated

import typer

from lemmata.cli.options import At, Disprove, EngineChoice, File, Full, Json, Name, Url
from lemmata.cli.verdict import judge_file


def submit(
    context: typer.Context,
    theorem: Name,
    file: File,
    disprove: Disprove = False,
    engine: EngineChoice = None,
    explanation: Annotated[str | None, typer.Option(help="The argument in words, for people.")] = None,
    full: Full = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Judge a proof or a sketch, and record the verdict."""
    raise typer.Exit(judge_file(context.obj, True, theorem, file, disprove, engine, explanation, full=full))


def check(
    context: typer.Context,
    theorem: Name,
    file: File,
    disprove: Disprove = False,
    engine: EngineChoice = None,
    at: At = None,
    full: Full = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Give the verdict that `submit` would, and the goal at each `sorry` or at one place. Records nothing."""
    raise typer.Exit(judge_file(context.obj, False, theorem, file, disprove, engine, full=full, at=at))

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lemmata.client.cli.options import Disprove, EngineChoice, File, Json, Name, Url
from lemmata.client.cli.session import Session, exit_code
from lemmata.layout import decode, read_file
from lemmata.settings import Engine


def _judge(
    session: Session,
    record: bool,
    theorem: str,
    file: Path,
    disprove: bool,
    engine: Engine | None,
    explanation: str | None = None,
) -> None:
    content, client = read_file(file), session.client()
    source = decode(content, str(file))
    judge = partial(client.submit, explanation=explanation) if record else client.check
    verdict = judge(theorem, content, "disprove" if disprove else "prove", engine=engine)
    session.print(verdict, lambda views: views.verdict(verdict, str(file), source))
    raise typer.Exit(exit_code(verdict.status))


def submit(
    context: typer.Context,
    theorem: Name,
    file: File,
    disprove: Disprove = False,
    engine: EngineChoice = None,
    explanation: Annotated[str | None, typer.Option(help="The argument in words, for people.")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Judge a proof or a sketch, and record the verdict."""
    _judge(context.obj, True, theorem, file, disprove, engine, explanation)


def check(
    context: typer.Context,
    theorem: Name,
    file: File,
    disprove: Disprove = False,
    engine: EngineChoice = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Give the verdict that `submit` would, and the goal at each `sorry`. Records nothing."""
    _judge(context.obj, False, theorem, file, disprove, engine)

from pathlib import Path
from typing import Annotated

import typer

from lemmata import wire
from lemmata.cli.options import At, File, Full, Json, Name, Url
from lemmata.cli.session import Session, exit_code
from lemmata.layout import decode, read_file


def try_(
    context: typer.Context,
    theorem: Name,
    file: File,
    tactics: Annotated[list[str], typer.Argument(metavar="TACTIC...", help="Each is one argument.")],
    at: At = None,
    seconds: Annotated[float, typer.Option(help="The time limit of each tactic.")] = wire.TRY_SECONDS,
    full: Full = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Run each tactic on one goal: by default, at the first `sorry`. Records nothing."""
    session: Session = context.obj
    source, whole = decode(read_file(file), str(file)), session.needs_whole(full)
    tried = session.client().try_tactics(theorem, source, tactics, at=at, seconds=seconds, full=whole)
    session.print(tried, lambda views: views.trials(tried, str(file), full))
    raise typer.Exit(int(all(trial.outcome == "failed" for trial in tried.results)))


def run(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Any Lean file.")],
    at: At = None,
    full: Full = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Elaborate a file, and show its messages. Records nothing."""
    session: Session = context.obj
    source = decode(read_file(file), str(file))
    done = session.client().run(source, at=at, full=session.needs_whole(full))
    session.print(done, lambda views: views.run(done, str(file), source, full))
    raise typer.Exit(exit_code(done.status))

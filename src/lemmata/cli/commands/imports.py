from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import group
from rich.text import Text

from lemmata import wire
from lemmata.cli.options import Json, Url
from lemmata.cli.session import Session
from lemmata.cli.text import counted, indented, plain
from lemmata.client.importing import import_lean

_PROBLEMS_SHOWN = 50
_OUTCOMES: dict[wire.Outcome, tuple[str, str, str]] = {
    "proved": ("Proved", "Proved", "green"),
    "disproved": ("Disproved", "Disproved", "red"),
    "sketch": ("sketch", "sketches", "cyan"),
    "leaf": ("leaf", "leaves", "yellow"),
    "definition": ("kept among the definitions", "kept among the definitions", ""),
    "lost": ("not carried over", "not carried over", "red"),
}
_FATES = {"lost": "not carried over", "definition": "kept among the definitions"}


@group()
def _view(done: wire.Imported) -> Iterator[Text]:
    problems = [item for item in done.items if item.reason and item.outcome != "omitted"]
    # Causes come before what they took with them.
    for item in sorted(problems, key=lambda item: item.reason == "needs_lost")[:_PROBLEMS_SHOWN]:
        place = f"{item.file}:{item.line}" if item.line else item.file
        fate = _FATES.get(item.outcome, "arrived without its proof")
        yield Text.assemble(plain(place, "dim"), " ", plain(item.name, "bold"), " ", (fate, "red"))
        yield indented("\n".join(item.message.split("\n")[:6]))
    if len(problems) > _PROBLEMS_SHOWN:
        yield plain(f"and {len(problems) - _PROBLEMS_SHOWN:,} more, which --json lists", "dim")
    for item in done.items:
        if item.renamed_from and item.outcome != "lost":
            yield plain(f"{item.file}:{item.line} {item.renamed_from} is now {item.name}: its name was taken", "yellow")
    shares = [
        plain(counted(count, one, many), style)
        for outcome, (one, many, style) in _OUTCOMES.items()
        if (count := done.theorems.get(outcome))
    ]
    total = plain(counted(sum(done.theorems.values()), "theorem"), "bold")
    yield Text.assemble(total, ": " if shares else "", Text(", ").join(shares))
    definitions = sum(item.kind == "definition" and item.outcome == "definition" for item in done.items)
    omitted = sum(item.outcome == "omitted" for item in done.items)
    yield plain(counted(definitions, "definition") + (f"; {counted(omitted, 'example')} left out" if omitted else ""))


def import_(
    context: typer.Context,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Lean files, a Lake project, or a Prove2Me folder.")
    ],
    library: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE", help="Take this module, and those under it, from the workspace's library."),
    ] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Make definitions, statements and proofs of existing Lean. The source is never changed."""
    session: Session = context.obj
    done = import_lean(session.client(), *paths, library=library or (), report=session.report)
    session.print(done, lambda _: _view(done))
    raise typer.Exit(1 if done.problems else 0)

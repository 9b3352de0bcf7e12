import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import group
from rich.text import Text

from lemmata import wire
from lemmata.cli.options import Json, Url
from lemmata.cli.session import Session
from lemmata.cli.text import console, counted, indented, plain
from lemmata.client import importing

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
_ACTIONS: dict[wire.Action, tuple[str, str]] = {
    "added": ("added", "green"),
    "described": ("described", ""),
    "restated": ("restated", "yellow"),
    "proof_changed": ("new proof", "cyan"),
    "retired": ("retired", "yellow"),
    "kept": ("kept", ""),
    "carried": ("carried", "green"),
    "not_carried": ("not carried", "red"),
}
_CHANGES_SHOWN = 20
"""Of each action."""
Library = Annotated[
    list[str] | None,
    typer.Option(metavar="MODULE", help="Take this module, and those under it, from the workspace's library."),
]


def _changes(done: wire.Imported) -> Iterator[Text]:
    if done.dry_run:
        yield plain("A dry run, in which no proof was judged. An import would do this:", "bold")
    for action, (word, style) in _ACTIONS.items():
        changes = [change for change in done.changes if change.action == action]
        for change in changes[:_CHANGES_SHOWN]:
            subject = f"a proof of {change.name}" if change.kind == "proof" else change.name
            message = change.message.partition("\n")[0]
            yield Text.assemble((f"{word} ", style), plain(subject, "bold"), plain(message and f"  {message}", "dim"))
        if len(changes) > _CHANGES_SHOWN:
            yield plain(f"and {len(changes) - _CHANGES_SHOWN:,} more {word}, which --json lists", "dim")
    if not done.changes:
        yield plain("Nothing has changed.")


@group()
def _view(done: wire.Imported) -> Iterator[Text]:
    if done.is_repeat or done.dry_run:
        yield from _changes(done)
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
        if item.is_placeholder:
            yield plain(f"{item.file}:{item.line} {item.name} is a placeholder: its definition has a `sorry`", "yellow")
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
    if done.is_namesake:
        yield plain("An earlier import of this name had other files and declarations, so nothing of it is retired.")
    if done.left_in_library:
        yield plain(f"{counted(len(done.left_in_library), 'finished module')} left out")
    if done.not_in_library:
        yield plain(
            f"{counted(len(done.not_in_library), 'finished module')} imported too, since the library lacks them "
            "as they are now. Run `lemmata init` in the project itself, or require it in the workspace's lakefile.",
            "yellow",
        )


def import_(
    context: typer.Context,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Lean files, a Lake project, or a Prove2Me folder.")
    ],
    open_only: Annotated[
        bool,
        typer.Option("--open", help="Only the open work: leave in the library each module with no `sorry` beneath it."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    library: Library = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Make definitions, statements and proofs of existing Lean, or follow its changes. The source is only read."""
    session: Session = context.obj
    done = importing.import_lean(
        session.client(), *paths, library=library or (), open_only=open_only, dry_run=dry_run, report=session.report
    )
    session.print(done, lambda _: _view(done))
    raise typer.Exit(1 if done.problems else 0)


def patch(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="What was imported.")],
    library: Library = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Print a diff, for `git apply` in that folder, that puts the proofs into the imported source."""
    session: Session = context.obj
    done = importing.patch(session.client(), folder, library or ())
    if session.as_json:
        session.print_json(done)
    elif sys.stdout.isatty():
        session.say(plain(done.diff))
    else:
        session.end_progress()
        sys.stdout.buffer.write(done.diff.encode())
        sys.stdout.flush()
    if not session.as_json:
        for proof in done.left_out:
            session.warn(f"{proof.file}:{proof.line} The proof of {proof.theorem_name} is left out. {proof.message}")
        files = counted(len({proof.file for proof in done.proofs}), "file")
        summary = (
            f"{counted(len(done.proofs), 'proof')} in {files}, built." if done.proofs else "No proof to give back."
        )
        console(stderr=True).print(plain(summary))
    raise typer.Exit(1 if done.left_out else 0)

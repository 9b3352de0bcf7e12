from pathlib import Path
from typing import Annotated

import typer

from lemmata.cli import history_views
from lemmata.cli.options import Json, Name, Url
from lemmata.cli.session import Session
from lemmata.errors import NotFound
from lemmata.layout import decode, read_file


def recheck(
    context: typer.Context,
    accept_changes: Annotated[
        bool,
        typer.Option("--accept-changes", help="Take the changes of meaning that an earlier recheck showed you."),
    ] = False,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Take one file's change, by its name or the change's id. May be repeated."),
    ] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Judge again what a change of toolchain or library has made stale."""
    session: Session = context.obj
    result = session.client().recheck(accept_changes, accept or ())
    session.print(result, lambda _: history_views.rechecked(result))
    unresolved = result.broken or result.broken_statements or not all(c.accepted for c in result.changed_statements)
    raise typer.Exit(1 if unresolved else 0)


def restate(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD", help="A statement's or definition file's name.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The corrected file.")],
    url: Url = None,
    json: Json = False,
) -> None:
    """Register the next version of a wrong statement or definition, and try its proofs against that."""
    session: Session = context.obj
    result = session.client().restate(old, decode(read_file(file), str(file)))
    session.print(result, lambda _: history_views.restated(result))


def withdraw(context: typer.Context, theorem: Name, url: Url = None, json: Json = False) -> None:
    """Remove a statement or definition that nothing uses yet, and free its name."""
    session: Session = context.obj
    done = session.client().withdraw(theorem)
    session.print(done, lambda views: views.plain(f"Withdrew {done.name}. Its file is kept as {done.kept_as}"))


def deprecate(
    context: typer.Context,
    what: Annotated[str, typer.Argument(metavar="THEOREM|SUBMISSION")],
    restore: Annotated[bool, typer.Option("--restore", "--undo", help="Take the deprecation back.")] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Hide a statement or a submission from discovery. No status changes."""
    session: Session = context.obj
    client = session.client()
    changed: object
    try:
        changed = client.deprecate_submission(what, not restore)
    except NotFound:
        changed = client.deprecate(what, not restore)
    session.print(changed, lambda views: views.plain(f"{'Restored' if restore else 'Deprecated'} {what}."))


def describe(
    context: typer.Context,
    theorem: Name,
    title: str | None = None,
    text: Annotated[str | None, typer.Option(help="What it says in words, as Markdown.")] = None,
    source: Annotated[str | None, typer.Option(help="Where it comes from.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Repeat for several. They replace the old ones.")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Change what is said in words about a statement or definition."""
    session: Session = context.obj
    changed = session.client().describe(theorem, title=title, text=text, source=source, tags=tag)
    session.print(changed, lambda views: views.plain(f"Described {changed.theorem_name}."))

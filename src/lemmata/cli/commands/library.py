from importlib import import_module
from typing import Annotated

import typer

from lemmata.cli.options import Json, Limit, Offset, Url
from lemmata.cli.session import Session
from lemmata.wire.common import ModuleStatus

_VIEWS = "lemmata.cli.library_views"


def search(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(help="Words, or part of a name.")] = None,
    constant: Annotated[
        list[str] | None,
        typer.Option("--constant", "-c", help="The full name of a constant in the type. May be repeated."),
    ] = None,
    library: Annotated[bool, typer.Option("--library", help="Search the library too, and Lean's own.")] = False,
    status: ModuleStatus | None = None,
    limit: Limit = 20,
    offset: Offset = 0,
    url: Url = None,
    json: Json = False,
) -> None:
    """Find statements and definitions by words, by part of a name, or by the constants in their types."""
    session: Session = context.obj
    found = session.client().search(
        " ".join(words or []), constants=constant or [], status=status, limit=limit, offset=offset, library=library
    )
    session.print(found, lambda _: import_module(_VIEWS).found(found))


def lookup(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="In full, such as Nat.add_comm.")],
    url: Url = None,
    json: Json = False,
) -> None:
    """Show a declaration of the library or the workspace: its type, its docstring and the import that brings it."""
    session: Session = context.obj
    found = session.client().lookup(name)
    session.print(found, lambda _: import_module(_VIEWS).declaration(found))

"""Puts the commands together. Only the one that is run gets imported, since an agent pays for every import."""

from importlib import import_module
from keyword import iskeyword
from typing import Annotated

import typer

from lemmata import __version__
from lemmata.client.cli.options import Json, Url

# For each heading of --help, its module in `commands` and the commands there.
_COMMANDS = {
    "Set up": {"workspace": ["init", "demo", "doctor", "stop"]},
    "Prove": {
        "registering": ["add", "sync"],
        "proving": ["submit", "check"],
        "splitting": ["split"],
        "watching": ["watch"],
        "reading": ["leaves", "show", "status"],
    },
    "Other work": {"tasks": ["task"]},
    "Find work": {"finding": ["next", "brief", "search", "claim", "unclaim", "claims"]},
    "Discuss": {"discussing": ["note", "notes", "edit-note", "delete-note", "confirm", "flag"]},
    "Work as a team": {
        "serving": ["serve", "worker", "key", "events"],
        "pages": ["login"],
        "missions": ["mission", "milestone"],
        "registering": ["pull"],
        "tools": ["mcp"],
    },
    "Confirm": {"auditing": ["audit", "release", "snapshot"]},
    "Exchange": {"importing": ["import"], "exporting": ["export"]},
    "Change": {"changing": ["recheck", "restate", "withdraw", "deprecate", "describe"]},
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lemmata {__version__}")
        raise typer.Exit


def _common(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Coordinate many agents on one large Lean 4 proof."""


def build(first_argument: str) -> typer.Typer:
    app = typer.Typer(callback=_common, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    every = [
        (panel, module, name)
        for panel, modules in _COMMANDS.items()
        for module, names in modules.items()
        for name in names
    ]
    for panel, module, name in [entry for entry in every if entry[2] == first_argument] or every:
        function = name.replace("-", "_") + "_" * iskeyword(name)
        command = getattr(import_module(f"{__package__}.commands.{module}"), function)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)
    return app

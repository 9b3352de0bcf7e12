"""Puts the commands together. Only the one that is run gets imported, since an agent pays for every import."""

from importlib import import_module
from keyword import iskeyword
from typing import Annotated

import typer

from lemmata import __version__
from lemmata.cli.options import Json, Url
from lemmata.client.calls.work import agent_name
from lemmata.errors import Forbidden

# For each heading of --help, its module in `commands` and the commands there.
_COMMANDS = {
    "Set up": {"workspace": ["init", "demo", "doctor", "stop"]},
    "Prove": {
        "statements": ["add", "sync"],
        "proofs": ["submit", "check"],
        "questions": ["try", "run"],
        "split": ["split"],
        "watch": ["watch"],
        "theorems": ["leaves", "show", "status"],
    },
    "Other work": {"tasks": ["task"]},
    "Find work": {
        "frontier": ["next", "brief", "claim", "unclaim", "claims"],
        "library": ["search", "lookup"],
        "fleet": ["work"],
    },
    "Discuss": {"discussion": ["note", "notes", "edit-note", "delete-note", "confirm", "flag"]},
    "Work as a team": {
        "servers": ["serve", "worker", "key", "events"],
        "queue": ["queue", "cancel"],
        "pages": ["login"],
        "missions": ["mission", "milestone"],
        "statements": ["pull"],
        "tools": ["mcp"],
    },
    "Confirm": {"audit": ["audit", "release", "snapshot"]},
    "Keep safe": {"upkeep": ["backup", "restore", "database"]},
    "Exchange": {"imports": ["import", "patch"], "export": ["export"]},
    "Change": {"changes": ["recheck", "restate", "withdraw", "deprecate", "describe"]},
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lemmata {__version__}")
        raise typer.Exit


_ON_THE_FILES = ("serve", "stop", "backup", "restore", "database")
"""An admin's commands that no server is asked about."""


def _common(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False,
    url: Url = None,
    json: Json = False,
    # `run` has taken this out of the arguments. It is here for --help.
    agent: Annotated[str, typer.Option(metavar="NAME", help="Act as this agent. Every command takes it.")] = "",
) -> None:
    """Coordinate many agents on one large Lean 4 proof."""
    if context.invoked_subcommand in _ON_THE_FILES and (name := agent_name()):
        raise Forbidden(f"This is for an admin, and LEMMATA_AGENT or --agent makes you the agent `{name}`.")


def build(first_argument: str) -> typer.Typer:
    app = typer.Typer(callback=_common, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    every = [
        (panel, module, name)
        for panel, modules in _COMMANDS.items()
        for module, names in modules.items()
        for name in names
    ]
    for panel, module, name in [entry for entry in every if entry[2] == first_argument] or every:
        function = f"{name}_" if iskeyword(name) else name.replace("-", "_")
        command = getattr(import_module(f"{__package__}.commands.{module}"), function)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)
    return app

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import group
from rich.text import Text

from lemmata.cli.options import Json
from lemmata.cli.session import Session
from lemmata.cli.text import counted, plain
from lemmata.cli.views import names
from lemmata.client.api import require_workspace
from lemmata.client.workspace import program
from lemmata.errors import BadInput
from lemmata.layout import Workspace
from lemmata.settings import remote_url
from lemmata.wire.upkeep import UpkeepRequest, UpkeepResult

database = typer.Typer(
    no_args_is_help=True, help="Move the database to PostgreSQL, take it over, rebuild its graph, or start a new one."
)
DatabaseUrl = Annotated[
    str, typer.Argument(metavar="[URL]", help="postgresql://USER@HOST:PORT/NAME. By default, the setting `database`.")
]


@group()
def _shown(headline: str, done: UpkeepResult) -> Iterator[Text]:
    yield plain(headline.format_map(vars(done)), "bold green")
    if done.rows:
        nouns = {"module": "registered file", "submission": "submission"}
        if done.rows.get("task"):
            nouns |= {"task": "task", "task_submission": "task submission"}
        yield plain("  " + ", ".join(counted(done.rows[table], noun) for table, noun in nouns.items()))
    yield from names("what was there is in", done.set_aside)
    yield from names("left as they are, though the backup's differ:", done.kept)
    yield from names("newer than the backup:", done.newer)
    if done.newer:
        yield plain("Run `lemmata sync` to take the newer files in again.")


def _run(context: typer.Context, request: UpkeepRequest, headline: str) -> None:
    session: Session = context.obj
    if session.url or remote_url():
        raise BadInput("This works on the server's own folder, and not through --url or LEMMATA_URL.")
    done = program.run("lemmata.programs.upkeep", request, UpkeepResult, session.show_activity)
    session.print(done, lambda _: _shown(headline, done))


def _root() -> str:
    return str(require_workspace().root)


def backup(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Or a folder. By default, in ~/.local/share/lemmata.")
    ] = None,
    json: Json = False,
) -> None:
    """Write the database and the workspace's files into one file. The server goes on running."""
    request = UpkeepRequest("backup", _root(), str(file.resolve()) if file else "")
    _run(context, request, "Backed up to {file}")


def restore(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="By default, the last backup.")] = None,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default, this workspace or folder.")
    ] = None,
    database: Annotated[
        str, typer.Option(metavar="URL", help="A PostgreSQL URL, or `sqlite`. By default, the setting.")
    ] = "",
    exact: Annotated[bool, typer.Option("--exact", help="Also set aside the files that are newer.")] = False,
    take_over: Annotated[bool, typer.Option("--take-over", help="Even if the database is another folder's.")] = False,
    json: Json = False,
) -> None:
    """Bring back a backup. What it replaces is kept in .lemmata/set-aside."""
    workspace = (None if folder else Workspace.find()) or Workspace((folder or Path()).resolve())
    request = UpkeepRequest(
        "restore", str(workspace.root), str(file.resolve()) if file else "", database, exact, take_over
    )
    _run(context, request, "Restored the backup of {created_at} into {database}")


@database.command()
def move(context: typer.Context, url: DatabaseUrl = "", json: Json = False) -> None:
    """Move this workspace from SQLite to an empty PostgreSQL database."""
    _run(context, UpkeepRequest("move", _root(), database=url), "This workspace's data is now in {database}")


@database.command("take-over")
def take_over(context: typer.Context, url: DatabaseUrl = "", json: Json = False) -> None:
    """Make this folder the server of a PostgreSQL database. Its present server stops."""
    _run(context, UpkeepRequest("take-over", _root(), database=url), "This folder is now the server of {database}")


@database.command()
def rebuild(context: typer.Context, json: Json = False) -> None:
    """Make the graph's tables and the lock anew from the accepted submissions."""
    _run(context, UpkeepRequest("rebuild", _root()), "Rebuilt. Values that were wrong: {mended}")


@database.command()
def new(context: typer.Context, json: Json = False) -> None:
    """Start an empty database where one is missing, instead of restoring the last backup."""
    _run(context, UpkeepRequest("new", _root()), "Made {database}. `lemmata sync` rebuilds the graph.")

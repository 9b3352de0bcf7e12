from pathlib import Path
from typing import Annotated

import typer

from lemmata.cli.options import Json, Url
from lemmata.client.api import Client
from lemmata.client.identity import attempt_folder
from lemmata.layout import Workspace


def mcp(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", exists=True, file_okay=False, help="The workspace.")
    ] = Path(),
    url: Url = None,
    json: Json = False,
) -> None:
    """Offer the agent's loop as MCP tools, on stdin and stdout."""
    from lemmata.mcp_server import Server  # slow to import, and --help imports this module

    workspace = Workspace.find(folder)
    root = attempt_folder(folder) or (workspace.root if workspace else folder)
    Server(Client.connect(context.obj.url, folder=folder), root).run()

import os
from typing import Annotated

import typer

from lemmata.cli.options import Json, Url
from lemmata.cli.session import Session
from lemmata.client.api import require_workspace
from lemmata.client.transport.local import server_command
from lemmata.client.transport.remote import RemoteTransport
from lemmata.errors import BadInput
from lemmata.settings import named_url

key = typer.Typer(no_args_is_help=True, help="Make and revoke the API keys that agents connect with. For admins.")


def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in. Put a TLS proxy before it.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 8642,
    json: Json = False,
) -> None:
    """Serve the HTTP API and the pages until stopped. An agent needs a key, and a browser a login link."""
    workspace = require_workspace()
    if (url := named_url(workspace)) and RemoteTransport(url, "").answers():
        raise BadInput(f"lemmata.toml names {url}, and a server is running there. A second would start a rival graph.")
    command = [*server_command(workspace), host, str(port), *(["--json"] if context.obj.as_json else [])]
    os.execv(command[0], command)


def worker(context: typer.Context, json: Json = False) -> None:
    """Judge files from the workspace's PostgreSQL queue until stopped. Run it in a clone, on any machine."""
    command = server_command(require_workspace(), "lemmata.programs.worker")
    os.execv(command[0], [*command, *(["--json"] if context.obj.as_json else [])])


@key.command("create")
def create_key(
    context: typer.Context,
    name: str,
    admin: Annotated[bool, typer.Option("--admin", help="For a person who runs the project.")] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Make an API key. Work that is sent with it is credited to NAME."""
    session: Session = context.obj
    made = session.client().create_key(name, "admin" if admin else "agent")
    session.print_team(made, lambda views: views.created_key(made))


@key.command("list")
def list_keys(context: typer.Context, url: Url = None, json: Json = False) -> None:
    """List the keys. The keys themselves are not kept."""
    session: Session = context.obj
    found = session.client().keys()
    session.print_team(found, lambda views: views.keys(found))


@key.command("revoke")
def revoke_key(
    context: typer.Context, name: Annotated[str, typer.Argument(metavar="NAME|ID")], url: Url = None, json: Json = False
) -> None:
    """Revoke one key, or all those of a name. Their tokens stop working at once."""
    session: Session = context.obj
    revoked = session.client().revoke_key(name)
    session.print_team(revoked, lambda views: views.keys(revoked))


def events(
    context: typer.Context,
    after: Annotated[int, typer.Option(metavar="ID", min=0, help="Only those after this one.")] = 0,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing them as they happen.")] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """List what has happened lately."""
    session: Session = context.obj
    if follow and session.as_json:
        raise BadInput("--json prints one value, so it cannot --follow. Use --after, or GET /api/v1/events.")
    stream = session.client().events(after, None if follow else 0)
    if session.as_json:
        return session.print_json({"events": list(stream)})
    from lemmata.cli import team_views

    for event in stream:
        session.say(team_views.event(event))

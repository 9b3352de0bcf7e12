from dataclasses import replace

import typer

from lemmata.cli.options import Json, Url
from lemmata.cli.session import Session
from lemmata.client.transport.remote import RemoteTransport
from lemmata.wire import API
from lemmata.wire.pages import LoginLink


def login(context: typer.Context, url: Url = None, json: Json = False) -> None:
    """Print a link that logs a browser in to the pages, as you."""
    session: Session = context.obj
    transport = session.client().transport
    link = transport.call("POST", "/login-links", LoginLink)
    if isinstance(transport, RemoteTransport):  # the server may not know the address that it is reached by
        link = replace(link, url=transport.url.rstrip("/").removesuffix(API) + link.path)
    if session.as_json:
        return session.print_json(link)
    from lemmata.cli.text import console, plain

    session.say(plain(f"For an hour, this link logs in as {link.username} whoever opens it:"))
    console().print(plain(link.url, "bold"), soft_wrap=True)

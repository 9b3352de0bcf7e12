"""Keeps a server from answering the commands of another Lemmata than its own."""

import os
from urllib.parse import unquote_to_bytes

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from lemmata import installation
from lemmata.server.guard import error_response
from lemmata.wire import PACKAGE_HEADER


class SameCode:
    """Refuses, on the workspace's socket, a client whose package differs. A client names its folder once."""

    def __init__(self, app: ASGIApp, on_demand: bool) -> None:
        self._app, self._on_demand = app, on_demand

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, folder = self._app, os.fsdecode(unquote_to_bytes(Headers(scope=scope).get(PACKAGE_HEADER, "")))
        if folder and installation.digest(folder) not in (installation.RUNNING, ""):
            if self._on_demand:  # which the client then replaces
                app = error_response(412, "The server runs another Lemmata.")
            elif folder != installation.FOLDER:  # or else `serve` is about to start again by itself
                app = error_response(
                    400,
                    f"`lemmata serve` runs the Lemmata in {installation.FOLDER}, and this command another, in "
                    f"{folder}. Use that one, or run `lemmata stop` and serve with this one.",
                )
        await app(scope, receive, send)

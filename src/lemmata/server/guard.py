"""What every request goes through before its route."""

import time

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lemmata.errors import BadInput
from lemmata.server.context import Server
from lemmata.wire import SETTINGS_HEADER


def error_response(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


async def refuse_unknown_parameters(request: Request) -> None:
    """A parameter that is silently ignored gives a wrong answer that looks right."""
    if request.query_params:
        known = {parameter.alias for parameter in get_flat_params(request.scope["route"].dependant)}
        if unknown := sorted(request.query_params.keys() - known):
            raise BadInput(f"Unknown parameter `{unknown[0]}`. This route takes: {', '.join(sorted(known))}.")


class Guard:
    """Limits the size of a body, turns away a client with other settings, and counts requests."""

    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._app, self._server = app, server
        source_mb = server.project.settings.source_mb
        # JSON's escapes can double a file's size.
        self._limit = (2 * source_mb + 1) * 2**20
        self._too_large = f"The request is too large. A file may have {source_mb} MiB (`source_mb`)."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, size = Headers(scope=scope), 0

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > self._limit:
                raise HTTPException(413, self._too_large)
            return message

        app = self._app
        if headers.get(SETTINGS_HEADER, self._server.signature) != self._server.signature:
            app = error_response(412, "The server was started with other settings.")
        elif int(headers.get("content-length", 0)) > self._limit:
            app = error_response(413, self._too_large)
        self._server.requests += 1
        try:
            await app(scope, receive_within_limit, send)
        finally:
            self._server.requests -= 1
            self._server.last_request = time.monotonic()

"""What every request goes through before any of its body is read."""

import re
import time
from contextlib import ExitStack
from urllib.parse import unquote

from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lemmata import server_paths
from lemmata.errors import LemmataError, NotFound, TooLarge, TooMany
from lemmata.server.context import Server
from lemmata.server.docs import DOCS
from lemmata.server.pages.access import cookie_in, is_page
from lemmata.service.core.limits import NAMES
from lemmata.service.types import User
from lemmata.wire import AGENT_HEADER, API, SETTINGS_HEADER

PUBLIC = frozenset({f"{API}/health", f"{API}/agent/refresh", *DOCS})
"""All of the API that is served over TCP without a token. None of it tells anything about the workspace."""
_NO_ROUTE = "There is no such route: /docs lists them."
_LEFT_OUT = (
    f"{_NO_ROUTE} Lemmata serves one team, so the public site's social routes are left out: sign-up, profiles, votes, "
    "ratings, bookmarks, leaderboards, proposals, campaigns, collections, fields, resources and private content."
)
_SIGNING_UP = frozenset(
    f"{API}/{name}"
    for name in ("register", "signup", "login", "refresh", "confirm-email", "resend-confirmation", "agent/api-key")
)
_SOCIAL = re.compile(
    rf"{API}/(votes|rate|recommend|saved|users|leaderboard|mission-proposals|campaigns|collections|fields"
    r"|me/(avatar|licensing)|(theorems|missions)/[^/]+/(make-public|resources|leaderboard))(/.*)?"
)
_METRICS = f"{API}/metrics"
_PUBLIC_BYTES = 4096


def no_route(path: str) -> str:
    if path in _SIGNING_UP:
        return f"{_LEFT_OUT} An admin makes you a key with `lemmata key create`."
    return _LEFT_OUT if _SOCIAL.fullmatch(path) else _NO_ROUTE


def error_response(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else headers
    return JSONResponse({"error": server_paths.for_caller(message).encode(errors="replace").decode()}, status, headers)


def response_for(error: LemmataError) -> JSONResponse:
    wait = error.retry_after if isinstance(error, TooMany) else None
    return error_response(error.http_status, str(error), {"Retry-After": str(wait)} if wait else None)


def token_in(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


class Guard:
    """Finds the caller, limits the size of a body, turns away a client with other settings, and counts requests."""

    def __init__(self, app: ASGIApp, server: Server, on_socket: bool) -> None:
        """Guards one listener, so that nothing in a request can pretend that it came by the socket."""
        self._app, self._server, self._on_socket = app, server, on_socket
        self._source_mb = server.project.settings.source_mb
        self._too_large = f"The request is too large. A file may have {self._source_mb} MiB (`source_mb`)."

    def _holder(self, path: str, headers: Headers) -> User | None:
        """Returns the holder of the request's key or login, or the owner if it came by the socket."""
        if self._on_socket:
            return self._server.project.owner
        if is_page(path):  # the pages decide what someone who is not logged in may see
            return self._server.logins.visitor(cookie_in(self._server, headers))
        if path in _SIGNING_UP:
            raise NotFound(no_route(path))
        accounts, token = self._server.accounts, token_in(headers)
        if path == _METRICS and "." not in token:
            token = accounts.token_for(token).access_token
        return None if path in PUBLIC else accounts.caller(token)

    async def _caller(self, holder: User | None, headers: Headers) -> User | None:
        if not holder or not (name := unquote(headers.get(AGENT_HEADER, ""))):
            return holder
        agents = self._server.project.agents
        if known := agents.find(holder, name):
            return known
        self._server.project.limits.spend(holder, {NAMES: 1})
        return await run_in_threadpool(agents.enrol, holder, name)

    def _limit(self, caller: User | None, headers: Headers) -> int:
        # JSON's escapes can double a file's size.
        copies = 1 if headers.get("content-type", "").startswith("multipart/") else 2
        return (copies * self._source_mb + 1) * 2**20 if caller else _PUBLIC_BYTES

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, size, limit, app = Headers(scope=scope), 0, 0, self._app

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > limit:
                raise HTTPException(413, self._too_large)
            return message

        counted = ExitStack()
        server_paths.caller_is_admin.set(self._on_socket)
        try:
            scope["auth"] = self._holder(scope["path"], headers)
            scope["user"] = caller = await self._caller(scope["auth"], headers)
            server_paths.caller_is_admin.set(bool(caller and caller.is_admin))
            if int(headers.get("content-length", 0)) > (limit := self._limit(caller, headers)):
                raise TooLarge(self._too_large)
            if caller:
                counted.enter_context(self._server.project.limits.request(caller))
        except LemmataError as error:
            app = response_for(error)
        if (signature := self._server.signature) and headers.get(SETTINGS_HEADER, signature) != signature:
            app = error_response(412, "The server was started with other settings.")
        self._server.requests += 1
        try:
            await app(scope, receive_within_limit, send)
        finally:
            counted.close()
            self._server.requests -= 1
            self._server.last_request = time.monotonic()

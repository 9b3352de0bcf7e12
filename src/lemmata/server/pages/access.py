"""Which requests are for pages, and who is asking."""

from functools import cached_property

from starlette.datastructures import Headers
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Receive, Scope, Send

from lemmata.server.context import Server
from lemmata.server.docs import DOCS


def is_page(path: str) -> bool:
    """Returns whether a path is outside the API. A mistyped address is, so a person gets a page that says so."""
    return path.startswith("/") and not path.startswith("/api/") and path not in DOCS


def cookie_in(server: Server, headers: Headers) -> str:
    return cookie_parser(headers.get("cookie", "")).get(server.logins.cookie_name, "")


class Pages:
    """Sends the requests for pages to their own application, so a cookie opens no API route, and a token no page."""

    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._api, self._server = app, server

    @cached_property
    def _pages(self) -> ASGIApp:
        from lemmata.server.pages.app import create_pages

        return create_pages(self._server)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._pages if is_page(scope["path"]) else self._api)(scope, receive, send)

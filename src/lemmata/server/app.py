"""The FastAPI application. It is served only behind a `Guard`."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from lemmata import __version__
from lemmata.errors import LemmataError, access_error
from lemmata.server.context import Server
from lemmata.server.docs import add_docs
from lemmata.server.guard import PUBLIC, error_response, no_route, response_for
from lemmata.server.lazy_routes import LazyAPI
from lemmata.server.pages.access import Pages
from lemmata.server.routes import (
    accounts,
    definitions,
    discussion,
    history,
    imports,
    jobs,
    library,
    missions,
    pages,
    questions,
    registration,
    split,
    submissions,
    tactics,
    tasks,
    theorems,
    work,
    workspace,
)
from lemmata.server.strictness import be_strict
from lemmata.wire import API

_DESCRIPTION = (
    "The Prove2Me agent protocol, and more. Exchange an API key for a token at `/agent/refresh`, and send that as "
    "`Authorization: Bearer <token>`. Wherever a route takes the id of a theorem, task or mission, its name will do."
)


@dataclass(frozen=True)
class Error:
    error: str


class _Application(LazyAPI):
    def openapi(self) -> dict[str, Any]:
        """Says what `Guard` asks for, which FastAPI cannot see."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path, operations in schema["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if path in PUBLIC else [{"token": []}]
        return schema


def _fault(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}"
    cause = "there is no such key" if fault["type"] == "unexpected_keyword_argument" else fault["msg"]
    return f"`{'.'.join(map(str, fault['loc'][1:]))[:200] or 'body'}`: {cause}"


async def _before_any_route(request: Request) -> None:
    """Refuses stray parameters, and follows a checkout. One dependency does both, since each has a cost."""
    await be_strict(request)
    if (ledger := request.app.state.server.project.ledger).lock_has_changed:
        await run_in_threadpool(ledger.look)


@cache
def api() -> FastAPI:
    """Returns this process's application, before it has a server."""
    app = _Application(
        title="Lemmata",
        description=_DESCRIPTION,
        version=__version__,
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(_before_any_route)],
        responses={"4XX": {"model": Error, "description": "The request is refused, and this says why."}},
    )
    add_docs(app)
    for routes in (
        submissions,
        questions,
        split,
        jobs,
        work,
        library,
        theorems,
        registration,
        discussion,
        missions,
        definitions,
        history,
        imports,
        tactics,
        tasks,
        accounts,
        pages,
        workspace,
    ):
        app.offer(routes.router, API)

    @app.exception_handler(LemmataError)
    async def ours(_: Request, error: LemmataError) -> Response:
        return response_for(error)

    @app.exception_handler(OSError)
    async def of_the_system(request: Request, error: OSError) -> Response:
        if named := access_error(error):
            return await ours(request, named)
        raise error

    @app.exception_handler(HTTPException)
    async def of_http(request: Request, error: HTTPException) -> Response:
        message = no_route(request.scope["path"]) if error.status_code == 404 else error.detail
        return error_response(error.status_code, message, dict(error.headers or {}))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        return error_response(400, "; ".join(map(_fault, error.errors()[:5])))

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Response:
        cause = f" ({type(error).__name__}: {error})" if request.scope["user"] and request.user.is_admin else ""
        return error_response(500, f"Lemmata failed{cause}. See .lemmata/server.log.")

    return app


def create_app(server: Server) -> FastAPI:
    app = api()
    app.state.server = server
    app.add_middleware(Pages, server=server)
    return app

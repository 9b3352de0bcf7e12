"""The FastAPI application."""

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from lemmata import __version__
from lemmata.errors import LemmataError
from lemmata.server.context import Server
from lemmata.server.guard import Guard, error_response, refuse_unknown_parameters
from lemmata.server.routes import history, importing, publishing, submissions, tactics, theorems, workspace
from lemmata.wire import API


def create_app(server: Server) -> FastAPI:
    app = FastAPI(title="Lemmata", version=__version__, dependencies=[Depends(refuse_unknown_parameters)])
    app.state.server = server
    app.add_middleware(Guard, server=server)
    for routes in (submissions, theorems, publishing, history, workspace, importing, tactics):
        app.include_router(routes.router, prefix=API)

    @app.exception_handler(LemmataError)
    async def ours(_: Request, error: LemmataError) -> Response:
        return error_response(error.http_status, str(error))

    @app.exception_handler(HTTPException)
    async def of_http(_: Request, error: HTTPException) -> Response:
        return error_response(error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = [f"`{'.'.join(map(str, fault['loc'][1:])) or 'body'}`: {fault['msg']}" for fault in error.errors()]
        return error_response(400, "; ".join(faults[:5]))

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> Response:
        return error_response(500, f"Lemmata failed ({type(error).__name__}: {error}). See .lemmata/server.log.")

    return app

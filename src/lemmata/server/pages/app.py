"""The pages on the server. `Guard` has found out who is asking, if anyone."""

import math
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Form, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from sse_starlette import ServerSentEvent
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lemmata import wire
from lemmata.errors import BadInput, Forbidden, LemmataError, Unauthorized
from lemmata.server import streams
from lemmata.server.context import Server, Serving, Words
from lemmata.server.pages.access import cookie_in
from lemmata.server.pages.links import Links
from lemmata.server.pages.render import POLICY, STATIC, for_scripts, render, task_for_scripts
from lemmata.server.strictness import require_text
from lemmata.service.pages import labels, tasks
from lemmata.service.pages.reader import Reader, reading
from lemmata.service.reading import statement_text
from lemmata.service.statements import edits
from lemmata.service.tasks import submissions
from lemmata.service.team.logins import COOKIE_SECONDS
from lemmata.service.team.rights import require_admin
from lemmata.service.types import User
from lemmata.settings import is_public

_HEADERS = {
    "content-security-policy": f"{POLICY}; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "private, no-cache",
}
_PUBLIC_SECONDS = 2
_MOST_SHOWN = 2500

Number = Annotated[int, Query(ge=1, le=10_000)]


class _Visit:
    def __init__(self, request: Request) -> None:
        self.server: Server = request.app.state.server
        self.project, self.cookie = self.server.project, cookie_in(self.server, request.headers)
        self.user: User | None = request.scope["user"]
        self.links = Links("../" * (request.scope["raw_path"].count(b"/") - 1) or "./")
        # Taken before anything is read, so that the page hears of whatever it does not show.
        self._last_event = self.project.events.last_id

    @property
    def may_read(self) -> bool:
        return self.user is not None or is_public(self.project.workspace)

    def require_own_form(self, token: str) -> User:
        if self.user is None or not self.server.logins.is_form_token(self.cookie, token):
            raise Forbidden("This takes a form from one of these pages, sent by someone who is logged in.")
        return self.user

    def page(self, template: str, reader: Reader | None, code: int = 200, **values: Any) -> Response:
        """Renders a page. With no reader, it tells nothing about the workspace."""
        name = self.project.workspace.root.name if reader else "Lemmata"
        if self.user:
            values |= {"user": self.user, "form_token": self.server.logins.form_token(self.cookie)}
        if reader:
            values["last_event"] = self._last_event
        return HTMLResponse(render(template, name=name, reader=reader, links=self.links, **values), code)

    def error(self, code: int, message: str) -> Response:
        if not self.may_read:
            return self.page("error", None, code, status=code, message=message)
        with reading(self.project) as reader:
            return self.page("error", reader, code, status=code, message=message)


async def _visit(request: Request) -> _Visit:
    if not (visit := _Visit(request)).may_read:
        raise Unauthorized("These pages need a login link.")
    require_text(request.path_params, dict(request.query_params))
    return visit


Visit = Annotated[_Visit, Depends(_visit)]
FormToken = Annotated[str, Form()]
router = APIRouter()


@router.get("/")
def overview(visit: Visit) -> Response:
    with reading(visit.project) as reader:
        page = reader.overview()
        positions = {waiting.id: visit.server.dispatcher.position(waiting.id) for waiting in page.queue}
        return visit.page("overview", reader, page=page, positions=positions)


@router.get("/graph")
def graph(visit: Visit, root: str | None = None) -> Response:
    task_ids = tasks.graph_start(visit.project, root)
    is_task = bool(root and task_ids)
    with reading(visit.project, None if is_task else root) as reader:
        return visit.page("graph", reader, start=[] if is_task else reader.graph_start(), task_ids=task_ids)


@router.get("/graph/theorems")
def graph_theorems(visit: Visit, id: Annotated[list[str], Query(max_length=100)]) -> Response:
    found = [for_scripts(vertex, Links("./")) for vertex in labels.vertices_named(visit.project, id)]
    found += [task_for_scripts(vertex, Links("./")) for vertex in tasks.vertices(visit.project, id)]
    return Response(msgspec.json.encode(found), media_type="application/json")


@router.get("/frontier")
def frontier(visit: Visit, root: str | None = None, page: Number = 1) -> Response:
    with reading(visit.project, root) as reader:
        return visit.page("frontier", reader, page=reader.frontier(page))


@router.get("/search")
def search(visit: Visit, q: Words = "", status: Literal[wire.ModuleStatus, ""] = "", page: Number = 1) -> Response:
    with reading(visit.project) as reader:
        results, more = reader.search(q, status or None, page)
        return visit.page("search", reader, q=q, status=status, results=results, number=page, more=more)


@router.get("/theorems/{reference:path}")
def theorem(visit: Visit, reference: str, show: Annotated[int, Query(ge=1, le=_MOST_SHOWN)] = 20) -> Response:
    with visit.project.database.reading() as session:
        row = visit.project.module(session, reference)
    printed = statement_text.of_module(visit.project, row.module)
    with reading(visit.project) as reader:
        page = reader.theorem(row.uid, show)
        return visit.page("theorem", reader, page=page, printed=printed, show=show, most_shown=_MOST_SHOWN)


@router.get("/submissions/{id}")
def submission(visit: Visit, id: str) -> Response:
    with reading(visit.project) as reader:
        return visit.page("submission", reader, page=reader.submission(id))


def _comment(sent: str) -> str:
    comment = sent.replace("\r\n", "\n")
    require_text({"comment": comment})
    if len(comment) > wire.PROSE["max_length"]:
        raise BadInput(f"A comment may have {wire.PROSE['max_length']:,} characters.")
    return comment


@router.post("/theorems/{id}")
def review(
    visit: Visit,
    id: str,
    decision: Annotated[wire.Decision, Form()],
    token: FormToken = "",
    comment: Annotated[str, Form()] = "",
) -> Response:
    require_admin(user := visit.require_own_form(token), "To confirm or flag a statement")
    edits.review(visit.project, user, id, wire.NewReview(decision, _comment(comment)))
    return RedirectResponse(f"{visit.links.theorem(id)}#reviews", 303)


@router.get("/tasks")
def task_list(visit: Visit, state: Literal[wire.TaskState, ""] = "", page: Number = 1) -> Response:
    listed = tasks.listing(visit.project, page, state or None)
    with reading(visit.project) as reader:
        return visit.page("tasks", reader, page=listed)


@router.get("/tasks/{reference}")
def task(visit: Visit, reference: str, show: Annotated[int, Query(ge=1, le=_MOST_SHOWN)] = 20) -> Response:
    page = tasks.task_page(visit.project, reference, show)
    with reading(visit.project) as reader:
        return visit.page("task", reader, page=page, show=show, most_shown=_MOST_SHOWN)


@router.post("/tasks/{_}")
def sign_off(
    visit: Visit,
    submission: Annotated[str, Form()],
    check: Annotated[str, Form()],
    decision: Annotated[Literal["approve", "refuse"], Form()],
    token: FormToken = "",
    comment: Annotated[str, Form()] = "",
) -> Response:
    require_admin(user := visit.require_own_form(token), "A sign-off")
    require_text({"submission": submission})
    request = wire.NewSignOff(decision == "approve", check, _comment(comment))
    signed = submissions.sign_off(visit.project, user, submission, request)
    return RedirectResponse(f"{visit.links.task(signed.task_id)}#{signed.id}", 303)


@router.get("/live")
async def live(visit: Visit, after: Annotated[int, Query(ge=0)]) -> Response:
    """Sends the id of the latest event whenever there are new ones. The page then asks for itself again."""

    logins, notifier = visit.server.logins, visit.server.notifier

    async def follow(after: int) -> AsyncIterator[ServerSentEvent]:
        while not visit.server.is_closing:
            # No event tells that `public` was switched off, so a reader with no login has it read again.
            async for batch in notifier.follow(after, math.inf if logins.visitor(visit.cookie) else _PUBLIC_SECONDS):
                if not (logins.visitor(visit.cookie) or is_public(visit.project.workspace)):
                    return
                if batch:
                    after = batch[-1].id
                    yield streams.event(after)

    return streams.stream(follow(after))


@router.get("/login")
async def log_in(server: Serving, request: Request, token: str = "") -> Response:
    response, cookie = RedirectResponse("./", 303), server.logins.cookie_for(token)
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(server.logins.cookie_name, cookie, COOKIE_SECONDS, httponly=True, samesite="lax", secure=secure)
    return response


@router.post("/logout")
async def log_out(visit: Visit, token: FormToken = "") -> Response:
    visit.require_own_form(token)
    response = RedirectResponse("./", 303)
    response.delete_cookie(visit.server.logins.cookie_name)
    return response


def create_pages(server: Server) -> ASGIApp:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.server = server
    app.include_router(router)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.exception_handler(LemmataError)
    def ours(request: Request, error: LemmataError) -> Response:
        return _Visit(request).error(error.http_status, str(error))

    @app.exception_handler(HTTPException)
    def of_http(request: Request, error: HTTPException) -> Response:
        message = "There is no such page." if error.status_code == 404 else error.detail
        return _Visit(request).error(error.status_code, message)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return _Visit(request).error(400, f"`{fault['loc'][-1]}`: {fault['msg']}")

    @app.exception_handler(Exception)
    def unexpected(request: Request, _: Exception) -> Response:
        return _Visit(request).page("error", None, 500, status=500, message="Lemmata failed. See .lemmata/server.log.")

    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *((k.encode(), v.encode()) for k, v in _HEADERS.items())]
            await send(message)

        await app(scope, receive, send_with_headers)

    return with_headers

"""The pages on the server. `Guard` has found out who is asking, if anyone."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from sse_starlette import ServerSentEvent
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lemmata import wire
from lemmata.errors import LemmataError, NotFound
from lemmata.server import streams
from lemmata.server.context import Server, Serving, Words
from lemmata.server.pages import forms
from lemmata.server.pages.links import Links
from lemmata.server.pages.render import POLICY, STATIC, for_scripts, task_for_scripts
from lemmata.server.pages.visit import SHOWN, Number, PageRequest, Show, Visit
from lemmata.server.routes.library import once_indexed
from lemmata.server_paths import for_caller
from lemmata.service.jobs import control
from lemmata.service.pages import decisions, labels, proposals, task_files, tasks, team, ways
from lemmata.service.pages.reader import reading
from lemmata.service.pages.summary import CLAIMS_LISTED
from lemmata.service.reading import statement_text
from lemmata.service.team.logins import COOKIE_SECONDS
from lemmata.settings import is_public

_HEADERS = {
    "content-security-policy": f"{POLICY}; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
}
_ACCESS_SECONDS = 2
"""How often an open page's right to read is checked. No event tells of a revoked key, or of a change of `public`."""
_INDEX_SECONDS = 30
_JOBS_LISTED = 1000

Ids = Annotated[list[str], Query(max_length=100)]
router = APIRouter()


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


@router.get("/")
def overview(visit: Visit) -> Response:
    with reading(visit.project) as reader:
        page = reader.overview()
        positions = {waiting.id: visit.server.dispatcher.position(waiting.id) for waiting in page.queue}
        return visit.page("overview", reader, page=page, positions=positions)


@router.get("/map")
def map_from_above(visit: Visit, root: str | None = None, page: Number = 1) -> Response:
    with reading(visit.project, root) as reader:
        return visit.page("map", reader, page=reader.map(page), root=root)


@router.get("/document")
def document(visit: Visit, root: str | None = None, page: Number = 1) -> Response:
    with reading(visit.project, root) as reader:
        return visit.page("document", reader, page=reader.document(page), root=root)


@router.get("/graph")
def graph(visit: Visit, root: str | None = None) -> Response:
    task_ids = tasks.graph_start(visit.project, root)
    is_task = bool(root and task_ids)
    with reading(visit.project, None if is_task else root) as reader:
        return visit.page("graph", reader, start=None if is_task else reader.graph_start(), task_ids=task_ids)


@router.get("/graph/theorems")
def graph_theorems(visit: Visit, id: Ids) -> Response:
    found = [for_scripts(vertex, Links("./")) for vertex in labels.vertices_named(visit.project, id)]
    return _json(found + [task_for_scripts(vertex, Links("./")) for vertex in tasks.vertices(visit.project, id)])


@router.get("/graph/ways")
def graph_ways(visit: Visit, id: Ids) -> Response:
    return _json(ways.up_from(visit.project, id))


@router.get("/frontier")
def frontier(visit: Visit, root: str | None = None, page: Number = 1, claims: Number = 1) -> Response:
    shown = range((claims - 1) * CLAIMS_LISTED, claims * CLAIMS_LISTED)
    with reading(visit.project, root) as reader:
        return visit.page("frontier", reader, page=reader.frontier(page, shown), claims_page=claims)


@router.get("/team")
def who_is_working(visit: Visit, page: Number = 1) -> Response:
    jobs = control.queue(visit.project, visit.server.dispatcher, _JOBS_LISTED, 0).jobs
    shown = team.team_page(visit.project, jobs, visit.server.check_timings.copy(), page)
    with reading(visit.project) as reader:
        return visit.page("team", reader, page=shown)


@router.get("/search")
def search(visit: Visit, q: Words = "", status: Literal[wire.ModuleStatus, ""] = "", page: Number = 1) -> Response:
    with reading(visit.project) as reader:
        results, more = reader.search(q, status or None, page)
        return visit.page("search", reader, q=q, status=status, results=results, number=page, more=more)


@router.get("/theorems/{reference:path}")
def theorem(visit: Visit, reference: str, show: Show = SHOWN) -> Response:
    with visit.project.reading() as session:
        row = visit.project.module(session, reference)
        # Taken first, so that a form is refused if anything changes while the page is made.
        seen = decisions.seen_of_statement(session, row)
    printed = statement_text.of_module(visit.project, visit.user, row.module)
    with reading(visit.project) as reader:
        return visit.page("theorem", reader, page=reader.theorem(row.uid, show), printed=printed, seen=seen, show=show)


@router.get("/library")
async def declaration(visit: Visit, name: Words) -> Response:
    visit.require_login()
    if not (found := await once_indexed(visit.server, visit.request, _INDEX_SECONDS, lambda index: index.lookup(name))):
        raise NotFound(f"The built library does not declare `{name}`.")

    def page() -> Response:
        with reading(visit.project) as reader:
            return visit.page("declaration", reader, declaration=found)

    return await run_in_threadpool(page)


@router.get("/submissions/{id}")
def submission(visit: Visit, id: str, show: Show = SHOWN) -> Response:
    with reading(visit.project) as reader:
        return visit.page("submission", reader, page=reader.submission(id, show), show=show)


@router.get("/notes")
def notes(visit: Visit, show: Show = SHOWN) -> Response:
    with reading(visit.project) as reader:
        return visit.page("notes", reader, discussion=reader.notes(show), show=show)


@router.get("/propose")
def proposal_form(visit: Visit, theorem: str | None = None, note: str | None = None, show: Show = SHOWN) -> Response:
    visit.require_login()
    proposal, discussion = proposals.start(visit.project, theorem, note), proposals.latest(visit.project, show)
    with reading(visit.project) as reader:
        return visit.page("propose", reader, proposal=proposal, note=note or "", discussion=discussion, show=show)


@router.get("/tasks")
def task_list(visit: Visit, state: Literal[wire.TaskState, ""] = "", page: Number = 1) -> Response:
    listed = tasks.listing(visit.project, page, state or None)
    with reading(visit.project) as reader:
        return visit.page("tasks", reader, page=listed)


@router.get("/tasks/{reference}")
def task(visit: Visit, reference: str, show: Show = SHOWN) -> Response:
    page = tasks.task_page(visit.project, reference, show)
    with reading(visit.project) as reader:
        return visit.page("task", reader, page=page, show=show)


@router.get("/files/{id}")
def files(visit: Visit, id: str, folder: str = "revision", file: str | None = None, page: Number = 1) -> Response:
    visit.require_login()
    shown = task_files.files_page(visit.project, id, folder, file, page)
    with reading(visit.project) as reader:
        return visit.page("files", reader, page=shown)


@router.get("/live")
async def live(visit: Visit, after: Annotated[int, Query(ge=0)]) -> Response:
    """Sends the id of the latest event whenever there are new ones. The page then asks for itself again."""
    logins, notifier = visit.server.logins, visit.server.notifier

    def may_go_on() -> bool:
        return bool(logins.visitor(visit.cookie)) if visit.user else is_public(visit.project.workspace)

    async def follow(after: int) -> AsyncIterator[list[ServerSentEvent]]:
        while not visit.server.is_closing:
            async for batch in notifier.follow(after, _ACCESS_SECONDS):
                after = batch[-1].id if batch else after
                yield [streams.event(after)] if batch else []

    return streams.stream_while(may_go_on, follow(after))


@router.get("/login")
async def log_in(server: Serving, request: Request, token: str = "") -> Response:
    response, cookie = RedirectResponse("./", 303), server.logins.cookie_for(token)
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    # With no path, the browser takes that of the pages, and sends the cookie to nothing else behind the same proxy.
    response.set_cookie(
        server.logins.cookie_name, cookie, COOKIE_SECONDS, path=None, httponly=True, samesite="lax", secure=secure
    )
    return response


def create_pages(server: Server) -> ASGIApp:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.server = server
    app.include_router(router)
    app.include_router(forms.router)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.exception_handler(LemmataError)
    def ours(request: Request, error: LemmataError) -> Response:
        return PageRequest(request).answer(error.http_status, for_caller(str(error)))

    @app.exception_handler(proposals.LeanRefusal)
    def of_lean(request: Request, error: proposals.LeanRefusal) -> Response:
        return PageRequest(request).answer(error.http_status, str(error), source=error.source, messages=error.messages)

    @app.exception_handler(HTTPException)
    def of_http(request: Request, error: HTTPException) -> Response:
        if error.status_code == 404 or (error.status_code, request.method) == (405, "GET"):
            return PageRequest(request).answer(404, "There is no such page.")
        return PageRequest(request).answer(error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return PageRequest(request).answer(400, f"`{fault['loc'][-1]}`: {fault['msg']}")

    @app.exception_handler(Exception)
    def unexpected(request: Request, _: Exception) -> Response:
        return PageRequest(request).answer(500, "Lemmata failed. See .lemmata/server.log.")

    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        # A page that was stored would be shown by Back, after its reader has logged out.
        headers = _HEADERS | {"cache-control": "no-cache" if scope["path"].startswith("/static/") else "no-store"}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *((k.encode(), v.encode()) for k, v in headers.items())]
            await send(message)

        await app(scope, receive, send_with_headers)

    return with_headers

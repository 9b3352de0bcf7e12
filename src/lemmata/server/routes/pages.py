from itertools import chain

import msgspec
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from lemmata.server import streams
from lemmata.server.context import Caller, Serving
from lemmata.server.guard import token_in
from lemmata.server.lazy_routes import Routes
from lemmata.service.core.limits import EXPORTS
from lemmata.service.pages import labels
from lemmata.service.team import rights
from lemmata.service.team.logins import OWNER
from lemmata.wire.pages import Extras, LoginLink, Vertex

router = Routes(tags=["pages"])


@router.post("/login-links", status_code=201)
async def login_link(server: Serving, caller: Caller, request: Request) -> LoginLink:
    """Returns a link that logs a browser in to the pages as the caller."""
    if request.auth.is_admin:  # the link is the key's, so a named agent must not get an admin's
        rights.require_admin(caller, "An admin's login")
    key = OWNER if caller is server.project.owner else server.accounts.grant(token_in(request.headers)).key
    return server.logins.link(key)


@router.get("/export/graph", response_model=list[Vertex])
def export_graph(server: Serving, caller: Caller, theorem_id: str | None = None) -> Response:
    """Returns every theorem, or every one under `theorem_id`, with its sketches."""
    server.project.limits.spend(caller, {EXPORTS: 1})
    return Response(msgspec.json.encode(labels.whole_graph(server.project, theorem_id)), media_type="application/json")


@router.get("/export/site", response_class=StreamingResponse, responses=streams.STREAM)
def export_site(
    server: Serving, caller: Caller, theorem_id: str | None = None, attempts: bool = False, discussion: bool = False
) -> Response:
    """Streams the pages as a static site. Each event has `files` (base64, by path), `done` and `total`."""
    from lemmata.server.pages.site import site

    server.project.limits.spend(caller, {EXPORTS: 1})
    parts = site(server.project, theorem_id, Extras(attempts, discussion))
    first = next(parts)  # while a refusal can still be the answer
    return streams.stream(map(streams.event, chain([first], parts)))

"""One request for a page: who is asking, and how the answer is rendered."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from lemmata.errors import Forbidden, Unauthorized
from lemmata.server.context import Server
from lemmata.server.pages.access import cookie_in
from lemmata.server.pages.links import Links
from lemmata.server.pages.render import render
from lemmata.server.strictness import require_text
from lemmata.service.pages.reader import Reader, reading
from lemmata.service.types import User
from lemmata.settings import is_public

SHOWN = 20
MOST_SHOWN = 2500
_WRITTEN = ("title", "prose", "source", "lean", "comment", "body")
"""The fields of forms that a person types in."""


class PageRequest:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.server: Server = request.app.state.server
        self.project, self.cookie = self.server.project, cookie_in(self.server, request.headers)
        self.user: User | None = request.scope["user"]
        up = "../" * (request.scope["raw_path"].count(b"/") - 1) or "./"
        self.links = Links(up, is_logged_in=self.user is not None)
        # Taken before anything is read, so that the page hears of whatever it does not show.
        self._last_event = self.project.events.last_id

    @property
    def may_read(self) -> bool:
        return self.user is not None or is_public(self.project.workspace)

    def require_login(self) -> User:
        if self.user is None:
            raise Unauthorized("This page is not public.")
        return self.user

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
            values.setdefault("last_event", self._last_event)
        html = render(template, name=name, reader=reader, links=self.links, most_shown=MOST_SHOWN, **values)
        return HTMLResponse(html, code)

    def answer(self, code: int, message: str, **values: Any) -> Response:
        """Renders a refusal, or a form's result. It gives back what the person wrote, in case no script kept that."""
        values |= {"status": code, "message": message, "written": getattr(self.request.state, "written", [])}
        if code == 500 or not self.may_read:
            return self.page("answer", None, code, **values)
        with reading(self.project) as reader:
            return self.page("answer", reader, code, last_event=None, **values)


async def _visit(request: Request) -> PageRequest:
    if request.method == "POST":
        form = await request.form()
        request.state.written = [str(form[field]) for field in _WRITTEN if form.get(field)]
    if not (visit := PageRequest(request)).may_read:
        raise Unauthorized("These pages need a login link.")
    require_text(request.path_params, *({key: value} for key, value in request.query_params.multi_items()))
    return visit


Visit = Annotated[PageRequest, Depends(_visit)]
Number = Annotated[int, Query(ge=1, le=10_000)]
Show = Annotated[int, Query(ge=1, le=MOST_SHOWN)]

"""What a route is given: the project, the dispatcher and the caller."""

import time
from collections import defaultdict
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request

from lemmata.service.core.project import Project
from lemmata.service.frontier.next_leaf import Picker
from lemmata.service.jobs import background
from lemmata.service.jobs.dispatcher import Dispatcher
from lemmata.service.jobs.notifier import Notifier
from lemmata.service.reading.library import Catalogue
from lemmata.service.reading.lookup import Definitions
from lemmata.service.statements import dependents
from lemmata.service.team import rights
from lemmata.service.team.accounts import Accounts
from lemmata.service.team.logins import Logins
from lemmata.service.types import User

T = TypeVar("T", bound=Any)
_DRAIN_SECONDS = 5


class Server:
    def __init__(self, project: Project, signature: str | None) -> None:
        """Must run on the event loop. With no `signature` this is `serve`, which stops only when it is told to."""
        self.project, self.signature = project, signature
        self.accounts = Accounts(project)
        self.logins = Logins(project, self.accounts)
        self.picker = Picker(project)
        self.catalogue, self.definitions = Catalogue(project), Definitions(project)
        self.warmer = background.Warmer(project)
        self.notifier = Notifier(project.events, lambda: self.is_closing)
        self.dispatcher = Dispatcher(project)
        if signature is None:  # the last one may have died between a verdict and its file
            project.ledger.fall_behind()
        self._background = background.start(project, self.dispatcher, self.notifier)
        dependents.resume(project, self.dispatcher)
        self.requests = 0
        """How many are under way."""
        self.check_timings = defaultdict[tuple[int, str], float](float)
        """For each account and phase, the milliseconds of the jobs that record nothing, such as checks."""
        self.stop_now = self.stop_when_idle = False
        self.last_request = self._last_reachable = time.monotonic()
        self._is_reachable = True

    @property
    def is_closing(self) -> bool:
        return self.stop_when_idle or not self._is_reachable

    def should_stop(self) -> bool:
        """Returns whether the server is to end. It does so soon after its socket is removed, as `serve` does."""
        moment, busy = time.monotonic(), self.requests or not self.dispatcher.is_idle
        self._is_reachable = self.project.workspace.socket.exists()
        self._last_reachable = moment if self._is_reachable else self._last_reachable
        self.last_request = moment if busy else self.last_request
        unused = self.signature is not None and moment - self.last_request > self.project.settings.idle_seconds
        drained = (self.is_closing and not busy) or moment - self._last_reachable > _DRAIN_SECONDS
        return self.stop_now or unused or drained or self.project.database.is_displaced


async def _server(request: Request) -> Server:
    server: Server = request.app.state.server
    return server


async def _caller(request: Request) -> User:
    """Returns the caller whom `Guard` has identified."""
    caller: User = request.scope["user"]
    return caller


async def _admin(request: Request) -> None:
    rights.require_admin(await _caller(request))


async def cleared(request: Request, body: T, *keys: str) -> T:
    """Returns the body with these texts empty if they were sent as `null`, which a model takes for a missing key."""
    sent = await request.json()
    return replace(body, **{key: "" for key in keys if sent.get(key, "") is None})


ADMIN = [Depends(_admin)]
Serving = Annotated[Server, Depends(_server)]
Caller = Annotated[User, Depends(_caller)]
Full = Annotated[bool, Query(description="Give a verdict whole, however large. By default it is cut to 8 KB.")]
Wait = Annotated[float, Query(ge=0, le=300, description="Seconds to wait for the result before answering.")]
Limit = Annotated[int, Query(ge=1, le=200)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
Words = Annotated[str, Query(max_length=500)]

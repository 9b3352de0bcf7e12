"""What a route is given: the project, the dispatcher and the caller."""

import time
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Query, Request

from lemmata.server.dispatch import Dispatcher
from lemmata.service.project import Project
from lemmata.service.types import User


@dataclass
class Server:
    project: Project
    dispatcher: Dispatcher
    signature: str
    requests: int = 0
    """How many are under way."""
    last_request: float = field(default_factory=time.monotonic)
    stop_now: bool = False
    stop_when_idle: bool = False

    @property
    def should_stop(self) -> bool:
        if self.requests or not self.dispatcher.is_idle:
            self.last_request = time.monotonic()
        elif self.stop_when_idle:
            return True
        unused = time.monotonic() - self.last_request > self.project.settings.idle_seconds
        return self.stop_now or unused or not self.project.workspace.socket.exists()


async def _server(request: Request) -> Server:
    server: Server = request.app.state.server
    return server


async def _caller(request: Request) -> User:
    return (await _server(request)).project.owner


Serving = Annotated[Server, Depends(_server)]
Caller = Annotated[User, Depends(_caller)]
Wait = Annotated[float, Query(ge=0, le=300, description="Seconds to wait for the result before answering.")]
Limit = Annotated[int, Query(ge=1, le=200)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]

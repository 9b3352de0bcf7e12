from dataclasses import replace
from functools import partial

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

from lemmata import __version__, wire
from lemmata.server import streams
from lemmata.server.context import ADMIN, Limit, Serving, Words
from lemmata.server.lazy_routes import Routes
from lemmata.service.jobs import notifier
from lemmata.service.reading import listing, theorems
from lemmata.service.tasks.views import tally
from lemmata.service.upkeep import doctor, setup

router = Routes(tags=["workspace"])


@router.get("/health")
async def health() -> wire.Health:
    return wire.Health("ok", wire.PROTOCOL_VERSION, __version__)


@router.get("/environments")
def environments(server: Serving) -> wire.Environments:
    return theorems.environments(server.project)


@router.get("/tags")
def tags(server: Serving, q: Words = "", limit: Limit = 50) -> wire.Tags:
    """Lists the tags of statements and definitions that start with `q`, the most used first."""
    return listing.tags(server.project, q, limit)


@router.get("/status")
def status(server: Serving) -> wire.ProjectStatus:
    return replace(theorems.status(server.project), tasks=tally(server.project))


@router.get("/activity", response_model=list[wire.Progress], responses=streams.STREAM)
async def progress(server: Serving, request: Request) -> list[wire.Progress] | Response:
    """Returns the long work under way, such as installing Lean or importing a library.

    With `Accept: text/event-stream`, the same list is sent as an event whenever it changes.
    """
    if request.headers.get("accept") != "text/event-stream":
        return notifier.progress()
    seconds_left = partial(streams.token_seconds, server, request)
    reports = server.notifier.follow_progress(seconds_left())
    return streams.stream_while(seconds_left, ([streams.event(report)] async for report in reports))


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(server: Serving) -> bytes:
    """Returns metrics for Prometheus. That cannot renew a token, so here an API key will do in place of one."""
    return server.dispatcher.metrics()


@router.get("/doctor", dependencies=ADMIN)
def diagnose(server: Serving) -> wire.Diagnosis:
    return doctor.diagnose(server.project)


@router.post("/setup", dependencies=ADMIN)
def set_up(server: Serving, body: wire.Setup) -> wire.SetupDone:
    return setup.set_up(server.project, body)


@router.post("/stop", dependencies=ADMIN)
async def stop(server: Serving, when_idle: bool = False) -> wire.Health:
    """Ends the server. Submissions without a verdict are judged when it next starts."""
    server.stop_now |= not when_idle
    server.stop_when_idle = server.stop_now or server.signature is not None
    return wire.Health("stopping", wire.PROTOCOL_VERSION, __version__)

"""How a request runs a job: for as long as its caller stays, or as a long job that outlives the request."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, TypeVar, cast

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool

from lemmata import server_paths, wire
from lemmata.cancellation import Cancelled
from lemmata.errors import LemmataError, Refused, TooMany, access_error
from lemmata.server.context import Server
from lemmata.server.streams import while_connected
from lemmata.service.jobs import control
from lemmata.service.jobs.job import Job
from lemmata.service.proofs import judging
from lemmata.service.statements import acceptance

T = TypeVar("T")
V = TypeVar("V", bound=wire.Check)
JobId = Annotated[
    str | None,
    Query(pattern=r"^job-[A-Za-z0-9-]{8,64}$", description="An id of your choice for the job, to follow or cancel it."),
]
LongWait = Annotated[
    float | None,
    Query(ge=0, le=300, description="Answer with the job, when it ends or after so many seconds. See `GET /jobs/:id`."),
]

log = logging.getLogger(__name__)


class _WasCancelled(Refused):
    def __init__(self) -> None:
        super().__init__("This was cancelled. It may be sent again.")


def _start(server: Server, request: Request, job: Job, job_id: str | None) -> Job:
    job.uid = job_id or job.uid
    with server.dispatcher.limit.admission(request.user) as admit:
        admit()
        if server.dispatcher.start(job) is not job:
            raise Refused(f"The id `{job.uid}` is another job's.")
    return job


def _outcome(job: Job) -> object:
    try:
        return job.outcome()
    except Cancelled:
        raise _WasCancelled from None


async def _await_end(request: Request, job: Job) -> None:
    """Returns when the job has ended, or the caller has gone."""
    async with while_connected(request):
        await asyncio.wait([asyncio.wrap_future(job.done)])  # a plain `await` would pass a cancellation on


async def run(server: Server, request: Request, job: Job, kind: type[T], job_id: str | None = None) -> T:
    """Returns the job's result, which is of that `kind`. The job is cancelled if the caller goes."""
    await _await_end(request, _start(server, request, job, job_id))
    if not job.done.done():
        server.dispatcher.cancel([job])
        raise _WasCancelled
    timings = job.result.timings_ms if isinstance(job.result, wire.Check) else job.timings  # a worker may have run it
    for phase, milliseconds in list(timings.items()):
        server.check_timings[job.author, phase] += milliseconds
    return cast(T, _outcome(job))


async def run_check(server: Server, request: Request, job: Job, blank: V, job_id: str | None = None) -> V:
    """Runs a job that gives a verdict, as `run` does. If it is cancelled, the verdict is ERROR."""
    try:
        return await run(server, request, job, type(blank), job_id)
    except _WasCancelled:
        return judging.cancelled(blank)


async def _deliver(server: Server, request: Request, job: Job) -> object:
    result = _outcome(job)
    # Only changes that have reached a person can be accepted without being named.
    if isinstance(result, wire.Rechecked) and not await request.is_disconnected():
        await run_in_threadpool(acceptance.note_shown, server.project, request.user, result.changed_statements)
    return result


async def follow(server: Server, request: Request, job: Job, wait: float) -> wire.Job:
    """Returns a long job when it has ended, with its result, or else after `wait` seconds."""
    await server.dispatcher.wait([job.uid], wait)
    [shown] = await run_in_threadpool(control.shown, server.project, server.dispatcher, [job], [job.uid])
    if shown.state == "running":
        return shown
    try:
        return replace(shown, queue_position=None, http_status=200, result=await _deliver(server, request, job))
    except Exception as raised:
        if not isinstance(error := access_error(raised) or raised, LemmataError):
            log.exception("a job failed", extra={"job": job.uid})
            error = LemmataError("Lemmata failed. See .lemmata/server.log.")
        if isinstance(error, TooMany):
            shown = replace(shown, retry_after=error.retry_after)
        refusal = {"error": server_paths.for_caller(str(error))}
        return replace(shown, queue_position=None, http_status=error.http_status, result=refusal)


async def run_long(
    server: Server,
    request: Request,
    kind: wire.JobKind,
    work: Callable[[], T],
    job_id: str | None,
    wait: float | None,
    subject: str = "",
) -> T | wire.Job:
    """Runs a job that goes on if its caller goes. Without `wait` this returns its result, however long that takes."""
    job = server.dispatcher.find_long(job_id, request.user.id) if job_id else None
    if not (job and job.kind == kind):  # or else the request has been sent before
        job = _start(server, request, Job(kind, request.user.id, lambda _: work(), subject), job_id)
    if wait is not None:
        return await follow(server, request, job, wait)
    await _await_end(request, job)
    if not job.done.done():
        raise Refused("The caller has gone.")
    return cast(T, await _deliver(server, request, job))

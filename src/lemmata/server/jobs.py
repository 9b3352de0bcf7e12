"""How a request runs a job: for as long as its caller stays, or as a long job that outlives the request."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar, cast

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool

from lemmata import server_paths, wire
from lemmata.cancellation import Cancelled
from lemmata.errors import LemmataError, Refused, TooMany, access_error
from lemmata.server.context import Server, Serving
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


def _outcome(job: Job) -> object:
    try:
        return job.outcome()
    except Cancelled:
        raise _WasCancelled from None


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


@dataclass
class JobRequest:
    """A request that runs a job, with the id that its caller has chosen and the time that it will wait."""

    server: Server
    request: Request
    job_id: str | None = None
    wait: float | None = None

    def _start(self, kind: wire.JobKind, work: Callable[..., object], subject: str, **options: Any) -> Job:
        job = Job(kind, self.request.user.id, work, subject[:200], **options)
        job.uid = self.job_id or job.uid
        self.server.project.limits.admit_job(self.request.user)
        if self.server.dispatcher.start(job) is not job:
            raise Refused(f"The id `{job.uid}` is another job's.")
        return job

    async def _ends_in_time(self, job: Job) -> bool:
        """Returns True when the job has ended, or False when the caller has gone."""
        async with while_connected(self.request):
            await asyncio.wait([asyncio.wrap_future(job.done)])  # a plain `await` would pass a cancellation on
        return job.done.done()

    async def run(self, kind: wire.JobKind, work: Callable[[Any], T], subject: str = "", **options: Any) -> T:
        """Returns the result of a job, which is cancelled if the caller goes. `options` are more fields of `Job`."""
        if not await self._ends_in_time(job := self._start(kind, work, subject, **options)):
            self.server.dispatcher.cancel([job])
            raise _WasCancelled
        # A worker may have run it.
        timings = job.result.timings_ms if isinstance(job.result, wire.Check) else job.timings
        for phase, milliseconds in list(timings.items()):
            self.server.check_timings[job.author, phase] += milliseconds
        return cast(T, _outcome(job))

    async def run_check(self, kind: wire.JobKind, work: Callable[[Any], V], blank: V, **options: Any) -> V:
        """Runs a job that gives a verdict, as `run` does. If it is cancelled, the verdict is ERROR."""
        try:
            return await self.run(kind, work, blank.theorem_name, **options)
        except _WasCancelled:
            return judging.cancelled(blank)

    async def run_long(self, kind: wire.JobKind, work: Callable[[], T], subject: str = "") -> T | wire.Job:
        """Runs a job that goes on if its caller goes. Without `wait` this returns its result, however late."""
        job = self.server.dispatcher.find_long(self.job_id or "", self.request.user.id)
        if not (job and job.kind == kind):  # or else the request has been sent before
            job = self._start(kind, lambda _: work(), subject)
        if self.wait is not None:
            return await follow(self.server, self.request, job, self.wait)
        if not await self._ends_in_time(job):
            raise Refused("The caller has gone.")
        return cast(T, await _deliver(self.server, self.request, job))


async def _short(server: Serving, request: Request, job_id: JobId = None) -> JobRequest:
    return JobRequest(server, request, job_id)


async def _long(server: Serving, request: Request, job_id: JobId = None, wait: LongWait = None) -> JobRequest:
    return JobRequest(server, request, job_id, wait)


ShortJob = Annotated[JobRequest, Depends(_short)]
LongJob = Annotated[JobRequest, Depends(_long)]

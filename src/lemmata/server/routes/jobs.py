from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.errors import NotFound
from lemmata.server import jobs
from lemmata.server.context import Caller, Limit, Offset, Serving, Wait
from lemmata.server.lazy_routes import Routes
from lemmata.service.jobs import control

router = Routes(tags=["queue"])


@router.get("/queue")
def queue(server: Serving, limit: Limit = 50, offset: Offset = 0) -> wire.Queue:
    """Returns what is running and waiting, and whose it is."""
    return control.queue(server.project, server.dispatcher, limit, offset)


@router.post("/cancel")
async def cancel(server: Serving, caller: Caller, body: wire.Cancel) -> wire.Cancelled:
    """Ends these jobs, or all of an agent's. Only an admin may cancel another's."""
    found = await run_in_threadpool(control.cancel, server.project, server.dispatcher, caller, body)
    await server.dispatcher.await_cancelled(found)
    stopping = {job.uid for job in found if not job.done.done()}
    return wire.Cancelled(await run_in_threadpool(control.shown, server.project, server.dispatcher, found, stopping))


@router.get("/jobs/{job_id}")
async def long_job(server: Serving, caller: Caller, request: Request, job_id: str, wait: Wait = 0) -> wire.Job:
    """Returns one of the caller's restatements, rechecks or imports: its progress, and at the end its result."""
    if not (job := server.dispatcher.find_long(job_id, caller.id)):
        raise NotFound(f"You have no job `{job_id[:200]}`. A server that restarts forgets them: run the command again.")
    return await jobs.follow(server, request, job, wait)

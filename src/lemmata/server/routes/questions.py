from functools import partial

from fastapi import Request

from lemmata import wire
from lemmata.server import jobs
from lemmata.server.context import Caller, Full, Serving
from lemmata.server.lazy_routes import Routes
from lemmata.service.jobs.job import Job
from lemmata.service.proofs import questions
from lemmata.wire.truncation import cut

router = Routes(tags=["submissions"])


@router.post("/try")
async def try_tactics(
    server: Serving,
    caller: Caller,
    request: Request,
    body: wire.TryRequest,
    job_id: jobs.JobId = None,
    full: Full = False,
) -> wire.Trials:
    """Runs each tactic on the goal at one place in a file. Nothing is recorded."""
    job = Job("try", caller.id, partial(questions.try_tactics, server.project, caller.id, body), body.theorem_id[:200])
    return cut(await jobs.run(server, request, job, wire.Trials, job_id), full)


@router.post("/run")
async def run(
    server: Serving,
    caller: Caller,
    request: Request,
    body: wire.RunRequest,
    job_id: jobs.JobId = None,
    full: Full = False,
) -> wire.Run:
    """Elaborates any Lean file, for its messages. Nothing is recorded."""
    job = Job("run", caller.id, partial(questions.run, server.project, caller.id, body))
    return cut(await jobs.run(server, request, job, wire.Run, job_id), full)

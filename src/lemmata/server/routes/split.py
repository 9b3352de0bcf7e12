from functools import partial
from typing import Annotated

from fastapi import Query, Request

from lemmata import wire
from lemmata.server import jobs
from lemmata.server.context import Caller, Full, Serving
from lemmata.server.lazy_routes import Routes
from lemmata.server.routes.submissions import Attempt
from lemmata.service.jobs.job import Job
from lemmata.service.statements import drafts, split
from lemmata.wire.truncation import cut

router = Routes(tags=["submissions"])


@router.post("/split")
async def split_proof(
    server: Serving,
    caller: Caller,
    request: Request,
    attempt: Attempt,
    preview: Annotated[bool, Query(description="Judge it all, and record nothing.")] = False,
    lift_errors: Annotated[bool, Query(description="Failing steps and unsolved goals are holes too.")] = False,
    job_id: jobs.JobId = None,
    full: Full = False,
) -> wire.Split:
    """Makes each `sorry` of a proof a statement, and submits the rest as a sketch. All of that, or nothing."""
    work = partial(split.split, server.project, caller, attempt, preview, lift_errors)
    job = Job("split", caller.id, work, attempt.theorem.name)
    return cut(await jobs.run_check(server, request, job, attempt.blank(wire.Split), job_id), full)


@router.post("/check-drafts")
async def check_drafts(
    server: Serving, caller: Caller, request: Request, body: wire.DraftCheckRequest, full: Full = False
) -> wire.DraftCheck:
    """Checks a proof over statements and definitions that are not registered yet. Nothing is recorded."""
    job = Job("drafts", caller.id, partial(drafts.check, server.project, caller.id, body), body.theorem_id[:200])
    proof_type: wire.ProofType = "disprove" if body.proof_type == "disprove" else "prove"
    blank = wire.DraftCheck(theorem_id="", theorem_name=body.theorem_id, proof_type=proof_type, status="ERROR")
    return cut(await jobs.run_check(server, request, job, blank), full)

from functools import partial

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.server.context import ADMIN, Caller, Serving, cleared
from lemmata.server.jobs import LongJob
from lemmata.server.lazy_routes import Routes
from lemmata.service.proofs import verification
from lemmata.service.statements import edits, recheck, restate
from lemmata.service.upkeep import snapshot
from lemmata.wire.truncation import cut

router = Routes(tags=["change over time"])


@router.patch("/theorems/{theorem_id}")
async def change_theorem(
    server: Serving, caller: Caller, request: Request, theorem_id: str, body: wire.TheoremChange
) -> wire.Theorem:
    """Changes a theorem's description or deprecation. Its Lean text never changes."""
    change = await cleared(request, body, "source")
    return await run_in_threadpool(edits.change_theorem, server.project, caller, theorem_id, change)


@router.patch("/submissions/{submission_id}")
async def change_submission(
    server: Serving, caller: Caller, request: Request, submission_id: str, body: wire.SubmissionChange
) -> wire.Submission:
    change = await cleared(request, body, "explanation")
    return cut(await run_in_threadpool(edits.change_submission, server.project, caller, submission_id, change))


@router.post("/theorems/{theorem_id}/restate")
async def restate_theorem(
    server: Serving, caller: Caller, job: LongJob, theorem_id: str, body: wire.Restate
) -> wire.Restated | wire.Job:
    """Registers the next version of a statement or definition, and tries the old one's proofs against it."""
    work = partial(restate.restate, server.project, server.dispatcher, caller, theorem_id, body)
    return await job.run_long("restate", work, theorem_id)


@router.delete("/theorems/{theorem_id}")
def withdraw(server: Serving, caller: Caller, theorem_id: str) -> wire.Withdrawn:
    """Removes a statement or definition that nothing uses."""
    return restate.withdraw(server.project, caller, theorem_id)


@router.post("/recheck", dependencies=ADMIN)
async def judge_again(server: Serving, caller: Caller, job: LongJob, body: wire.Recheck) -> wire.Rechecked | wire.Job:
    """Judges again what a change of toolchain or library has made stale, and shows which meanings have changed."""
    work = partial(recheck.recheck, server.project, server.dispatcher, caller, body)
    return await job.run_long("recheck", work)


@router.post("/snapshot", dependencies=ADMIN)
def commit(server: Serving, body: wire.Commit) -> wire.Snapshot:
    return snapshot.snapshot(server.project, body)


@router.post("/audits", dependencies=ADMIN)
def record_audit(server: Serving, caller: Caller, body: wire.Certificate) -> wire.AuditRecorded:
    return verification.record_audit(server.project, caller, body)

import asyncio

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.server.context import ADMIN, Caller, Serving, cleared
from lemmata.server.routing import Routes
from lemmata.service.proofs import verification
from lemmata.service.statements import acceptance, edits, recheck, restate
from lemmata.service.upkeep import snapshot

router = Routes(tags=["change over time"])


@router.patch("/theorems/{theorem_id}")
async def change_theorem(
    server: Serving, caller: Caller, request: Request, theorem_id: str, body: wire.TheoremChange
) -> wire.Theorem:
    """The Lean text never changes."""
    change = await cleared(request, body, "source")
    return await run_in_threadpool(edits.change_theorem, server.project, caller, theorem_id, change)


@router.patch("/submissions/{submission_id}")
async def change_submission(
    server: Serving, caller: Caller, request: Request, submission_id: str, body: wire.SubmissionChange
) -> wire.Submission:
    change = await cleared(request, body, "explanation")
    return await run_in_threadpool(edits.change_submission, server.project, caller, submission_id, change)


@router.post("/theorems/{theorem_id}/restate")
async def restate_theorem(server: Serving, caller: Caller, theorem_id: str, body: wire.Restate) -> wire.Restated:
    """Registers the next version of a statement or definition, and tries the old one's proofs against it."""
    # This may take hours, so its thread is not one of those that answer requests.
    return await asyncio.to_thread(restate.restate, server.project, server.dispatcher, caller, theorem_id, body)


@router.delete("/theorems/{theorem_id}")
def withdraw(server: Serving, caller: Caller, theorem_id: str) -> wire.Withdrawn:
    """Removes a statement or definition that nothing uses."""
    return restate.withdraw(server.project, caller, theorem_id)


@router.post("/recheck", dependencies=ADMIN)
async def judge_again(server: Serving, caller: Caller, request: Request, body: wire.Recheck) -> wire.Rechecked:
    """Judges again what a change of toolchain or library has made stale, and shows which meanings have changed."""
    result = await asyncio.to_thread(recheck.recheck, server.project, server.dispatcher, caller, body)
    # Someone who has interrupted the command has been shown nothing.
    if not await request.is_disconnected():
        await run_in_threadpool(acceptance.note_shown, server.project, caller, result.changed_statements)
    return result


@router.post("/snapshot", dependencies=ADMIN)
def commit(server: Serving, body: wire.Commit) -> wire.Snapshot:
    return snapshot.snapshot(server.project, body)


@router.post("/audits", dependencies=ADMIN)
def record_audit(server: Serving, caller: Caller, body: wire.Certificate) -> wire.AuditRecorded:
    return verification.record_audit(server.project, caller, body)

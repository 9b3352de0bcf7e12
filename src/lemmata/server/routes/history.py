from fastapi import APIRouter

from lemmata import wire
from lemmata.server.context import Caller, Serving
from lemmata.service import editing, recheck, snapshot, verification, versions

router = APIRouter(tags=["change over time"])


@router.patch("/theorems/{theorem_id}")
def change_theorem(server: Serving, caller: Caller, theorem_id: str, body: wire.TheoremChange) -> wire.Theorem:
    return editing.change_theorem(server.project, caller, theorem_id, body)


@router.patch("/submissions/{submission_id}")
def change_submission(
    server: Serving, caller: Caller, submission_id: str, body: wire.SubmissionChange
) -> wire.Submission:
    return editing.change_submission(server.project, caller, submission_id, body)


@router.post("/theorems/{theorem_id}/restate")
def restate(server: Serving, caller: Caller, theorem_id: str, body: wire.Restate) -> wire.Restated:
    """Registers the next version of a statement or definition, and tries the old one's proofs against it."""
    return versions.restate(server.project, server.dispatcher, caller, theorem_id, body)


@router.delete("/theorems/{theorem_id}")
def withdraw(server: Serving, caller: Caller, theorem_id: str) -> wire.Withdrawn:
    """Removes a statement or definition that nothing uses."""
    return versions.withdraw(server.project, caller, theorem_id)


@router.post("/recheck")
def judge_again(server: Serving, caller: Caller, body: wire.Recheck) -> wire.Rechecked:
    return recheck.recheck(server.project, server.dispatcher, caller, body)


@router.post("/snapshot")
def commit(server: Serving, body: wire.Commit) -> wire.Snapshot:
    return snapshot.snapshot(server.project, body)


@router.post("/audits")
def record_audit(server: Serving, caller: Caller, body: wire.Certificate) -> wire.AuditRecorded:
    return verification.record_audit(server.project, caller, body)

from functools import partial
from typing import Annotated

from fastapi import Query

from lemmata import wire
from lemmata.server.context import Caller, Full, Serving
from lemmata.server.jobs import ShortJob
from lemmata.server.lazy_routes import Routes
from lemmata.server.routes.submissions import Attempt
from lemmata.service.statements import drafts, split
from lemmata.wire.truncation import cut

router = Routes(tags=["submissions"])


@router.post("/split")
async def split_proof(
    server: Serving,
    caller: Caller,
    job: ShortJob,
    attempt: Attempt,
    preview: Annotated[bool, Query(description="Judge it all, and record nothing.")] = False,
    lift_errors: Annotated[bool, Query(description="Failing steps and unsolved goals are holes too.")] = False,
    full: Full = False,
) -> wire.Split:
    """Makes each `sorry` of a proof a statement, and submits the rest as a sketch. All of that, or nothing."""
    work = partial(split.split, server.project, caller, attempt, preview, lift_errors)
    return cut(await job.run_check("split", work, attempt.blank(wire.Split)), full)


@router.post("/check-drafts")
async def check_drafts(
    server: Serving, caller: Caller, job: ShortJob, body: wire.DraftCheckRequest, full: Full = False
) -> wire.DraftCheck:
    """Checks a proof over statements and definitions that are not registered yet. Nothing is recorded."""
    work = partial(drafts.check, server.project, caller.id, body)
    proof_type: wire.ProofType = "disprove" if body.proof_type == "disprove" else "prove"
    blank = wire.DraftCheck(theorem_id="", theorem_name=body.theorem_id, proof_type=proof_type, status="ERROR")
    return cut(await job.run_check("drafts", work, blank), full)

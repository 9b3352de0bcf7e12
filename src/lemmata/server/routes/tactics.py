from fastapi import Request

from lemmata import wire
from lemmata.server import jobs
from lemmata.server.context import Caller, Serving
from lemmata.server.lazy_routes import Routes
from lemmata.service.jobs.job import Job
from lemmata.service.proofs import tactics

router = Routes(tags=["training data"])


@router.get("/proofs")
def accepted_proofs(server: Serving, theorem_id: str | None = None) -> list[wire.AcceptedProof]:
    """Returns the files in Proofs/ that count as evidence: all, or those of a theorem and of everything under it."""
    return tactics.accepted_proofs(server.project, theorem_id)


@router.get("/submissions/{submission_id}/tactics")
async def traced_tactics(
    server: Serving, caller: Caller, request: Request, submission_id: str
) -> list[wire.TracedDeclaration]:
    """Returns each theorem of an accepted file, with the goals before and after each of its tactics."""
    job = Job("tactics", caller.id, lambda _: tactics.trace(server.project, submission_id), submission_id[:200])
    return await jobs.run(server, request, job, list[wire.TracedDeclaration])

from lemmata import wire
from lemmata.server.context import Serving
from lemmata.server.jobs import ShortJob
from lemmata.server.lazy_routes import Routes
from lemmata.service.proofs import tactics

router = Routes(tags=["training data"])


@router.get("/proofs")
def accepted_proofs(server: Serving, theorem_id: str | None = None) -> list[wire.AcceptedProof]:
    """Returns the files in Proofs/ that count as evidence: all, or those of a theorem and of everything under it."""
    return tactics.accepted_proofs(server.project, theorem_id)


@router.get("/submissions/{submission_id}/tactics")
async def traced_tactics(server: Serving, job: ShortJob, submission_id: str) -> list[wire.TracedDeclaration]:
    """Returns each theorem of an accepted file, with the goals before and after each of its tactics."""
    return await job.run("tactics", lambda _: tactics.trace(server.project, submission_id), submission_id)

from lemmata import wire
from lemmata.server.context import Caller, Serving
from lemmata.server.routes.submissions import in_turn
from lemmata.server.routing import Routes
from lemmata.service.proofs import tactics

router = Routes(tags=["training data"])


@router.get("/proofs")
def accepted_proofs(server: Serving, theorem_id: str | None = None) -> list[wire.AcceptedProof]:
    """The files in Proofs/ that count as evidence: all, or those of a theorem and of everything under it."""
    return tactics.accepted_proofs(server.project, theorem_id)


@router.get("/submissions/{submission_id}/tactics")
async def traced_tactics(server: Serving, caller: Caller, submission_id: str) -> list[wire.TracedDeclaration]:
    """Each theorem of an accepted file, with the goals before and after each of its tactics."""
    return await in_turn(server, caller, lambda _: tactics.trace(server.project, submission_id))

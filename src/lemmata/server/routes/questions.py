from functools import partial

from lemmata import wire
from lemmata.server.context import Caller, Full, Serving
from lemmata.server.jobs import ShortJob
from lemmata.server.lazy_routes import Routes
from lemmata.service.proofs import questions
from lemmata.wire.truncation import cut

router = Routes(tags=["submissions"])


@router.post("/try")
async def try_tactics(
    server: Serving, caller: Caller, job: ShortJob, body: wire.TryRequest, full: Full = False
) -> wire.Trials:
    """Runs each tactic on the goal at one place in a file. Nothing is recorded."""
    work = partial(questions.try_tactics, server.project, caller.id, body)
    return cut(await job.run("try", work, body.theorem_id), full)


@router.post("/run")
async def run(server: Serving, caller: Caller, job: ShortJob, body: wire.RunRequest, full: Full = False) -> wire.Run:
    """Elaborates any Lean file, for its messages. Nothing is recorded."""
    return cut(await job.run("run", partial(questions.run, server.project, caller.id, body)), full)

from functools import partial

from fastapi import Request

from lemmata import wire
from lemmata.server import jobs
from lemmata.server.context import ADMIN, Caller, Serving
from lemmata.server.lazy_routes import Routes
from lemmata.service.importing import importer
from lemmata.service.jobs.job import Job

router = Routes(prefix="/import", tags=["import"])


@router.post("/headers")
async def headers(server: Serving, caller: Caller, request: Request, body: wire.Uploads) -> list[list[str]]:
    """Returns what each file imports, so that a client with no Lean can tell which others to send."""
    job = Job("headers", caller.id, lambda _: importer.imports_of(server.project, body.files))
    return await jobs.run(server, request, job, list[list[str]])


@router.post("", dependencies=ADMIN)
async def import_sources(
    server: Serving,
    caller: Caller,
    request: Request,
    body: wire.ImportRequest,
    job_id: jobs.JobId = None,
    wait: jobs.LongWait = None,
) -> wire.Imported | wire.Job:
    """Makes definitions, statements and proofs of ordinary Lean files. It is safe to repeat."""
    work = partial(importer.import_sources, server.project, server.dispatcher, caller, body)
    return await jobs.run_long(server, request, "import", work, job_id, wait)

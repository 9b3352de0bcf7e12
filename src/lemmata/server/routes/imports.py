from functools import partial

from fastapi import Request

from lemmata import wire
from lemmata.server import jobs
from lemmata.server.context import ADMIN, Caller, Serving
from lemmata.server.lazy_routes import Routes
from lemmata.service.delivery import export, patch
from lemmata.service.importing import importer
from lemmata.service.jobs.job import Job

router = Routes(tags=["import"])


@router.post("/import/headers")
async def headers(server: Serving, caller: Caller, request: Request, body: wire.Uploads) -> list[list[str]]:
    """Returns what each file imports, so that a client with no Lean can tell which others to send."""
    job = Job("headers", caller.id, lambda _: importer.imports_of(server.project, body.files))
    return await jobs.run(server, request, job, list[list[str]])


@router.post("/import", dependencies=ADMIN)
async def import_sources(
    server: Serving,
    caller: Caller,
    request: Request,
    body: wire.ImportRequest,
    job_id: jobs.JobId = None,
    wait: jobs.LongWait = None,
) -> wire.Imported | wire.Job:
    """Makes definitions, statements and proofs of ordinary Lean files, or brings earlier ones up to date with them."""
    work = partial(importer.import_sources, server.project, server.dispatcher, caller, body)
    return await jobs.run_long(server, request, "import", work, job_id, wait)


@router.post("/patch", dependencies=ADMIN)
async def patch_sources(
    server: Serving,
    caller: Caller,
    request: Request,
    body: wire.ImportRequest,
    job_id: jobs.JobId = None,
    wait: jobs.LongWait = None,
) -> wire.Patched | wire.Job:
    """Returns imported files with the proofs put in, once they have built. It records nothing."""
    return await jobs.run_long(server, request, "patch", partial(patch.patch, server.project, body), job_id, wait)


@router.post("/export/lean", dependencies=ADMIN)
async def export_lean(
    server: Serving,
    caller: Caller,
    request: Request,
    body: wire.LeanExportRequest,
    job_id: jobs.JobId = None,
    wait: jobs.LongWait = None,
) -> wire.LeanProject | wire.Job:
    """Returns a Proved theorem as the files of an ordinary Lake project, once they have built."""
    work = partial(export.export, server.project, body)
    return await jobs.run_long(server, request, "export", work, job_id, wait, subject=body.theorem[:200])

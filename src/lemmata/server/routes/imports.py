from functools import partial

from lemmata import wire
from lemmata.server.context import ADMIN, Caller, Serving
from lemmata.server.jobs import LongJob, ShortJob
from lemmata.server.lazy_routes import Routes
from lemmata.service.delivery import export, patch
from lemmata.service.importing import importer

router = Routes(tags=["import"])


@router.post("/import/headers")
async def headers(server: Serving, job: ShortJob, body: wire.Uploads) -> list[list[str]]:
    """Returns what each file imports, so that a client with no Lean can tell which others to send."""
    return await job.run("headers", lambda _: importer.imports_of(server.project, body.files))


@router.post("/import", dependencies=ADMIN)
async def import_sources(
    server: Serving, caller: Caller, job: LongJob, body: wire.ImportRequest
) -> wire.Imported | wire.Job:
    """Makes definitions, statements and proofs of ordinary Lean files, or brings earlier ones up to date with them."""
    work = partial(importer.import_sources, server.project, server.dispatcher, caller, body)
    return await job.run_long("import", work)


@router.post("/patch", dependencies=ADMIN)
async def patch_sources(server: Serving, job: LongJob, body: wire.ImportRequest) -> wire.Patched | wire.Job:
    """Returns imported files with the proofs put in, once they have built. It records nothing."""
    return await job.run_long("patch", partial(patch.patch, server.project, body))


@router.post("/export/lean", dependencies=ADMIN)
async def export_lean(server: Serving, job: LongJob, body: wire.LeanExportRequest) -> wire.LeanProject | wire.Job:
    """Returns a Proved theorem as the files of an ordinary Lake project, once they have built."""
    return await job.run_long("export", partial(export.export, server.project, body), body.theorem)

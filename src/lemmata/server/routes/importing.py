from lemmata import wire
from lemmata.server.context import ADMIN, Caller, Serving
from lemmata.server.routing import Routes
from lemmata.service.importing import importer

router = Routes(prefix="/import", tags=["import"])


@router.post("/headers")
def headers(server: Serving, body: wire.Uploads) -> list[list[str]]:
    """What each file imports, so that a client with no Lean can tell which others to send."""
    return importer.imports_of(server.project, body.files)


@router.post("", dependencies=ADMIN)
def import_sources(server: Serving, caller: Caller, body: wire.ImportRequest) -> wire.Imported:
    """Makes definitions, statements and proofs of ordinary Lean files. It is safe to repeat."""
    return importer.import_sources(server.project, server.dispatcher, caller, body)

"""Publish jobs: each takes one uploaded statement or definition file to its registration, or refusal."""

from dataclasses import asdict, replace
from pathlib import PurePosixPath

from lemmata import wire
from lemmata.layout import PREFIXES, STATEMENT_PREFIX, Kind, path_of, slug_of, without_bom
from lemmata.lean.elaboration import Trace
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.names import root_of
from lemmata.lean.verdict import Rejection, reject
from lemmata.service.lock import DefinitionLine
from lemmata.service.project import Project
from lemmata.service.registration import Draft, admit, fold, is_usable, module_for, register
from lemmata.store import queries
from lemmata.store.tables import Module, PublishJob, User

_FOLDERS = tuple(f"{root_of(prefix)}/" for prefix in PREFIXES.values())


class AwaitsImport(Exception):
    """The file imports a module that another file of its batch may yet provide."""

    def __init__(self, module: str) -> None:
        self.module = module


def _kind_of(file: str) -> Kind:
    return "definition" if PurePosixPath(file).name.startswith("Def_") or file.startswith("Definitions/") else "problem"


def _module_suggested_by(file: str, kind: Kind) -> str:
    marker = PREFIXES[kind].partition(".")[2]
    return PREFIXES[kind] + slug_of(PurePosixPath(file).stem.removeprefix(marker))


def enqueue(project: Project, author: User, uploads: list[wire.Upload]) -> list[PublishJob]:
    contents = [without_bom(upload.content.encode()) for upload in uploads]
    for upload, content in zip(uploads, contents, strict=True):
        project.require_size(content, upload.path)
    with project.database.writing() as session:
        jobs = [
            PublishJob(kind=_kind_of(u.path), file=u.path, sha256=queries.keep_content(session, c), author_id=author.id)
            for u, c in zip(uploads, contents, strict=True)
        ]
        session.add_all(jobs)
    return jobs


def run(project: Project, job: PublishJob, may_wait: bool) -> str | None:
    """Settles a job, and gives the module if it is now registered. Raises `AwaitsImport` if it may wait."""
    published = None
    try:
        while (result := _publish(project, job)) is None:
            pass
        job.status, job.module_id, job.existing, published = "PUBLISHED", result[0].id, not result[1], result[0].module
    except Rejection as rejection:
        if may_wait and rejection.reason == "unknown_import" and root_of(rejection.subject) in WORKSPACE_ROOTS:
            raise AwaitsImport(rejection.subject) from None
        job.status = "ERROR" if rejection.status == "ERROR" else "FAILED"
        job.reason, job.error_message = rejection.reason, rejection.text
        job.messages = [asdict(message) for message in rejection.messages]
    with project.database.writing() as session:
        session.merge(job)
    return published


def _publish(project: Project, job: PublishJob) -> tuple[Module, bool] | None:
    """The module and whether it is new; or None if what the file imports changed while it compiled."""
    module, in_place = _module_suggested_by(job.file, job.kind), job.file.startswith(_FOLDERS)
    with project.database.reading() as session:
        content = queries.content(session, job.sha256)
        rival = queries.module_folded(session, fold(module))
    if rival and job.file == path_of(rival.module) and rival.sha256 != job.sha256:
        raise reject("edited", job.file)
    if rival and rival.sha256 == job.sha256 and (job.file == path_of(rival.module) or not in_place):
        return rival, False
    draft = Draft(job.kind, module.removeprefix(PREFIXES[job.kind]), content, job.author_id)
    with project.lean.judging() as checker:
        is_current, compiled = project.lean.ticket(checker), None
        line = project.ledger.line_for(path_of(module))
        # A later version keeps its name and has a module of its own, which only the lock can tell.
        if isinstance(line, DefinitionLine) and line.version > 1 and line.sha256 == job.sha256:
            draft = replace(draft, name=line.name)
        elif job.kind == "problem":
            # The file's name is only a guess at the slug. Lean has the last word.
            guess = module if not rival and is_usable(module) else STATEMENT_PREFIX + job.sha256[:16]
            compiled = checker.modules.compile(guess, content.decode(), Trace())
            module, draft = module_for(compiled.about), replace(draft, name=compiled.about.name)
        elif not is_usable(module):
            raise reject("unusable_name", draft.name[:200])
        with project.database.reading() as session:
            same = admit(project, session, draft, module)
        if in_place and job.file != path_of(module):
            raise reject("misnamed", path_of(module))
        if same:
            return same, False
        if compiled is None or compiled.registered.module != module:
            compiled = checker.modules.compile(module, content.decode(), Trace())
        if job.kind == "problem" and compiled.about.name != draft.name:
            raise reject("unstable_name", draft.name)
        with project.database.write_lock:
            return register(project, draft, compiled) if is_current() else None

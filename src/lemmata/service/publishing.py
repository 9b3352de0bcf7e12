"""Registers statements and definitions: each is compiled first, and is immutable after."""

import unicodedata
from dataclasses import asdict
from pathlib import PurePosixPath

from sqlmodel import Session

from lemmata import wire
from lemmata.layout import PREFIXES, STATEMENT_PREFIX, Kind, path_of, slug_of, without_bom
from lemmata.lean.checker import Compiled, Trace
from lemmata.lean.library import WORKSPACE_ROOTS
from lemmata.lean.names import joined, root_of
from lemmata.lean.verdict import Rejection, reject
from lemmata.service.ledger import digest_of
from lemmata.service.lock import DefinitionLine
from lemmata.service.project import Project
from lemmata.store import queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, PublishJob, User, new_uid


class AwaitsImport(Exception):
    """The file imports a module that another file of its batch may yet provide."""

    def __init__(self, module: str) -> None:
        self.module = module


def _kind_of(file: str) -> Kind:
    path = PurePosixPath(file)
    return "definition" if path.name.startswith("Def_") or path.parts[:1] == ("Definitions",) else "problem"


def _module_suggested_by(file: str, kind: Kind) -> str:
    folder, _, marker = PREFIXES[kind].partition(".")
    return f"{folder}.{marker}{slug_of(PurePosixPath(file).stem.removeprefix(marker))}"


def _fold(module: str) -> str:
    return unicodedata.normalize("NFC", module).casefold()


def enqueue(project: Project, author: User, uploads: list[wire.Upload]) -> list[PublishJob]:
    contents = [without_bom(upload.content.encode()) for upload in uploads]
    for upload, content in zip(uploads, contents, strict=True):
        project.require_size(content, upload.path)
    with project.database.writing() as session:
        jobs = [
            PublishJob(
                kind=_kind_of(u.path),
                file=u.path,
                sha256=queries.keep_content(session, c),
                author_id=author.id,
            )
            for u, c in zip(uploads, contents, strict=True)
        ]
        session.add_all(jobs)
    return jobs


def run(project: Project, job: PublishJob, may_wait: bool) -> str | None:
    """Settles a job, and gives the module if it is now registered. Raises `AwaitsImport` if it may wait."""
    try:
        module = _publish(project, job)
    except Rejection as rejection:
        if may_wait and rejection.reason == "unknown_import" and root_of(rejection.subject) in WORKSPACE_ROOTS:
            raise AwaitsImport(rejection.subject) from None
        job.status = "ERROR" if rejection.status == "ERROR" else "FAILED"
        job.reason, job.error_message = rejection.reason, rejection.text
        job.messages = [asdict(message) for message in rejection.messages]
        with project.database.writing() as session:
            session.add(job)
        return None
    return module.module


def _publish(project: Project, job: PublishJob) -> Module:
    module = _module_suggested_by(job.file, job.kind)
    with project.database.reading() as session:
        text = queries.content(session, job.sha256).decode()
        rival = queries.module_folded(session, _fold(module))
    if rival and rival.sha256 == job.sha256 and (job.file == path_of(rival.module) or not _in_place(job)):
        return _settle(project, job, rival)
    with project.lean.judging() as checker:

        def compile_as(name: str) -> Compiled:
            return checker.compile_module(name, text, project.settings.engine, Trace())

        compiled, name = None, module.removeprefix(PREFIXES[job.kind])
        if job.kind == "problem" and not (rival and job.file == path_of(rival.module)):
            # The file's name is only a guess at the slug. Lean has the last word.
            compiled = compile_as(module if not rival and _is_usable(module) else STATEMENT_PREFIX + job.sha256[:16])
            module, name = STATEMENT_PREFIX + slug_of(".".join(compiled.name_parts)), compiled.name
        with project.database.reading() as session:
            if same := _admit(project, session, job, module, name):
                return _settle(project, job, same)
        if compiled is None or compiled.registered.module != module:
            compiled = compile_as(module)
        if job.kind == "problem" and compiled.name != name:
            raise reject("unstable_name", name)
        return _register(project, job, name, compiled)


def _in_place(job: PublishJob) -> bool:
    return job.file.startswith(tuple(f"{root_of(prefix)}/" for prefix in PREFIXES.values()))


def _is_usable(module: str) -> bool:
    return module not in PREFIXES.values() and joined(module.split(".")) is not None


def _admit(project: Project, session: Session, job: PublishJob, module: str, name: str) -> Module | None:
    """Refuses a file that cannot have this place. Gives the module there if that is this very file."""
    path = path_of(module)
    if not _is_usable(module):
        raise reject("unusable_name", name[:200])
    rival = queries.module_folded(session, _fold(module))
    if rival and rival.sha256 != job.sha256:
        if job.file == path_of(rival.module):
            raise reject("edited", job.file)
        raise reject("name_taken" if rival.name == name else "slug_taken", rival.name)
    if _in_place(job) and job.file != path:
        raise reject("misnamed", path)
    if rival:
        return rival
    if (line := project.ledger.line_for(path)) and line.sha256 != job.sha256:
        raise reject("differs_from_lock", path)
    occupant = project.workspace.root / path
    if occupant.exists() and digest_of(occupant.read_bytes()) != job.sha256:
        raise reject("path_taken", path)
    return None


def _settle(project: Project, job: PublishJob, module: Module) -> Module:
    job.status, job.module_id, job.existing = "PUBLISHED", module.id, True
    with project.database.writing() as session:
        session.add(job)
    return module


def _register(project: Project, job: PublishJob, name: str, compiled: Compiled) -> Module:
    registered = compiled.registered
    with project.database.write_lock:
        with project.database.reading() as session:
            # Another job may have taken the place while this one compiled.
            if same := _admit(project, session, job, registered.module, name):
                return _settle(project, job, same)
        line = project.ledger.line_for(path_of(registered.module))
        if isinstance(line, DefinitionLine) and line.meaning != registered.meaning:
            raise reject("meaning_changed", line.path)
        module = Module(
            uid=line.id if line else new_uid(),
            kind=job.kind,
            name=name,
            module=registered.module,
            folded=_fold(registered.module),
            sha256=registered.sha256,
            meaning=registered.meaning,
            imports=list(registered.imports),
            type=compiled.type if job.kind == "problem" else "",
            author_id=job.author_id,
        )
        with project.database.writing() as session:
            session.add(module)
            session.flush()
            if job.kind == "problem":
                GraphStore(session).add_theorem(module.id)
            job.status, job.module_id = "PUBLISHED", module.id
            session.add(job)
        project.ledger.enter(module)
    return module

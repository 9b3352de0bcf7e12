"""Publish jobs: each takes one uploaded statement or definition file to its registration, or refusal."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from lemmata import cancellation, wire
from lemmata.errors import LemmataError
from lemmata.files import write_atomically
from lemmata.layout import PREFIXES, STATEMENT_PREFIX, Kind, module_at, path_of, slug_of, slug_of_name, without_bom
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.names import root_of
from lemmata.lean.overlay import Overlay
from lemmata.lean.verdict import Rejection, quoted_message, reject
from lemmata.service.core.limits import BYTES, STATEMENTS
from lemmata.service.core.lockfile import DefinitionLine, digest_of
from lemmata.service.core.project import Project
from lemmata.service.core.staleness import refuse_old_imports
from lemmata.service.statements import twins
from lemmata.service.statements.registration import NewModule, admit, is_usable, module_for, register
from lemmata.store import queries
from lemmata.store.database import on_commit
from lemmata.store.tables import Module, PublishJob, User

_FOLDERS = tuple(f"{root_of(prefix)}/" for prefix in PREFIXES.values())
_QUOTES = str.maketrans("", "", "«»")
_MESSAGES_KEPT = 100

log = logging.getLogger(__name__)


class AwaitsImport(Exception):
    """The file imports a module that another file of its batch may yet provide."""

    def __init__(self, module: str) -> None:
        self.module = module


def _kind_of(file: str) -> Kind:
    return "definition" if PurePosixPath(file).name.startswith("Def_") or file.startswith("Definitions/") else "problem"


def _module_suggested_by(file: str, kind: Kind) -> str:
    marker = PREFIXES[kind].partition(".")[2]
    return PREFIXES[kind] + slug_of(PurePosixPath(file).stem.removeprefix(marker))


@dataclass(frozen=True)
class SentFile:
    kind: Kind
    file: str
    text: str
    request: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, upload: wire.Upload) -> "SentFile":
        return cls(_kind_of(upload.path), upload.path, upload.content)


def _awaits_sync(project: Project, sent: SentFile, content: bytes) -> bool:
    """Returns whether the lock lists this file and the database lacks it, as in a new clone. It is not new work."""
    with suppress(LemmataError):  # a lock that cannot be read is reported by the job
        if (line := project.ledger.line_for(sent.file)) and line.sha256 == digest_of(content):
            return not project.is_registered(module_at(sent.file))
    return False


def enqueue(project: Project, author: User, files: list[SentFile], sender: User | None = None) -> list[PublishJob]:
    """Queues files. They count against the limits of their author, unless someone else sends them."""
    sender = sender or author
    contents = [without_bom(sent.text.encode()) for sent in files]
    for sent, content in zip(files, contents, strict=True):
        project.require_size(content, sent.file)
    counted = [] if sender.is_admin else zip(files, contents, strict=True)
    new = [content for sent, content in counted if not _awaits_sync(project, sent, content)]
    with project.database.writing() as session:
        project.limits.admit_job(sender, len(files))
        project.limits.spend(sender, {STATEMENTS: len(new), BYTES: sum(map(len, new))})
        project.ledger.welcome(contents)
        jobs = [
            PublishJob(
                kind=sent.kind,
                file=sent.file,
                sha256=queries.keep_content(session, content),
                author_id=author.id,
                request=sent.request,
            )
            for sent, content in zip(files, contents, strict=True)
        ]
        session.add_all(jobs)
        on_commit(session, project.take_up, jobs)
    return jobs


def _description(request: dict[str, Any], text: str) -> dict[str, Any]:
    given = {
        "title": request.get("theorem_title") or request.get("definition_title"),
        "prose": request.get("natural_language_statement"),
        "source": request.get("source"),
        "tags": request.get("tags"),
    }
    split = (
        {"preamble_length": max(len(text) - len(request["formal_statement"]), 0)}
        if "formal_statement" in request
        else {}
    )
    return {key: value for key, value in given.items() if value} | split


def _require_name(job: PublishJob, declared: str) -> None:
    """Refuses a statement that declares another name than was sent. Quotes are ignored, as Lean drops needless ones."""
    asked = job.request.get("theorem_name", declared)
    if asked.translate(_QUOTES) != declared.translate(_QUOTES):
        text = (
            f"`theorem_name` is `{asked}`, and the statement declares `{declared}`. Give the name with its namespace."
        )
        raise Rejection("FAILED", "wrong_name", text, False, declared)


def run(project: Project, job: PublishJob, may_wait: bool) -> str | None:
    """Settles a job, and gives the module if it is now registered. Raises `AwaitsImport` if it may wait."""
    configuration = project.readiness.require()
    try:
        result = _publish_with_twins(project, job)
    except Rejection as rejection:
        if rejection.status == "ERROR" and project.readiness.require(after_error=True) != configuration:
            return run(project, job, may_wait)
        if may_wait and rejection.reason == "unknown_import" and root_of(rejection.subject) in WORKSPACE_ROOTS:
            raise AwaitsImport(rejection.subject) from None
        _refuse(project, job, rejection)
        return None
    job.status, job.module_id, job.existing = "PUBLISHED", result[0].id, not result[1]
    _store(project, job)
    return result[0].module


def fail(project: Project, id: int, rejection: Rejection) -> None:
    """Records ERROR for a pending job, without running it."""
    with project.database.reading() as session:
        job = session.get_one(PublishJob, id)
    _refuse(project, job, rejection)


def _refuse(project: Project, job: PublishJob, rejection: Rejection) -> None:
    job.status = "ERROR" if rejection.status == "ERROR" else "FAILED"
    job.reason, job.error_message = rejection.reason, rejection.text
    job.messages = [asdict(quoted_message(message)) for message in rejection.messages[:_MESSAGES_KEPT]]
    _store(project, job)


def _store(project: Project, job: PublishJob) -> None:
    with project.database.writing() as session:
        # A job keeps its first ending, unless it was cancelled too late to stop it.
        if job.status != "PUBLISHED" and session.get_one(PublishJob, job.id).status != "PENDING":
            return
        session.merge(job)
    log.info("publish job", extra={"job": job.uid, "file": job.file, "status": job.status, "reason": job.reason})


def _settle(project: Project, job: PublishJob, content: bytes) -> tuple[Module, bool]:
    while (result := project.lean.insist(partial(_publish, project, job, content))) is None:
        pass
    return result


def _publish_with_twins(project: Project, job: PublishJob) -> tuple[Module, bool]:
    """Registers a job's file. If its theorem has twins, it is rewritten, and each twin gets a file of its own."""
    with project.database.reading() as session:
        content = queries.content(session, job.sha256)
    try:
        return _settle(project, job, content)
    except Rejection as rejection:
        text, copies = _separate(project, job, content.decode(), rejection)
        if not copies:
            raise
    module, texts = _rehearse(project, job, text, copies)
    with project.database.reading() as session:
        project.limits.spend(session.get_one(User, job.author_id), {STATEMENTS: len(copies)})
    path = path_of(module)
    file = project.workspace.root / path
    is_rewritten = job.file == path and file.exists() and digest_of(file.read_bytes()) == job.sha256
    if is_rewritten:
        project.workspace.set_aside(path)
        write_atomically(file, text.encode())
    try:
        original, is_new = _settle(project, job, text.encode())
    except Rejection:
        if is_rewritten:
            write_atomically(file, content)
        raise
    names = [_publish_twin(project, job, twin, own) for twin, own in zip(copies, texts, strict=True)]
    job.request = job.request | {"twins": names}
    return original, is_new


def _separate(project: Project, job: PublishJob, text: str, refusal: Rejection) -> tuple[str, Sequence[twins.Twin]]:
    """Returns a refused file without the attributes that make twins, and the twins, if those are why it was refused."""
    if refusal.reason == "several_statements":
        with project.lean.judging() as checker:
            return twins.separate(checker, text)
    # An earlier run may have stopped after it had registered the original.
    if refusal.reason == "edited" and job.kind == "problem" and "@[" in text:
        with project.database.reading() as session:
            registered = queries.module_named(session, module_at(job.file))
        with suppress(Rejection), project.lean.judging() as checker:
            bare, copies = twins.separate(checker, text)
            if registered and registered.sha256 == digest_of(bare.encode()):
                return bare, copies
    return text, []


def _rehearse(project: Project, job: PublishJob, text: str, copies: Sequence[twins.Twin]) -> tuple[str, list[str]]:
    """Returns the original's module and each twin's text. Refuses them all if a twin could not be registered."""
    with project.lean.judging() as real:
        overlay = Overlay(project.lean.registry)
        checker = Checker(real.machinery, overlay, project.settings.engine)
        unnamed = STATEMENT_PREFIX + job.sha256[:16]
        module = module_for(checker.modules.compile(unnamed, text, Trace()).about)
        overlay.add(checker.modules.compile(module, text, Trace()).registered, text)
        texts = [twin.file(checker, module) for twin in copies]
        for own in texts:
            about = checker.modules.compile(unnamed, own, Trace()).about
            with project.database.reading() as session:
                new_module = NewModule("problem", about.name, own.encode(), job.author_id)
                admit(project, session, new_module, module_for(about))
    return module, texts


def _publish_twin(project: Project, job: PublishJob, twin: twins.Twin, text: str) -> str:
    name = f"Thm_{slug_of_name(twin.name)}.lean"
    own_job = PublishJob(kind="problem", file=name, sha256="", author_id=job.author_id)
    return _settle(project, own_job, text.encode())[0].name


def _publish(project: Project, job: PublishJob, content: bytes) -> tuple[Module, bool] | None:
    """Returns the module and whether it is new; or None if what the file imports changed while it compiled."""
    module, in_place = _module_suggested_by(job.file, job.kind), job.file.startswith(_FOLDERS)
    sha256 = digest_of(content)
    with project.database.reading() as session:
        rival = queries.module_named(session, module)
    if rival and job.file == path_of(rival.module) and rival.sha256 != sha256:
        raise reject("edited", job.file)
    if rival and rival.sha256 == sha256 and (job.file == path_of(rival.module) or not in_place):
        _require_name(job, rival.name)
        return rival, False
    description = _description(job.request, content.decode())
    new_module = NewModule(
        job.kind, module.removeprefix(PREFIXES[job.kind]), content, job.author_id, description=description
    )
    with project.lean.judging() as checker:
        is_current, compiled = project.lean.ticket(checker), None
        line = project.ledger.line_for(path_of(module))
        if line is None:
            imports = checker.header(content.decode()).imports
            with project.database.reading() as session:
                refuse_old_imports(session, imports)
        # A later version keeps its name and has a module of its own, which only the lock can tell.
        if isinstance(line, DefinitionLine) and line.version > 1 and line.sha256 == sha256:
            new_module = replace(new_module, name=line.name)
        elif job.kind == "problem":
            # The file's name is only a guess at the slug. Lean has the last word.
            guess = module if not rival and is_usable(module) else STATEMENT_PREFIX + sha256[:16]
            compiled = checker.modules.compile(guess, content.decode(), Trace())
            _require_name(job, compiled.about.name)
            module, new_module = module_for(compiled.about), replace(new_module, name=compiled.about.name)
        elif not is_usable(module):
            raise reject("unusable_name", new_module.name[:200])
        with project.database.reading() as session:
            same = admit(project, session, new_module, module)
        if in_place and job.file != path_of(module):
            raise reject("misnamed", path_of(module))
        if same:
            return same, False
        if compiled is None or compiled.registered.module != module:
            compiled = checker.modules.compile(module, content.decode(), Trace())
        if job.kind == "problem" and compiled.about.name != new_module.name:
            raise reject("unstable_name", new_module.name)
        with project.database.writing() as session:
            cancellation.check()
            return register(project, session, new_module, compiled) if is_current() else None

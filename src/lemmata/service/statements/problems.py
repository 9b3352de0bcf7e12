"""Turns the protocol's problems and definitions into publish jobs."""

from dataclasses import replace

import msgspec

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.layout import PREFIXES, STATEMENT_PREFIX, Kind, path_of, slug_of, slug_of_name, spellings
from lemmata.service.core.lockfile import digest_of
from lemmata.service.core.project import Project
from lemmata.service.reading import terms
from lemmata.service.statements import publishing
from lemmata.service.statements.registration import is_usable
from lemmata.store import queries
from lemmata.store.tables import User

_HOW_TO_FOLLOW = "GET /publish-jobs/<job_id>?wait=60 gives the result."


def _require_here(project: Project, request: wire.Described) -> None:
    project.refuse_private(request.private)
    project.require_environment(request.env)


def _file(project: Project, kind: Kind, name: str, text: str, request: wire.Described) -> publishing.SentFile:
    module = PREFIXES[kind] + slug_of_name(name)
    if not is_usable(module):
        raise BadInput(f"No file can be named after `{name[:200]}`. Choose a shorter, plainer name.")
    project.require_size(text.encode(), f"`{name}`")
    echo = msgspec.to_builtins(request) | {"tags": terms.tags_of(request.tags or [])}
    return publishing.SentFile(kind, path_of(module).partition("/")[2], text, echo)


def _problem_file(project: Project, problem: wire.Problem) -> publishing.SentFile:
    for key in ("theorem_name", "formal_statement"):
        if not getattr(problem, key).strip():
            raise BadInput(f"`{key}` is required.")
    preamble = problem.preamble or ""
    text = preamble + ("\n" if preamble and not preamble.endswith("\n") else "") + problem.formal_statement
    sent = _file(project, "problem", problem.theorem_name, text, problem)
    with project.database.reading() as session:
        rival = queries.module_named(session, STATEMENT_PREFIX + slug_of_name(problem.theorem_name))
    if rival and rival.name in spellings(problem.theorem_name) and rival.sha256 != digest_of(text.encode()):
        raise BadInput(f"A theorem named `{rival.name}` already exists, and registered statements do not change.")
    return sent


def submit_problems(project: Project, author: User, request: wire.Problems) -> wire.QueuedProblems:
    """Stores a publish job for each problem. In a batch, one that is refused does not hold up the others."""
    batch = request.problems
    for part in (request, *(batch or [])):
        _require_here(project, part)
    if batch is not None and replace(request, problems=None, env=None) != wire.Problems():
        raise BadInput("Send one problem, or `problems`. Only `env` may stand beside `problems`.")
    if not (batch or (request.theorem_name and request.formal_statement)):
        raise BadInput("Send `theorem_name` and `formal_statement`, or a list of `problems` that have them.")
    files, errors = [], []
    for number, problem in enumerate(batch or [request]):
        try:
            files.append(_problem_file(project, problem))
        except BadInput as error:
            if batch is None and error.http_status == 413:
                raise
            errors.append(f"problems[{number}]: {error}")
    jobs = publishing.enqueue(project, author, files)
    queued = [wire.QueuedProblem(job.uid, job.request["theorem_name"]) for job in jobs]
    message = f"{len(jobs)} of {len(jobs) + len(errors)} queued. {_HOW_TO_FOLLOW}"
    return wire.QueuedProblems(queued, errors, message)


def submit_definition(project: Project, author: User, request: wire.NewDefinition) -> wire.QueuedDefinition:
    _require_here(project, request)
    if (name := request.definition_name) != slug_of(name):
        raise BadInput(f"`definition_name` is part of a file's name. Use `{slug_of(name)}`.")
    [job] = publishing.enqueue(project, author, [_file(project, "definition", name, request.definition, request)])
    return wire.QueuedDefinition(job.uid, name, "PENDING", f"Queued. {_HOW_TO_FOLLOW}")

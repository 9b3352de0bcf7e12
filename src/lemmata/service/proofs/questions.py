"""`try` and `run`, and the place that they and `check` may be asked about. Nothing is recorded."""

import re

from lemmata import wire
from lemmata.errors import BadInput, LemmataError, Refused
from lemmata.layout import SOLUTION_PREFIX, decode
from lemmata.lean import trials
from lemmata.lean.checker import Question
from lemmata.lean.elaboration import Trace, elaborate, goals_of, messages_of
from lemmata.lean.verdict import Rejection
from lemmata.service.core.project import Project
from lemmata.wire.truncation import shorten

MAX_TACTICS, MAX_TACTIC_LENGTH = 100, 20_000
_PLACE = re.compile(r"([1-9][0-9]{0,8})(?::([0-9]{1,9}))?")
_LONGEST_CAUSE = 2000
_MODULE = f"{SOLUTION_PREFIX}run"


def question_of(author: int, at: str | None, content: bytes) -> Question:
    if at is None:
        return Question(str(author))
    if not (found := _PLACE.fullmatch(at)):
        raise BadInput(f"A place is LINE or LINE:COLUMN, with lines from 1 and columns from 0, and not `{at[:50]}`.")
    if int(found[1]) > (lines := content.count(b"\n") + 1):
        raise BadInput(f"The file has no line {found[1]}: its last is {lines}.")
    return Question(str(author), wire.Position(int(found[1]), int(found[2]) if found[2] else None))


def _read(project: Project, author: int, request: wire.TryRequest | wire.RunRequest) -> tuple[str, Question]:
    project.require_size(content := request.content.encode(), "The file")
    return decode(content, "The file"), question_of(author, request.at, content)


def try_tactics(project: Project, author: int, request: wire.TryRequest, trace: Trace) -> wire.Trials:
    text, question = _read(project, author, request)
    if not 0 < len(request.tactics) <= MAX_TACTICS or max(map(len, request.tactics)) > MAX_TACTIC_LENGTH:
        raise BadInput(f"Give from 1 to {MAX_TACTICS} tactics, each of at most {MAX_TACTIC_LENGTH:,} characters.")
    if not request.seconds > 0:
        raise BadInput("A tactic's time limit must be more than 0 seconds.")
    with project.database.reading() as session:
        target = project.theorem(session, request.theorem_id).module
    try:
        with project.lean.judging() as checker:
            job = checker.job_for(checker.candidate(text, target, timings=trace.timings), trace, question)
            found = trials.try_tactics(checker.machinery, job, request.tactics, request.seconds)
    except Rejection as rejection:
        raise (LemmataError if rejection.status == "ERROR" else Refused)(
            shorten(rejection.text, _LONGEST_CAUSE)
        ) from None
    if isinstance(found, str):
        raise BadInput(shorten(found, _LONGEST_CAUSE))
    return found


def run(project: Project, author: int, request: wire.RunRequest, trace: Trace) -> wire.Run:
    text, question = _read(project, author, request)
    try:
        with project.lean.judging() as checker:
            machinery, header = checker.machinery, checker.header(text)
            job = checker.modules.job(_MODULE, text, header, checker.modules.scope(header.imports), trace, keep=False)
            job = question.about(job, machinery)
            elaborated = elaborate(machinery, job, project.settings.engine, trace)
            goals = goals_of(machinery, job, elaborated, trace)
    except Rejection as rejection:
        if rejection.status == "CE":  # in its header
            return wire.Run(status="CE", reason=rejection.reason, messages=rejection.messages)
        status = "ERROR" if rejection.status == "ERROR" else "FAILED"
        return wire.Run(status=status, reason=rejection.reason, error_message=rejection.text)  # type: ignore[arg-type]
    return wire.Run(
        status="OK" if elaborated.description else "CE",
        reason="" if elaborated.description else "compile_error",
        messages=sorted(messages_of(elaborated), key=lambda message: (message.line, message.column)),
        goals=goals,
        timings_ms=dict(trace.timings),
    )

"""Takes in submissions, and records their verdicts and what follows in the graph."""

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import msgspec
from sqlmodel import Session

from lemmata import cancellation, wire
from lemmata.layout import decode, path_of
from lemmata.lean.elaboration import Trace
from lemmata.lean.negation import without_derivation
from lemmata.lean.verdict import Rejection, reject
from lemmata.service.core import evidence, metrics, worker_messages
from lemmata.service.core.events import announce
from lemmata.service.core.lockfile import ProofLine
from lemmata.service.core.project import Project
from lemmata.service.proofs.judging import Attempt, Judged, judge, rejected
from lemmata.service.reading import theorems
from lemmata.store import aside_queries, queries, team_queries
from lemmata.store.database import on_commit
from lemmata.store.graph import GraphStore
from lemmata.store.prepared import insert_row
from lemmata.store.tables import Module, Submission, User, now

_COLUMNS = ("status", "reason", "retryable", "error_message", "proof_type", "engine")
_DETAILS = ("messages", "goals", "children", "unused_imports", "warnings", "timings_ms", "cold_start")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Resent:
    """What goes with a file that the server sends again in its author's name."""

    deprecated_at: datetime | None = None
    actor: User | None = None


_FRESH = Resent()


def _answers(earlier: Submission, intent: wire.Intent) -> bool:
    if earlier.status == "ERROR" or earlier.stale_reason in ("superseded", "restated"):
        return False
    if earlier.reason == "wrong_type" and intent != "prove" and "derives" not in earlier.details:
        return False  # it was judged before plain negations were derived
    if earlier.status in ("PENDING", "WA"):  # the only two for which it matters what was tried
        return intent == earlier.claim
    return intent in ("either", earlier.proof_type)


def _sent_before(session: Session, attempt: Attempt, sha256: str) -> list[Submission]:
    """Returns the submissions of this very file, with the disproofs that were stored with an appendix."""
    disproofs = [] if attempt.intent == "prove" else queries.stored_disproofs(session, attempt.theorem.id)
    completed = [row for row in disproofs if row.details.get("sent_sha256") == sha256]
    return [*completed, *queries.same_bytes(session, attempt.theorem.id, sha256)]


def _announce(
    session: Session, type: wire.EventType, submission: Submission, attempt: Attempt, actor: User | None = None
) -> None:
    username = (actor or queries.by_id(session, User, submission.author_id)).username
    announce(session, type, attempt.theorem, subject_id=submission.uid, status=submission.status, username=username)


def _circumstances(project: Project, attempt: Attempt) -> tuple[str, str]:
    """Returns what the file's imports resolve to now, or else what is wrong with its header."""
    try:
        with project.lean.judging() as checker:
            return checker.candidate(attempt.text, attempt.theorem.module).fingerprint, ""
    except Rejection as rejection:
        return "", rejection.text


def _judged_in(submission: Submission) -> tuple[str, str]:
    """Returns the `_circumstances` of a submission's verdict."""
    return submission.fingerprint, "" if submission.fingerprint else submission.error_message


def take_up(project: Project, session: Session, submission: Submission) -> None:
    """Has a job judge one of the session's submissions, unless it has a job or a verdict."""
    if submission.status == "PENDING":
        on_commit(session, project.take_up, [submission])


def share(project: Project, session: Session, submission: Submission, attempt: Attempt) -> None:
    """Queues a submission for the workers, if there are to be any, in the transaction that stores it."""
    if project.queue:
        request = worker_messages.pack(attempt.request(project.settings))
        scope = cancellation.current()  # of a job that may be sending another's proof again
        turn = scope.share if scope else project.agents.share_of(submission.author_id)
        project.queue.put(session.connection(), submission.uid, worker_messages.SERVER, turn, request)


def add(
    project: Project,
    session: Session,
    author_id: int,
    attempt: Attempt,
    explanation: str | None,
    resent: Resent = _FRESH,
) -> Submission:
    submission = insert_row(
        session,
        Submission,
        theorem_id=attempt.theorem.id,
        author_id=author_id,
        sha256=queries.keep_content(session, attempt.content),
        claim=attempt.intent,
        proof_type="disprove" if attempt.intent == "disprove" else "prove",
        engine=attempt.engine,
        explanation=explanation,
        deprecated_at=resent.deprecated_at,
    )
    share(project, session, submission, attempt)
    _announce(session, "submitted", submission, attempt, resent.actor)
    return submission


def enqueue(
    project: Project,
    author_id: int,
    attempt: Attempt,
    explanation: str | None,
    admit: Callable[[], None] = lambda: None,
    resent: Resent = _FRESH,
    with_job: bool = True,
) -> tuple[Submission, bool]:
    """Queues a submission, or finds the one that it repeats, and says if it is new. `admit` may refuse a new one.

    A caller that has the verdict already asks for no job.
    """
    present, sha256 = None, hashlib.sha256(attempt.content).hexdigest()
    project.ledger.welcome([attempt.content])
    while True:
        with project.database.writing() as session:
            earlier = [s for s in _sent_before(session, attempt, sha256) if _answers(s, attempt.intent)]
            first = next((row for row in earlier if row.status == "PENDING" or present == _judged_in(row)), None)
            if first or present or not earlier:
                if not first:
                    admit()
                submission = first or add(project, session, author_id, attempt, explanation, resent)
                if with_job:  # even a repeated one may have none, after a commit that seemed to fail
                    take_up(project, session, submission)
                return submission, not first
        # Lean is needed only for bytes seen before, and is not run inside the transaction.
        present = _circumstances(project, attempt)


def attempt_of(session: Session, submission: Submission) -> Attempt:
    theorem, content = (
        queries.by_id(session, Module, submission.theorem_id),
        queries.content(session, submission.sha256),
    )
    return Attempt(theorem, content, submission.claim, submission.engine)


def resubmit(
    project: Project,
    old: Submission,
    moves: Mapping[str, str] = {},
    theorem: Module | None = None,
    actor: User | None = None,
) -> Submission:
    """Submits an accepted file again under its author's name, perhaps with other imports or for another theorem."""
    cancellation.check()
    with project.database.reading() as session:
        attempt = attempt_of(session, old)
    content = attempt.content
    if theorem and theorem.id != old.theorem_id:
        content = without_derivation(content)
    if moves:
        with project.lean.checker() as checker:
            content = checker.redirect_imports(decode(content, "The file"), moves).encode()
    attempt = Attempt(theorem or attempt.theorem, content, old.proof_type, project.settings.engine)
    return enqueue(project, old.author_id, attempt, old.explanation, resent=Resent(old.deprecated_at, actor))[0]


def _is_back(session: Session, attempt: Attempt) -> bool:
    """Returns whether a target that had been set aside has returned since."""
    return bool(attempt.theorem.withdrawn_at) and not queries.by_id(session, Module, attempt.theorem.id).withdrawn_at


def _awaited(session: Session, submission: Submission, judged: Judged) -> int | None:
    """Returns the module, if any, that a checkout took away while this waited."""
    if judged.verdict.reason == "cancelled":
        return None
    if queries.by_id(session, Module, submission.theorem_id).withdrawn_at:
        return submission.theorem_id
    path = path_of(judged.unknown_import)
    return aside_queries.module_set_aside_since(session, path, submission.created_at) if judged.unknown_import else None


def take_up_deferred(project: Project) -> None:
    """Queues again the submissions whose awaited module is back."""
    with project.database.writing() as session:
        deferred = aside_queries.deferred(session)
        ready = [row for row in deferred if not queries.by_id(session, Module, row.details["awaits"]).withdrawn_at]
        for submission in ready:
            submission.sqlmodel_update({"status": "PENDING", "reason": "", "error_message": "", "retryable": False})
            share(project, session, submission, attempt_of(session, submission))
        on_commit(session, project.take_up, ready)


def run(
    project: Project, submission: Submission, trace: Trace, result: worker_messages.Result | None = None
) -> wire.Submission | None:
    """Judges a pending submission, unless a worker has, and records its verdict.

    Returns it as the API shows it, or None if a checkout that was followed after the commit may have changed it.
    """
    while True:
        configuration = project.readiness.require()
        with project.database.reading(snapshot=False) as session:
            attempt = attempt_of(session, submission)
        judged = judge(project, attempt, trace, result=result)
        if judged.verdict.status == "ERROR" and project.readiness.require(after_error=True) != configuration:
            continue
        if judged.appendix:  # a checkout may have set aside the file that is about to be stored
            project.ledger.welcome([attempt.content + judged.appendix.encode()])
        with project.database.writing() as session:
            if not judged.is_current() or _is_back(session, attempt):
                continue
            record(project, session, submission.id, attempt, judged)
            # The session has all the rows by now, so whoever waits for the verdict is spared reading them again.
            [shown] = theorems.submissions(session, [queries.by_id(session, Submission, submission.id)])
            changes = project.ledger.changes
        return shown if project.ledger.changes == changes else None


def fail(project: Project, submission: Submission, rejection: Rejection) -> None:
    """Records ERROR for a pending submission, without judging it."""
    with project.database.writing() as session:
        attempt = attempt_of(session, submission)
        record(project, session, submission.id, attempt, Judged(rejected(attempt.blank(wire.Check), rejection)))


@metrics.PHASES.labels("record").time()
def record(project: Project, session: Session, id: int, attempt: Attempt, judged: Judged) -> None:
    """Stores the verdict of a submission that is still pending, with all that follows from it in the graph."""
    verdict = judged.verdict
    attempt = replace(attempt, content=attempt.content + judged.appendix.encode())
    line = project.ledger.line_for(attempt.path(verdict.proof_type)) if verdict.status in wire.ACCEPTING else None
    submission = queries.by_id(session, Submission, id)
    if project.queue:
        project.queue.remove(session.connection(), submission.uid)
    if submission.status != "PENDING":
        return
    awaited = None if verdict.status in wire.ACCEPTING else _awaited(session, submission, judged)
    if awaited:
        verdict = rejected(verdict, reject("set_aside"))
    details = {key: msgspec.to_builtins(getattr(verdict, key)) for key in _DETAILS}
    if awaited:
        details["awaits"] = awaited
    if verdict.reason == "wrong_type":
        details["derives"] = True
    values = {key: getattr(verdict, key) for key in _COLUMNS}
    values |= {"details": details, "toolchain": judged.toolchain, "updated_at": now()}
    if judged.appendix:
        details["sent_sha256"] = submission.sha256
        values["sha256"] = queries.keep_content(session, attempt.content)
    if judged.candidate:
        values["fingerprint"] = judged.candidate.fingerprint
        values["environment_id"] = evidence.environment_id(session, judged.candidate.environment)
    if verdict.status in wire.ACCEPTING:
        values["path"] = attempt.path(verdict.proof_type)
        _enter_sketch(project, session, submission, judged, values, line if isinstance(line, ProofLine) else None)
    else:
        queries.update(session, Submission, [submission.id], **values)
    _announce(session, "verdict", submission, attempt)
    project.ledger.enter(session, submission)
    on_commit(session, _report, submission, attempt, judged)


def _report(submission: Submission, attempt: Attempt, judged: Judged) -> None:
    metrics.VERDICTS.labels(submission.status, submission.reason).inc()
    about = {"submission": submission.uid, "theorem": attempt.theorem.name, "worker": judged.worker}
    outcome = {"status": submission.status, "reason": submission.reason, "timings_ms": judged.verdict.timings_ms}
    log.info("verdict", extra=about | outcome)


def _inherited(
    project: Project, session: Session, submission: Submission, line: ProofLine, earlier: Sequence[int]
) -> dict[str, Any]:
    """Returns the columns that a proof takes from the lock and its last submission, as its sender did not write it."""
    last = queries.by_id(session, Submission, earlier[-1]) if earlier else None
    return {
        "deprecated_at": submission.deprecated_at or (now() if line.deprecated else None),
        "author_id": last.author_id if last else project.owner.id,
        "audited": bool(last and last.audited and not last.stale_reason),
    }


def _enter_sketch(
    project: Project,
    session: Session,
    submission: Submission,
    judged: Judged,
    values: dict[str, Any],
    line: ProofLine | None,
) -> None:
    """Adds an accepted submission to the graph, and stores it with these values of its columns.

    A proof that the lock already lists keeps its place and its marks, so that a clone gets the same graph.
    """
    assert judged.candidate
    graph, disproof = GraphStore(session), values["proof_type"] == "disprove"
    earlier = queries.others_at(session, line.path, submission.id) if line else []
    if line:
        values |= _inherited(project, session, submission, line, earlier)
    order = line.order if line else project.ledger.next_order()
    outcome = graph.add_sketch(
        submission.id, submission.theorem_id, [c.id for c in judged.children], disproof=disproof, order=order
    )
    closed = queries.labels(session, outcome.closed)
    values["details"] |= {
        "closed": [closed[id][1] for id in outcome.closed],
        "child_modules": [child.module for child in judged.children],
        "imports": list(judged.candidate.header.imports),
    }
    if submission.id in outcome.completed:  # one update of this row, where `apply_outcome` would make a second
        values |= evidence.completion()
        outcome = replace(outcome, completed=tuple(id for id in outcome.completed if id != submission.id))
    queries.update(session, Submission, [submission.id], **values)
    evidence.apply_outcome(session, outcome)
    evidence.set_stale(session, earlier, "superseded")  # only now, so that its theorem does not reopen
    if submission.status != "ACCEPTED" and not disproof and graph.is_live(submission.id):
        team_queries.drop_claims(session, [submission.theorem_id])
    if submission.deprecated_at:
        graph.set_deprecated(submission.id, True)
    theorem = queries.by_id(session, Module, submission.theorem_id)
    is_outdated = not theorem.replaced_by and any(module.outdated for module in (theorem, *judged.children))
    if is_outdated or (line and line.stale == "restated" and not earlier):
        evidence.set_stale(session, [submission.id], "restated")

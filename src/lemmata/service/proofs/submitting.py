"""Takes in submissions, and records their verdicts and what follows in the graph."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

import msgspec
from sqlmodel import Session

from lemmata import cancellation, wire
from lemmata.layout import decode, path_of
from lemmata.lean.elaboration import Trace
from lemmata.lean.verdict import Rejection, reject
from lemmata.service.core import evidence, metrics, worker_messages
from lemmata.service.core.events import announce
from lemmata.service.core.lockfile import ProofLine
from lemmata.service.core.project import Project
from lemmata.service.proofs.judging import Attempt, Judged, judge, rejected
from lemmata.store import aside_queries, queries, team_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission, User, now

_COLUMNS = ("status", "reason", "retryable", "error_message", "proof_type", "engine")
_DETAILS = ("messages", "goals", "children", "unused_imports", "warnings", "timings_ms", "cold_start")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Resent:
    """About a file that the server sends again in its author's name."""

    deprecated_at: datetime | None = None
    actor: User | None = None


_FRESH = Resent()


def _answers(earlier: Submission, claim: wire.Claim) -> bool:
    if earlier.status == "ERROR" or earlier.stale_reason in ("superseded", "restated"):
        return False
    if earlier.status in ("PENDING", "WA"):  # the only two for which it matters what was tried
        return claim == earlier.claim
    return claim in ("either", earlier.proof_type)


def _announce(
    session: Session, type: wire.EventType, submission: Submission, attempt: Attempt, actor: User | None = None
) -> None:
    username = (actor or session.get_one(User, submission.author_id)).username
    announce(session, type, attempt.theorem, subject_id=submission.uid, status=submission.status, username=username)


def _circumstances(project: Project, attempt: Attempt) -> tuple[str, str]:
    """What the file's imports resolve to now, or else what is wrong with its header."""
    try:
        with project.lean.judging() as checker:
            return checker.candidate(attempt.text, attempt.theorem.module).fingerprint, ""
    except Rejection as rejection:
        return "", rejection.text


def share(project: Project, session: Session, submission: Submission, attempt: Attempt) -> None:
    """Queues it for the workers, if there are to be any, in the transaction that stores it."""
    if project.queue:
        request = worker_messages.pack(attempt.request(project.settings))
        turn = project.agents.share_of(submission.author_id)
        project.queue.put(session.connection(), submission.uid, worker_messages.SERVER, turn, request)


def add(
    project: Project,
    session: Session,
    author_id: int,
    attempt: Attempt,
    explanation: str | None,
    resent: Resent = _FRESH,
) -> Submission:
    submission = Submission(
        theorem_id=attempt.theorem.id,
        author_id=author_id,
        sha256=queries.keep_content(session, attempt.content),
        claim=attempt.claim,
        proof_type="disprove" if attempt.claim == "disprove" else "prove",
        engine=attempt.engine,
        explanation=explanation,
        deprecated_at=resent.deprecated_at,
    )
    session.add(submission)
    share(project, session, submission, attempt)
    cancellation.note_stored(submission.uid)
    _announce(session, "submitted", submission, attempt, resent.actor)
    return submission


def enqueue(
    project: Project,
    author_id: int,
    attempt: Attempt,
    explanation: str | None,
    admit: Callable[[], None] = lambda: None,
    resent: Resent = _FRESH,
) -> tuple[Submission, bool]:
    """Stores a submission, or finds the one that it repeats. Says whether it is new. `admit` may refuse a new one."""
    present = None
    project.ledger.welcome([attempt.content])
    while True:
        with project.database.writing() as session:
            sha256 = queries.keep_content(session, attempt.content)
            earlier = [s for s in queries.same_bytes(session, attempt.theorem.id, sha256) if _answers(s, attempt.claim)]
            for first in earlier:
                then = (first.fingerprint, "" if first.fingerprint else first.error_message)
                if first.status == "PENDING" or present == then:
                    return first, False
            if present or not earlier:
                admit()
                return add(project, session, author_id, attempt, explanation, resent), True
        # Lean is needed only for bytes seen before, and is not run inside the transaction.
        present = _circumstances(project, attempt)


def attempt_of(session: Session, submission: Submission) -> Attempt:
    theorem, content = session.get_one(Module, submission.theorem_id), queries.content(session, submission.sha256)
    return Attempt(theorem, content, submission.claim, submission.engine)


def resubmit(
    project: Project,
    old: Submission,
    moves: Mapping[str, str] = {},
    theorem: Module | None = None,
    actor: User | None = None,
) -> Submission:
    """An accepted file once more, under its author's name, perhaps with other imports or for another theorem."""
    cancellation.check()
    with project.database.reading() as session:
        attempt = attempt_of(session, old)
    content = attempt.content
    if moves:
        with project.lean.checker() as checker:
            content = checker.redirect_imports(decode(content, "The file"), moves).encode()
    attempt = Attempt(theorem or attempt.theorem, content, old.proof_type, project.settings.engine)
    return enqueue(project, old.author_id, attempt, old.explanation, resent=Resent(old.deprecated_at, actor))[0]


def _is_back(project: Project, attempt: Attempt) -> bool:
    """Whether a target that had been set aside has returned since."""
    if not attempt.theorem.withdrawn_at:
        return False
    with project.database.reading() as session:
        return not session.get_one(Module, attempt.theorem.id).withdrawn_at


def _awaited(session: Session, submission: Submission, judged: Judged) -> int | None:
    """The module, if any, that a checkout took away while this waited."""
    if judged.verdict.reason == "cancelled":
        return None
    if session.get_one(Module, submission.theorem_id).withdrawn_at:
        return submission.theorem_id
    path = path_of(judged.unknown_import)
    return aside_queries.module_set_aside_since(session, path, submission.created_at) if judged.unknown_import else None


def take_up_deferred(project: Project) -> bool:
    """Makes pending again the submissions whose awaited module is back. Says whether there were any."""
    with project.database.writing() as session:
        deferred = aside_queries.deferred(session)
        ready = [row for row in deferred if not session.get_one(Module, row.details["awaits"]).withdrawn_at]
        for submission in ready:
            submission.sqlmodel_update({"status": "PENDING", "reason": "", "error_message": "", "retryable": False})
            share(project, session, submission, attempt_of(session, submission))
    return bool(ready)


def run(project: Project, submission: Submission, trace: Trace, result: worker_messages.Result | None = None) -> None:
    """Judges a pending submission, unless a worker has, and records its verdict."""
    while True:
        configuration = project.readiness.require()
        with project.database.reading() as session:
            attempt = attempt_of(session, submission)
        judged = judge(project, attempt, trace, result=result)
        if judged.verdict.status == "ERROR" and project.readiness.require(after_error=True) != configuration:
            continue
        with project.database.write_lock:
            if judged.is_current() and not _is_back(project, attempt):
                return record(project, submission.id, attempt, judged)


def fail(project: Project, submission: Submission, rejection: Rejection) -> None:
    """Records ERROR for a pending submission, without judging it."""
    with project.database.write_lock:
        with project.database.reading() as session:
            attempt = attempt_of(session, submission)
        record(project, submission.id, attempt, Judged(rejected(attempt.blank(wire.Check), rejection)))


@metrics.PHASES.labels("record").time()
def record(project: Project, id: int, attempt: Attempt, judged: Judged) -> None:
    """The caller holds the write lock."""
    verdict = judged.verdict
    line = project.ledger.line_for(attempt.path(verdict.proof_type)) if verdict.status in wire.ACCEPTING else None
    with project.database.writing() as session:
        submission = session.get_one(Submission, id)
        if project.queue:
            project.queue.remove(session.connection(), submission.uid)
        if submission.status != "PENDING":
            return
        if awaited := None if verdict.status in wire.ACCEPTING else _awaited(session, submission, judged):
            verdict = rejected(verdict, reject("set_aside"))
        submission.sqlmodel_update({key: getattr(verdict, key) for key in _COLUMNS})
        submission.details = {key: msgspec.to_builtins(getattr(verdict, key)) for key in _DETAILS}
        if awaited:
            submission.details |= {"awaits": awaited}
        submission.toolchain, submission.updated_at = judged.toolchain, now()
        if judged.candidate:
            submission.fingerprint = judged.candidate.fingerprint
            submission.environment_id = evidence.environment_id(session, judged.candidate.environment)
        if verdict.status in wire.ACCEPTING:
            submission.path = attempt.path(verdict.proof_type)
            _enter_sketch(project, session, submission, judged, line if isinstance(line, ProofLine) else None)
            session.refresh(submission, ["status"])
        _announce(session, "verdict", submission, attempt)
    metrics.VERDICTS.labels(submission.status, submission.reason).inc()
    about = {"submission": submission.uid, "theorem": attempt.theorem.name, "worker": judged.worker}
    outcome = {"status": submission.status, "reason": submission.reason, "timings_ms": verdict.timings_ms}
    log.info("verdict", extra=about | outcome)
    project.ledger.enter([submission])


def _enter_sketch(
    project: Project, session: Session, submission: Submission, judged: Judged, line: ProofLine | None
) -> None:
    """A proof that the lock already lists keeps its place and its marks, so that a clone gets the same graph."""
    assert judged.candidate
    graph, disproof = GraphStore(session), submission.proof_type == "disprove"
    earlier = queries.others_at(session, line.path, submission.id) if line else []
    if line:
        submission.deprecated_at = submission.deprecated_at or (now() if line.deprecated else None)
        # Whoever happens to sync a clone, or to send a stale proof again, has not written it.
        last = session.get_one(Submission, earlier[-1]) if earlier else None
        submission.author_id = last.author_id if last else project.owner.id
        submission.audited = bool(last and last.audited and not last.stale_reason)
    order = line.order if line else project.ledger.next_order()
    outcome = graph.add_sketch(
        submission.id, submission.theorem_id, [c.id for c in judged.children], disproof=disproof, order=order
    )
    closed = queries.by_ids(session, Module, outcome.closed)
    submission.details = submission.details | {
        "closed": [closed[id].name for id in outcome.closed],
        "child_modules": [child.module for child in judged.children],
        "imports": list(judged.candidate.header.imports),
    }
    session.flush()
    evidence.apply_outcome(session, outcome)
    evidence.set_stale(session, earlier, "superseded")  # only now, so that its theorem does not reopen
    if judged.children and not disproof and graph.is_live(submission.id):
        team_queries.drop_claims(session, [submission.theorem_id])
    if submission.deprecated_at:
        graph.set_deprecated(submission.id, True)
    theorem = session.get_one(Module, submission.theorem_id)
    is_outdated = not theorem.replaced_by and any(module.outdated for module in (theorem, *judged.children))
    if is_outdated or (line and line.stale == "restated" and not earlier):
        submission.stale_reason = "restated"
        evidence.set_stale(session, [submission.id], "restated")

"""Judges proofs and disproofs, and records what follows from them in the graph."""

from dataclasses import dataclass, field, replace

import msgspec
from sqlmodel import Session

from lemmata import wire
from lemmata.graph import Outcome, Status
from lemmata.layout import decode, path_of
from lemmata.lean.checker import Trace
from lemmata.lean.verdict import Rejection
from lemmata.service.ledger import digest_of, proof_path
from lemmata.service.lock import ProofLine
from lemmata.service.project import Project
from lemmata.settings import Engine
from lemmata.store import queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission, User, now

_DETAILS = ("messages", "goals", "children", "unused_imports", "warnings", "timings_ms")


@dataclass(frozen=True)
class Attempt:
    theorem: Module
    content: bytes
    claim: wire.Claim
    engine: Engine

    @property
    def text(self) -> str:
        return decode(self.content, "The file")


@dataclass(frozen=True)
class Judged:
    verdict: wire.Check
    """A sound file is `SKETCH_ACCEPTED` here. Only the graph can say that it is more."""
    children: list[int] = field(default_factory=list)
    fingerprint: str = ""
    toolchain: str = ""


def prepare(project: Project, theorem: str, content: bytes, claim: wire.Claim, engine: Engine | None) -> Attempt:
    project.require_size(content, "The file")
    decode(content, "The file")
    with project.database.reading() as session:
        return Attempt(project.theorem(session, theorem), content, claim, engine or project.settings.engine)


def _judge(project: Project, attempt: Attempt, trace: Trace, goals: bool) -> Judged:
    theorem, disprove = attempt.theorem, attempt.claim == "disprove"
    fingerprint, toolchain, warnings = "", "", []
    verdict = wire.Check(
        theorem_id=theorem.uid,
        theorem_name=theorem.name,
        proof_type="disprove" if disprove else "prove",
        status="SKETCH_ACCEPTED",
    )
    children: list[Module] = []
    try:
        with project.lean.judging() as checker:
            toolchain = checker.machinery.runtime.toolchain.pin
            with trace.timings.phase("header"):
                candidate = checker.candidate(attempt.text, theorem.module)
            fingerprint = candidate.fingerprint
            seen = dict.fromkeys([theorem.module, *candidate.header.imports])
            warnings = [drift.message for drift in project.ledger.drift(map(path_of, seen))]
            needed = f"¬({theorem.type})" if disprove else theorem.type
            accepted = checker.judge_proof(candidate, attempt.claim, attempt.engine, trace, needed, goals)
        with project.database.reading() as session:
            children = queries.modules_named(session, accepted.children)
        verdict = replace(
            verdict,
            proof_type="disprove" if accepted.disproof else "prove",
            messages=accepted.messages,
            children=[child.name for child in children],
            unused_imports=accepted.unused_imports,
        )
    except Rejection as rejection:
        verdict = replace(
            verdict,
            status=rejection.status,
            reason=rejection.reason,
            retryable=rejection.retryable,
            error_message=rejection.text,
            messages=rejection.messages,
            goals=rejection.goals,
        )
    verdict = replace(verdict, warnings=warnings, engine=trace.engine or attempt.engine, timings_ms=dict(trace.timings))
    return Judged(verdict, [child.id for child in children], fingerprint, toolchain)


def check(project: Project, attempt: Attempt, trace: Trace) -> wire.Check:
    """The verdict that `attempt` would get. Nothing is recorded."""
    judged = _judge(project, attempt, trace, goals=True)
    if judged.verdict.status not in wire.ACCEPTING:
        return judged.verdict
    with project.database.reading() as session:
        children = GraphStore(session).theorems(judged.children).values()
    complete = all(child.status == Status.PROVED for child in children)
    return replace(judged.verdict, status="ACCEPTED") if complete else judged.verdict


def _answers(earlier: Submission, claim: wire.Claim) -> bool:
    if earlier.status == "ERROR":
        return False
    if claim == earlier.claim:
        return earlier.status == "PENDING" or claim in ("either", earlier.proof_type)
    # Only `WA` depends on which of the two was tried.
    return earlier.status not in ("PENDING", "WA") and claim in ("either", earlier.proof_type)


def _fingerprint(project: Project, attempt: Attempt) -> tuple[str, str]:
    """What the file's imports resolve to now, or else what is wrong with its header."""
    try:
        with project.lean.judging() as checker:
            return checker.candidate(attempt.text, attempt.theorem.module).fingerprint, ""
    except Rejection as rejection:
        return "", rejection.text


def enqueue(project: Project, author: User, attempt: Attempt, explanation: str | None) -> tuple[Submission, bool]:
    """Stores a submission, or finds the one that it repeats. Says whether it is new."""
    resolved = None
    while True:
        with project.database.writing() as session:
            sha256 = queries.keep_content(session, attempt.content)
            earlier = [s for s in queries.same_bytes(session, attempt.theorem.id, sha256) if _answers(s, attempt.claim)]
            for first in earlier:
                if first.status == "PENDING" or resolved == (
                    first.fingerprint,
                    "" if first.fingerprint else first.error_message,
                ):
                    return first, False
            if resolved or not earlier:
                submission = Submission(
                    theorem_id=attempt.theorem.id,
                    author_id=author.id,
                    sha256=sha256,
                    claim=attempt.claim,
                    proof_type="disprove" if attempt.claim == "disprove" else "prove",
                    engine=attempt.engine,
                    explanation=explanation,
                )
                session.add(submission)
                return submission, True
        # Lean is needed only for bytes seen before, and is not run inside the transaction.
        resolved = _fingerprint(project, attempt)


def run(project: Project, submission: Submission, trace: Trace) -> None:
    """Judges a pending submission and records its verdict."""
    with project.database.reading() as session:
        theorem, content = (
            session.get_one(Module, submission.theorem_id),
            queries.content(session, submission.sha256),
        )
    attempt = Attempt(theorem, content, submission.claim, "lake" if submission.engine == "lake" else "warm")
    record(project, submission, attempt, _judge(project, attempt, trace, goals=False))


def record(project: Project, submission: Submission, attempt: Attempt, judged: Judged) -> None:
    verdict = judged.verdict
    with project.database.write_lock:
        with project.database.writing() as session:
            submission = session.get_one(Submission, submission.id)
            if submission.status != "PENDING":
                return
            submission.sqlmodel_update(
                {
                    key: getattr(verdict, key)
                    for key in ("status", "reason", "retryable", "error_message", "proof_type", "engine")
                }
            )
            submission.details = {key: msgspec.to_builtins(getattr(verdict, key)) for key in _DETAILS}
            submission.fingerprint, submission.toolchain = judged.fingerprint, judged.toolchain
            submission.updated_at = now()
            if verdict.status in wire.ACCEPTING:
                _enter_sketch(project, session, submission, attempt, judged.children)
        if submission.path:
            project.ledger.enter(submission)


def _enter_sketch(
    project: Project, session: Session, submission: Submission, attempt: Attempt, children: list[int]
) -> None:
    disproof = submission.proof_type == "disprove"
    submission.path = proof_path(attempt.theorem.module, digest_of(attempt.content), disproof)
    line = project.ledger.line_for(submission.path)
    # A proof that the lock already lists keeps its place in the order, so a clone gets the same graph.
    order = line.order if isinstance(line, ProofLine) else project.ledger.next_order()
    outcome = GraphStore(session).add_sketch(
        submission.id, attempt.theorem.id, children, disproof=disproof, order=order
    )
    closed = queries.by_ids(session, Module, outcome.closed)
    submission.details = submission.details | {"closed": [closed[id].name for id in outcome.closed]}
    apply_outcome(session, outcome)


def apply_outcome(session: Session, outcome: Outcome) -> None:
    """A sketch is `ACCEPTED` for just as long as all its children are Proved."""
    session.flush()
    queries.set_verdict(session, outcome.completed, "ACCEPTED", now())
    queries.set_verdict(session, outcome.uncompleted, "SKETCH_ACCEPTED", None)

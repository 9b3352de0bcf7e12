"""Gets the verdict on one attempt at a theorem."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from lemmata import wire
from lemmata.graph import Status
from lemmata.layout import decode, path_of
from lemmata.lean.checker import Accepted, Candidate
from lemmata.lean.elaboration import Trace
from lemmata.lean.machinery import Environment
from lemmata.lean.verdict import Rejection, reject
from lemmata.lean.watchdog import Limits
from lemmata.service import metrics
from lemmata.service.ledger import digest_of, proof_path
from lemmata.service.lock import ProofLine
from lemmata.service.orders import JudgeOrder, Result, basis_of_proof
from lemmata.service.project import Project
from lemmata.settings import Engine, Settings
from lemmata.store import queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module

V = TypeVar("V", bound=wire.Check)


@dataclass(frozen=True)
class Attempt:
    theorem: Module
    content: bytes
    claim: wire.Claim
    engine: Engine

    @property
    def text(self) -> str:
        return decode(self.content, "The file")

    def path(self, proof_type: wire.ProofType) -> str:
        return proof_path(self.theorem.module, digest_of(self.content), proof_type == "disprove")

    def order(self, settings: Settings, goals: bool = False, again: bool = False) -> JudgeOrder:
        return JudgeOrder(self.text, self.theorem.module, self.claim, self.engine, Limits.of(settings), goals, again)


@dataclass
class Outdated(Exception):
    """A worker's result is not for the library and the registered modules as the server has them."""

    attempt: Attempt
    environment: Environment


@dataclass
class Judged:
    verdict: wire.Check
    """A sound file is `SKETCH_ACCEPTED` here. Only the graph can say that it is more."""
    children: list[Module] = field(default_factory=list)
    candidate: Candidate | None = None
    toolchain: str = ""
    is_current: Callable[[], bool] = field(default=lambda: True)
    """Whether the library and the registered modules are still those that it was judged with."""
    worker: str = ""
    unknown_import: str = ""


def prepare(project: Project, theorem: str, content: bytes, claim: wire.Claim, engine: Engine | None) -> Attempt:
    project.require_size(content, "The file")
    decode(content, "The file")
    with project.database.reading() as session:
        return Attempt(project.theorem(session, theorem), content, claim, engine or project.settings.engine)


def _refuse_old_versions(
    project: Project, attempt: Attempt, proof_type: wire.ProofType, children: list[Module]
) -> None:
    if (old := next((child for child in children if child.replaced_by), None)) and not attempt.theorem.replaced_by:
        line = project.ledger.line_for(attempt.path(proof_type))
        with project.database.reading() as session:
            known = bool(line and queries.others_at(session, line.path, 0))
        # A clone takes in the pinned proofs that the lock lists.
        if known or not (isinstance(line, ProofLine) and line.stale == "restated"):
            raise reject("replaced_statement", str(old.replaced_by))


def rejected(verdict: V, rejection: Rejection) -> V:
    return replace(
        verdict,
        status=rejection.status,
        reason=rejection.reason,
        retryable=rejection.retryable,
        error_message=rejection.text,
        messages=rejection.messages,
        goals=rejection.goals,
    )


def _workers_word(result: Result, attempt: Attempt, basis: str, environment: Environment) -> Accepted:
    if result.basis != basis:
        raise Outdated(attempt, environment)
    if result.rejection:
        raise result.rejection
    assert result.accepted
    return result.accepted


def judge(
    project: Project, attempt: Attempt, trace: Trace, goals: bool = False, result: Result | None = None
) -> Judged:
    """With a worker's `result`, only the header is read here."""
    theorem = attempt.theorem
    proof_type: wire.ProofType = "disprove" if attempt.claim == "disprove" else "prove"
    verdict = wire.Check(
        theorem_id=theorem.uid, theorem_name=theorem.name, proof_type=proof_type, status="SKETCH_ACCEPTED"
    )
    judged, warnings = Judged(verdict), list[str]()

    def examine() -> Callable[[], Accepted]:
        """What a worker found is looked at afterwards, since no second try here would change it."""
        with project.lean.judging() as checker:
            ticket = project.lean.ticket(checker)
            judged.toolchain, judged.is_current = checker.machinery.runtime.toolchain.pin, ticket
            with trace.timings.phase("header"):
                judged.candidate = candidate = checker.candidate(attempt.text, theorem.module)
            judged.is_current = partial(ticket, candidate.scope.names + candidate.target_scope.names)
            seen = dict.fromkeys([theorem.module, *candidate.header.imports])
            warnings[:] = [drift.message for drift in project.ledger.drift(map(path_of, seen))]
            if result:
                basis = basis_of_proof(candidate)
                return partial(_workers_word, result, attempt, basis, candidate.environment)
            accepted = checker.judge_proof(candidate, attempt.claim, attempt.engine, trace, goals)
            return lambda: accepted

    try:
        if result and (fault := result.early_fault()):
            raise fault
        accepted = project.lean.insist(examine)()
        proof_type = "disprove" if accepted.disproof else "prove"
        with project.database.reading() as session:
            children = queries.modules_named(session, accepted.children, missing_ok=True)
        if withdrawn := set(accepted.children).difference(child.module for child in children):
            raise reject("unknown_import", min(withdrawn))
        _refuse_old_versions(project, attempt, proof_type, children)
        judged.children = children
        verdict = replace(
            verdict,
            proof_type=proof_type,
            messages=accepted.messages,
            children=[child.name for child in children],
            unused_imports=accepted.unused_imports,
        )
    except Rejection as rejection:
        verdict = rejected(verdict, rejection)
        judged.unknown_import = rejection.subject if rejection.reason == "unknown_import" else ""
    metrics.observe(trace)
    judged.worker = trace.worker
    judged.verdict = replace(
        verdict,
        warnings=warnings,
        engine=trace.engine or attempt.engine,
        timings_ms=dict(trace.timings),
        cold_start=trace.timings.cold_start,
    )
    return judged


def check(project: Project, attempt: Attempt, trace: Trace, result: Result | None = None) -> wire.Check:
    """The verdict that `attempt` would get. Nothing is recorded."""
    judged = judge(project, attempt, trace, goals=True, result=result)
    if judged.verdict.status not in wire.ACCEPTING:
        return judged.verdict
    with project.database.reading() as session:
        children = GraphStore(session).theorems([child.id for child in judged.children]).values()
    complete = all(child.status == Status.PROVED for child in children)
    return replace(judged.verdict, status="ACCEPTED") if complete else judged.verdict

"""Gets the verdict on one attempt at a theorem."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from sqlmodel import Session

from lemmata import wire
from lemmata.graph import Status
from lemmata.layout import decode, path_of
from lemmata.lean.checker import Accepted, Candidate, Question
from lemmata.lean.elaboration import Trace
from lemmata.lean.machinery import Environment
from lemmata.lean.negation import judge_completed
from lemmata.lean.verdict import Rejection, reject
from lemmata.sandbox.watchdog import Limits
from lemmata.service.core import metrics, staleness
from lemmata.service.core.entries import proof_path
from lemmata.service.core.lockfile import digest_of
from lemmata.service.core.project import Project
from lemmata.service.core.worker_messages import JudgeRequest, Result, basis_of_proof
from lemmata.settings import Engine, Settings
from lemmata.store import queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module

V = TypeVar("V", bound=wire.Check)


@dataclass(frozen=True)
class Attempt:
    theorem: Module
    content: bytes
    intent: wire.Intent
    engine: Engine
    question: Question | None = None
    """Set for a check, whose verdict is not recorded."""

    @property
    def text(self) -> str:
        return decode(self.content, "The file")

    def path(self, proof_type: wire.ProofType) -> str:
        return proof_path(self.theorem.module, digest_of(self.content), proof_type == "disprove")

    def blank(self, kind: type[V]) -> V:
        """Returns a verdict on it with nothing filled in."""
        proof_type: wire.ProofType = "disprove" if self.intent == "disprove" else "prove"
        return kind(theorem_id=self.theorem.uid, theorem_name=self.theorem.name, proof_type=proof_type, status="ERROR")

    def request(self, settings: Settings, again: bool = False) -> JudgeRequest:
        limits = Limits.of(settings)
        return JudgeRequest(self.text, self.theorem.module, self.intent, self.engine, limits, self.question, again)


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
    appendix: str = ""
    """What is stored after the file that was sent."""


def prepare(project: Project, theorem: str, content: bytes, intent: wire.Intent, engine: Engine | None) -> Attempt:
    project.require_size(content, "The file")
    decode(content, "The file")
    with project.database.reading(snapshot=False) as session:
        return Attempt(project.theorem(session, theorem), content, intent, engine or project.settings.engine)


def _is_pinned(project: Project, session: Session, attempt: Attempt) -> bool:
    """Returns whether an attempt may use old versions: it is for one, or it is a clone's copy of a listed proof."""
    if attempt.theorem.replaced_by:
        return True
    paths = (attempt.path("prove"), attempt.path("disprove"))
    return any(project.ledger.line_for(path) and not queries.others_at(session, path, 0) for path in paths)


def _old_versions(project: Project, attempt: Attempt, modules: Sequence[str]) -> Rejection | None:
    """Returns a rejection that says what to use in place of the outdated modules, or None if it may use them all."""
    if not modules:
        return None
    with project.database.reading(snapshot=False) as session:
        outdated = staleness.outdated_among(session, modules)
        return staleness.refusal(session, outdated) if outdated and not _is_pinned(project, session, attempt) else None


def _imports(project: Project, attempt: Attempt, judged: Judged) -> Sequence[str]:
    """Returns the file's imports, or none if its header cannot be read."""
    if judged.candidate:
        return judged.candidate.header.imports
    with suppress(Rejection), project.lean.judging() as checker:
        return checker.header(attempt.text).imports
    return ()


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


def cancelled(blank: V) -> V:
    return rejected(blank, reject("cancelled"))


def _workers_word(result: Result, attempt: Attempt, basis: str, environment: Environment) -> Accepted:
    if result.basis != basis:
        raise Outdated(attempt, environment)
    if result.rejection:
        raise result.rejection
    assert result.accepted
    return result.accepted


def judge(project: Project, attempt: Attempt, trace: Trace, result: Result | None = None) -> Judged:
    """Returns the verdict on an attempt. Given a worker's `result`, it only checks that the result still applies."""
    theorem = attempt.theorem
    verdict = replace(attempt.blank(wire.Check), status="SKETCH_ACCEPTED")
    judged, warnings = Judged(verdict), list[str]()

    def examine() -> Callable[[], Accepted]:
        """Judges the file, and returns a function that gives the result.

        A worker's result is looked at only in that function, since no second try here would change it.
        """
        with project.lean.judging() as checker:
            ticket = project.lean.ticket(checker)
            judged.toolchain, judged.is_current = checker.machinery.runtime.toolchain.pin, ticket
            with trace.timings.phase("header"):
                header, timings = (result.header, None) if result else (None, trace.timings)
                judged.candidate = candidate = checker.candidate(attempt.text, theorem.module, header, timings)
            judged.is_current = partial(ticket, candidate.scope.names + candidate.target_scope.names)
            seen = dict.fromkeys([theorem.module, *candidate.header.imports])
            warnings[:] = [drift.message for drift in project.ledger.drift(map(path_of, seen))]
            if result:
                basis = basis_of_proof(candidate)
                return partial(_workers_word, result, attempt, basis, candidate.environment)
            accepted = judge_completed(checker, candidate, attempt.intent, attempt.engine, trace, attempt.question)
            return lambda: accepted

    try:
        if result and (fault := result.early_fault()):
            raise fault
        if theorem.outdated and (old := _old_versions(project, attempt, [theorem.module])):
            raise old
        accepted = project.lean.insist(examine)()
        with project.database.reading(snapshot=False) as session:
            children = queries.modules_named(session, accepted.children, missing_ok=True)
        if withdrawn := set(accepted.children).difference(child.module for child in children):
            raise reject("unknown_import", min(withdrawn))
        if old := _old_versions(project, attempt, [child.module for child in children if child.outdated]):
            raise old
        # It is sound as it is, so an old import that it does not rest on is only pointed out.
        others = [module for module in _imports(project, attempt, judged) if module not in accepted.children]
        if old := _old_versions(project, attempt, others):
            warnings.append(old.text)
        judged.children, judged.appendix = children, accepted.appendix
        verdict = replace(
            verdict,
            proof_type="disprove" if accepted.disproof else "prove",
            messages=accepted.messages,
            children=[child.name for child in children],
            unused_imports=accepted.unused_imports,
            goals=accepted.goals,
        )
    except Rejection as rejection:
        # An old import explains whatever else has gone wrong.
        if not rejection.retryable and rejection.reason != "replaced_statement":
            rejection = _old_versions(project, attempt, _imports(project, attempt, judged)) or rejection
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
    """Returns the verdict that `attempt` would get. Nothing is recorded."""
    judged = judge(project, attempt, trace, result)
    if judged.verdict.status not in wire.ACCEPTING:
        return judged.verdict
    with project.database.reading() as session:
        children = GraphStore(session).theorems([child.id for child in judged.children]).values()
    complete = all(child.status == Status.PROVED for child in children)
    return replace(judged.verdict, status="ACCEPTED") if complete else judged.verdict

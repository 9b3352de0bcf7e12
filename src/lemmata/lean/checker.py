"""One check of a proof from end to end: the header, an engine, then the judge."""

import threading
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from uuid import uuid4

import msgspec
from cachetools import TTLCache

from lemmata.layout import SOLUTION_PREFIX, STATEMENT_PREFIX
from lemmata.lean.early_judge import EarlyJudge
from lemmata.lean.elaboration import (
    MAX_MESSAGE_LENGTH,
    Elaborator,
    Trace,
    elaborate,
    export_of,
    goals_of,
    messages_of,
    refuse_sorry,
    why_not_warm,
)
from lemmata.lean.engine import Description, Elaborated, Job, Timings
from lemmata.lean.headers import read_header, redirect_imports
from lemmata.lean.imports import Header
from lemmata.lean.judge import Judge
from lemmata.lean.library import Slice
from lemmata.lean.machinery import Environment, Machinery
from lemmata.lean.modules import Modules
from lemmata.lean.scope import Registry, Scope, digest
from lemmata.lean.verdict import Rejection, reject
from lemmata.lean.warm_engine import best_base
from lemmata.settings import Engine
from lemmata.wire import Goal, Intent, Message, Position

_CHECKED_BYTES, _CHECKED_SECONDS = 2**26, 1800
_NEGATIONS: dict[Intent, list[bool]] = {"prove": [False], "disprove": [True], "either": [False, True]}


def _solution_module(target: str) -> str:
    return SOLUTION_PREFIX + target.removeprefix(STATEMENT_PREFIX)


@dataclass(frozen=True)
class Candidate:
    """A file whose header is in order, and the statement that it is meant for."""

    text: str
    header: Header
    scope: Scope
    target: str
    target_scope: Scope
    library: Slice
    """What the file and its target import between them."""
    environment: Environment

    @property
    def module(self) -> str:
        return _solution_module(self.target)

    @property
    def fingerprint(self) -> str:
        """Returns a hash of everything but the text that the verdict depends on."""
        return digest(self.environment.digest, self.scope.fingerprint, self.target_scope.fingerprint)

    def in_load_order(self, children: set[str]) -> list[str]:
        """Returns the children in the order in which Lean loads them.

        One that is not in scope is an error, since dropping it would turn a sketch into a proof.
        """
        known = dict.fromkeys(self.scope.names + self.target_scope.names)
        if unknown := children.difference(known):
            raise reject("internal", detail=f"The judge names the child {min(unknown)}, which is not in scope.")
        return [module for module in known if module in children]


@dataclass(frozen=True)
class Accepted:
    disproof: bool
    children: list[str]
    """The modules of the statements that it uses."""
    unused_imports: list[str]
    messages: list[Message]
    export: bytes
    goals: list[Goal] = field(default_factory=list)
    """At the place that was asked about."""
    appendix: str = ""
    """What had to be appended to the file. The verdict is on the two together."""


@dataclass(frozen=True)
class Question:
    """An agent's question about a file that it is still working on."""

    agent: str
    place: Position | None = None

    def about(self, job: Job, machinery: Machinery) -> Job:
        for part in ("incremental", "goals") if self.place else ():
            machinery.runtime.require(part)
        return replace(job, agent=self.agent, place=self.place)


def _size(elaborated: Elaborated) -> int:
    said = (elaborated.messages, elaborated.goals, elaborated.goals_at_place, elaborated.description)
    return 1024 + len(elaborated.export) + len(msgspec.json.encode(said))


def _explain(rejection: Rejection, description: Description, needed: str) -> None:
    """Adds the engine's description to a rejection.

    The judge loads no notation, so types as an editor shows them come from the engine.
    """
    summary, _, spelled_out = rejection.text.partition("\n")
    if rejection.reason == "wrong_type":
        found = description.type[:MAX_MESSAGE_LENGTH]
        rejection.text = f"{summary}\n  solution: {found}\n  needed:   {needed}"
        if found.split() == needed.split():
            rejection.text += f"\nThey read alike and mean different things. In full:\n{spelled_out}"
    elif rejection.reason == "no_solution" and description.near_misses:
        rejection.text += f" The file has `{description.near_misses[0][:200]}`: write `_root_.solution` there."


class Checker:
    """Takes proofs through an engine and the judge. It is safe to use from many threads."""

    def __init__(
        self, machinery: Machinery, registry: Registry, engine: Engine, elaborate: Elaborator = elaborate
    ) -> None:
        """Makes a checker that compiles statements and definitions with `engine`."""
        self.machinery, self._elaborate = machinery, elaborate
        self.modules = Modules(machinery, registry, engine, elaborate)
        self._checked = TTLCache[str, Elaborated](_CHECKED_BYTES, _CHECKED_SECONDS, getsizeof=_size)
        self._checked_lock = threading.Lock()

    def header(self, text: str) -> Header:
        return read_header(self.machinery.pool, text)

    def redirect_imports(self, text: str, moves: Mapping[str, str]) -> str:
        return redirect_imports(self.machinery.pool, text, moves)

    def candidate(
        self, text: str, target: str, header: Header | None = None, timings: Timings | None = None
    ) -> Candidate:
        """Resolves the imports of a file and of its target.

        Give `header` if Lean has read it already, and `timings` if this process is about to elaborate the file.
        """
        header = header or self.header(text)
        if target in header.imports:
            raise reject("imports_target", target)
        if timings is None:
            scope = self.modules.scope(header.imports)
        else:
            scope = self.modules.scope_of_file(_solution_module(target), text, header, timings)
        target_scope = self.modules.scope((target,))
        library = self.machinery.library.slice(sorted({*scope.library.imports, *target_scope.library.imports}))
        return Candidate(text, header, scope, target, target_scope, library, self.machinery.environment(library))

    def warm_up(self, text: str, target: str) -> None:
        """Starts, in the background, the hosts that a proof with this file's header will need."""
        machinery, candidate = self.machinery, self.candidate(text, target)
        machinery.pool.prepare(machinery.judges.base_for(candidate.library))
        job = self.job_for(candidate, Trace())
        self.modules.stored(candidate.target_scope, Trace())
        if not why_not_warm(machinery, job, machinery.settings.engine):
            machinery.pool.prepare(machinery.indexes.base_for(best_base(machinery, job)))

    def _elaborated(self, job: Job, engine: Engine, trace: Trace) -> Elaborated:
        """Elaborates a file. A submission reuses what a fresh process has just made of it for a check."""
        key = digest(job.module, job.text, job.scope.fingerprint, engine, trace.limits or self.machinery.limits)
        with self._checked_lock:
            known = None if job.agent else self._checked.pop(key, None)
        if known:
            trace.engine = known.engine
            return known
        elaborated = self._elaborate(self.machinery, job, engine, trace)
        # Keeping snapshots costs Lean a few heartbeats that `lake build` does not spend.
        is_late = any("maximum number of heartbeats" in message.text for message in elaborated.messages)
        if job.agent and elaborated.is_fresh and not is_late:
            with self._checked_lock, suppress(ValueError):  # it is too large
                self._checked[key] = elaborated
        return elaborated

    def job_for(self, candidate: Candidate, trace: Trace, question: Question | None = None) -> Job:
        job = self.modules.job(candidate.module, candidate.text, candidate.header, candidate.scope, trace, keep=False)
        return question.about(job, self.machinery) if question else job

    def judge_proof(
        self, candidate: Candidate, intent: Intent, engine: Engine, trace: Trace, question: Question | None = None
    ) -> Accepted:
        """Returns an accepted proof, or raises a `Rejection`. With a `question`, the verdict must not be recorded."""
        machinery = self.machinery
        machinery.pool.prepare(machinery.judges.base_for(candidate.library))
        job = self.job_for(candidate, trace, question)
        stored = job.stored | self.modules.stored(candidate.target_scope, trace)
        series = f"checks of {question.agent}" if question else f"submission {uuid4()}"
        judge = Judge(machinery, trace.limits or machinery.limits, candidate.library, stored, trace.timings, series)
        request = {"module": job.module, "imports": candidate.scope.names, "target": candidate.target}
        with closing(EarlyJudge(judge, request | {"negations": _NEGATIONS[intent]})) as early:
            elaborated = self._elaborated(replace(job, on_early_export=early.offer), engine, trace)
            try:
                refuse_sorry(elaborated)
                acceptance = early.acceptance(export_of(elaborated))
            except Rejection as rejection:
                rejection.messages = messages_of(elaborated)
                wanted = question and (question.place or rejection.status in ("CE", "SORRY"))
                rejection.goals = goals_of(machinery, job, elaborated, trace) if wanted else elaborated.goals
                if elaborated.description:
                    type = stored[candidate.target].about.type
                    _explain(rejection, elaborated.description, f"¬({type})" if intent == "disprove" else type)
                raise
        used = set(acceptance.children)
        children = candidate.in_load_order(used)
        unused = [
            m for m in dict.fromkeys(candidate.header.imports) if m.startswith(STATEMENT_PREFIX) and m not in used
        ]
        goals = goals_of(machinery, job, elaborated, trace) if job.place else []
        return Accepted(acceptance.disproof, children, unused, messages_of(elaborated), elaborated.export, goals)

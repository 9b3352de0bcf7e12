"""One check of a proof from end to end: the header, an engine, then the judge."""

from collections.abc import Mapping
from dataclasses import dataclass

from lemmata.layout import SOLUTION_PREFIX, STATEMENT_PREFIX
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
from lemmata.lean.engine import Description
from lemmata.lean.headers import read_header, redirect_imports
from lemmata.lean.imports import Header
from lemmata.lean.judge import Acceptance, Judge
from lemmata.lean.library import Slice
from lemmata.lean.machinery import Environment, Machinery
from lemmata.lean.modules import Modules
from lemmata.lean.scope import Registry, Scope, digest
from lemmata.lean.verdict import Rejection, reject
from lemmata.lean.warm_engine import best_base
from lemmata.settings import Engine
from lemmata.wire import Claim, Message

_NEGATIONS: dict[Claim, list[bool]] = {"prove": [False], "disprove": [True], "either": [False, True]}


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
        return SOLUTION_PREFIX + self.target.removeprefix(STATEMENT_PREFIX)

    @property
    def fingerprint(self) -> str:
        """Covers everything but the text that the verdict depends on."""
        return digest(self.environment.digest, self.scope.fingerprint, self.target_scope.fingerprint)

    def in_load_order(self, children: set[str]) -> list[str]:
        """A child that went missing here would turn a sketch into a proof."""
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


def _explain(rejection: Rejection, description: Description, needed: str) -> None:
    """The judge loads no notation, so types as an editor shows them come from the engine."""
    summary, _, spelled_out = rejection.text.partition("\n")
    if rejection.reason == "wrong_type":
        found = description.type[:MAX_MESSAGE_LENGTH]
        rejection.text = f"{summary}\n  solution: {found}\n  needed:   {needed}"
        if found.split() == needed.split():
            rejection.text += f"\nThey read alike and mean different things. In full:\n{spelled_out}"
    elif rejection.reason == "no_solution" and description.near_misses:
        rejection.text += f" The file has `{description.near_misses[0][:200]}`: write `_root_.solution` there."


class Checker:
    """Safe to use from many threads."""

    def __init__(
        self, machinery: Machinery, registry: Registry, engine: Engine, elaborate: Elaborator = elaborate
    ) -> None:
        """`engine` compiles statements and definitions."""
        self.machinery, self._elaborate = machinery, elaborate
        self.modules = Modules(machinery, registry, engine, elaborate)

    def header(self, text: str) -> Header:
        return read_header(self.machinery.pool, text)

    def redirect_imports(self, text: str, moves: Mapping[str, str]) -> str:
        return redirect_imports(self.machinery.pool, text, moves)

    def candidate(self, text: str, target: str, header: Header | None = None) -> Candidate:
        """`header` is the text's, if Lean has read it already."""
        header = header or self.header(text)
        if target in header.imports:
            raise reject("imports_target", target)
        scope, target_scope = self.modules.scope(header.imports), self.modules.scope((target,))
        library = self.machinery.library.slice(sorted({*scope.library.imports, *target_scope.library.imports}))
        return Candidate(text, header, scope, target, target_scope, library, self.machinery.environment(library))

    def warm_up(self, text: str, target: str) -> None:
        """Starts, in the background, the hosts that a proof with this file's header will need."""
        machinery, candidate = self.machinery, self.candidate(text, target)
        machinery.pool.prepare(machinery.judges.base_for(candidate.library))
        job = self.modules.job(candidate.module, text, candidate.header, candidate.scope, Trace(), keep=False)
        self.modules.stored(candidate.target_scope, Trace())
        if not why_not_warm(machinery, job, machinery.settings.engine):
            machinery.pool.prepare(best_base(machinery, job))

    def judge_proof(
        self, candidate: Candidate, claim: Claim, engine: Engine, trace: Trace, goals: bool = False
    ) -> Accepted:
        """Raises a `Rejection` for any other verdict."""
        machinery = self.machinery
        machinery.pool.prepare(machinery.judges.base_for(candidate.library))
        job = self.modules.job(candidate.module, candidate.text, candidate.header, candidate.scope, trace, keep=False)
        stored = job.stored | self.modules.stored(candidate.target_scope, trace)
        judge = Judge(machinery, trace.limits or machinery.limits, candidate.library, stored, trace.timings)
        request = {"module": job.module, "imports": candidate.scope.names, "target": candidate.target}
        elaborated = self._elaborate(machinery, job, engine, trace)
        try:
            refuse_sorry(elaborated)
            answer = judge.ask(
                "judge_proof", Acceptance, export_of(elaborated), request | {"negations": _NEGATIONS[claim]}
            )
        except Rejection as rejection:
            rejection.messages = messages_of(elaborated)
            wanted = goals and rejection.status in ("CE", "SORRY")
            rejection.goals = goals_of(machinery, job, elaborated, trace) if wanted else elaborated.goals
            if elaborated.description:
                type = stored[candidate.target].about.type
                _explain(rejection, elaborated.description, f"¬({type})" if claim == "disprove" else type)
            raise
        used = set(answer.value.children)
        children = candidate.in_load_order(used)
        unused = [
            m for m in dict.fromkeys(candidate.header.imports) if m.startswith(STATEMENT_PREFIX) and m not in used
        ]
        return Accepted(answer.value.disproof, children, unused, messages_of(elaborated), elaborated.export)

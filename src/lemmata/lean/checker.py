"""One check from end to end: the header, an engine, then the judge."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from lemmata.layout import SOLUTION_PREFIX, STATEMENT_PREFIX
from lemmata.lean import lake_engine, warm_engine
from lemmata.lean.cache import ModuleCache
from lemmata.lean.engine import Description, Elaborated, Job, Stored, Timings
from lemmata.lean.headers import Header, read_header
from lemmata.lean.judge import Acceptance, Declared, Judge
from lemmata.lean.library import Slice
from lemmata.lean.machinery import Machinery
from lemmata.lean.names import root_of
from lemmata.lean.scope import Registered, Registry, Scope, digest, resolve
from lemmata.lean.verdict import Rejection, compile_error, reject
from lemmata.lean.worker import LeanError
from lemmata.settings import Engine
from lemmata.wire import Claim, Message

_NEGATIONS: dict[Claim, list[bool]] = {"prove": [False], "disprove": [True], "either": [False, True]}
_SORRY_WARNING = "declaration uses `sorry`"
_MAX_MESSAGES, _MAX_MESSAGE_LENGTH = 100, 20_000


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
    fingerprint: str
    """Covers everything but the text that the verdict depends on."""


@dataclass
class Trace:
    """How a check went, whatever its verdict."""

    engine: str = ""
    timings: Timings = field(default_factory=Timings)


@dataclass(frozen=True)
class Accepted:
    disproof: bool
    children: list[str]
    """The modules of the statements that it uses."""
    unused_imports: list[str]
    messages: list[Message]
    export: bytes


@dataclass(frozen=True)
class Compiled:
    """A statement or definition file that may be registered."""

    registered: Registered
    name: str
    name_parts: list[str]
    type: str
    library: Slice


def _tidy(messages: list[Message]) -> list[Message]:
    """Errors first, and not so much that it buries them."""
    order = ("error", "warning", "info")
    kept = sorted(messages, key=lambda m: (order.index(m.severity), m.line, m.column))[:_MAX_MESSAGES]
    return [replace(m, text=m.text[:_MAX_MESSAGE_LENGTH], goal=m.goal[:_MAX_MESSAGE_LENGTH]) for m in kept]


def _description(elaborated: Elaborated) -> Description:
    if elaborated.description is None:
        raise compile_error(_tidy(elaborated.messages))
    return elaborated.description


def _refuse_sorry(elaborated: Elaborated) -> None:
    if sorried := _description(elaborated).sorried:
        raise reject("sorry", f"`{sorried[0]}`")
    # An `example` leaves only this warning behind.
    for message in elaborated.messages:
        if message.severity == "warning" and message.text.startswith(_SORRY_WARNING):
            raise reject("sorry", f"The declaration on line {message.line}")


def _export(elaborated: Elaborated) -> bytes:
    if defect := _description(elaborated).defect:
        raise reject("bad_export", detail=defect[:_MAX_MESSAGE_LENGTH])
    return elaborated.export


def _explain(rejection: Rejection, description: Description, needed: str) -> None:
    """The judge loads no notation, so types as an editor shows them come from the engine."""
    summary, _, spelled_out = rejection.text.partition("\n")
    if rejection.reason == "wrong_type":
        found = description.type[:_MAX_MESSAGE_LENGTH]
        rejection.text = f"{summary}\n  solution: {found}\n  needed:   {needed}"
        if found.split() == needed.split():
            rejection.text += f"\nThey read alike and mean different things. In full:\n{spelled_out}"
    elif rejection.reason == "no_solution" and description.near_misses:
        rejection.text += f" The file has `{description.near_misses[0][:200]}`: write `_root_.solution` there."


class Checker:
    """Safe to use from many threads."""

    def __init__(self, machinery: Machinery, registry: Registry, cache: Path) -> None:
        self.machinery = machinery
        self._registry = registry
        self._cache = ModuleCache(cache)
        self._stored: dict[Registered, Stored] = {}
        self._compiling: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def header(self, text: str) -> Header:
        return read_header(self.machinery.pool, text)

    def scope(self, imports: Sequence[str]) -> Scope:
        return resolve(imports, self._registry, self.machinery.library)

    def candidate(self, text: str, target: str) -> Candidate:
        header = self.header(text)
        if target in header.imports:
            raise reject("imports_target", target)
        scope, target_scope = self.scope(header.imports), self.scope([target])
        library = self.machinery.library.slice(sorted({*scope.library.imports, *target_scope.library.imports}))
        fingerprint = digest(self.machinery.environment(library), scope.fingerprint, target_scope.fingerprint)
        return Candidate(text, header, scope, target, target_scope, library, fingerprint)

    def judge_proof(
        self,
        candidate: Candidate,
        claim: Claim,
        engine: Engine,
        trace: Trace,
        needed: str = "",
        goals: bool = False,
    ) -> Accepted:
        """Raises a `Rejection` for any other verdict. `needed` is the type due, for the message."""
        self.machinery.pool.prepare(Judge.base_for(candidate.library))
        module = SOLUTION_PREFIX + candidate.target.removeprefix(STATEMENT_PREFIX)
        job = self._job(module, candidate.text, candidate.header, candidate.scope, trace, keep=False)
        judge = self.judge(candidate.library, job.stored | self.stored(candidate.target_scope, trace), trace)
        elaborated = self._elaborate(job, engine, trace)
        try:
            _refuse_sorry(elaborated)
            request = {"module": module, "imports": candidate.scope.names, "target": candidate.target}
            acceptance = judge.ask(
                "judge_proof", Acceptance, _export(elaborated), request | {"negations": _NEGATIONS[claim]}
            )
        except Rejection as rejection:
            rejection.messages, rejection.goals = _tidy(elaborated.messages), elaborated.goals
            if goals and elaborated.engine == "lake" and rejection.status in ("CE", "SORRY"):
                with suppress(Rejection, LeanError):  # Lake keeps no goals
                    rejection.goals = warm_engine.elaborate(self.machinery.pool, job, self.machinery.limits).goals
            if elaborated.description:
                _explain(rejection, elaborated.description, needed)
            raise
        used = set(acceptance.value.children)
        children = [m for m in dict.fromkeys(candidate.scope.names + candidate.target_scope.names) if m in used]
        unused = [
            m for m in dict.fromkeys(candidate.header.imports) if m.startswith(STATEMENT_PREFIX) and m not in used
        ]
        return Accepted(acceptance.value.disproof, children, unused, _tidy(elaborated.messages), elaborated.export)

    def compile_module(self, module: str, text: str, engine: Engine, trace: Trace) -> Compiled:
        """Takes a statement or definition file through both halves, and keeps it for others to import."""
        header = self.header(text)
        scope = self.scope(header.imports)
        library = self.machinery.library.slice(sorted(scope.library.imports))
        self.machinery.pool.prepare(Judge.base_for(library))
        job = self._job(module, text, header, scope, trace, keep=True)
        elaborated = self._elaborate(job, engine, trace)
        request = {
            "module": module,
            "imports": scope.names,
            "isStatement": module.startswith(STATEMENT_PREFIX),
        }
        answer = self.judge(library, job.stored, trace).ask(
            "judge_registration", Declared, _export(elaborated), request, ["stored", "meaning"]
        )
        sha256, meaning = (hashlib.sha256(data).hexdigest() for data in (text.encode(), answer.files["meaning"]))
        registered = Registered(module, sha256, header.imports, meaning)
        self._cache.put(self._key(registered, scope), answer.files["stored"], elaborated.parts)
        shown = _description(elaborated).type[:_MAX_MESSAGE_LENGTH]
        return Compiled(registered, answer.value.name, answer.value.parts, shown, library)

    def judge(self, library: Slice, stored: dict[str, Stored], trace: Trace) -> Judge:
        return Judge(self.machinery.pool, self.machinery.limits, library, stored, trace.timings)

    def stored(self, scope: Scope, trace: Trace) -> dict[str, Stored]:
        """The compiled form of each module in scope. One that is missing is made again."""
        for registered in scope.modules:
            known = self._stored.get(registered)
            if known is None or not known.export.exists():
                with self._compiling[registered.module]:
                    self._stored[registered] = self._find_or_compile(registered, trace)
        return {registered.module: self._stored[registered] for registered in scope.modules}

    def _find_or_compile(self, registered: Registered, trace: Trace) -> Stored:
        key = self._key(registered, self.scope(registered.imports))
        if stored := self._cache.get(key):
            return stored
        try:
            with trace.timings.phase("import"):
                text = self._registry.text_of(registered.module)
                self.compile_module(registered.module, text, self.machinery.settings.engine, Trace())
        except Rejection as rejection:
            if rejection.reason == "import_broken":
                raise
            raise reject("import_broken", registered.module, rejection.text) from None
        # The key holds the meaning, so a module that now means something else is not found.
        if (stored := self._cache.get(key)) is None:
            raise reject("import_broken", registered.module, "Its text is the same, and it elaborates differently.")
        return stored

    def _key(self, registered: Registered, scope: Scope) -> str:
        environment = self.machinery.environment(scope.library)
        return digest(self.machinery.runtime.judge_version, environment, registered, scope.fingerprint)[:32]

    def _job(self, module: str, text: str, header: Header, scope: Scope, trace: Trace, keep: bool) -> Job:
        options = self.machinery.library.options[root_of(module)]
        return Job(module, text, header.is_module, scope, self.stored(scope, trace), options, keep, trace.timings)

    def _elaborate(self, job: Job, engine: Engine, trace: Trace) -> Elaborated:
        pool, limits = self.machinery.pool, self.machinery.limits
        if engine == "warm" and not job.options.needs_lake:
            trace.engine = "warm"
            # When a fork does not get to the end, the reference engine decides whether the file is at fault.
            try:
                return warm_engine.elaborate(pool, job, limits)
            except LeanError:
                pass
            except Rejection as rejection:
                if rejection.reason != "lean_crashed":
                    raise
        trace.engine = "lake"
        try:
            return lake_engine.elaborate(pool, self.machinery.runtime.toolchain, job, limits)
        except LeanError as error:
            raise reject("lean_crashed", detail=str(error)[:_MAX_MESSAGE_LENGTH]) from None

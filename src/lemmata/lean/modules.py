"""Statements and definitions: compiles them, and keeps them ready for other files to import."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate

import msgspec

from lemmata.layout import STATEMENT_PREFIX
from lemmata.lean.cache import ModuleCache, entry_name
from lemmata.lean.elaboration import MAX_MESSAGE_LENGTH, Elaborator, Trace, description_of, export_of, why_not_warm
from lemmata.lean.engine import About, Description, Job, Stored, Timings
from lemmata.lean.headers import read_header
from lemmata.lean.imports import Header
from lemmata.lean.judge import Declared, Judge
from lemmata.lean.machinery import Environment, Machinery
from lemmata.lean.names import root_of
from lemmata.lean.process import Answer
from lemmata.lean.scope import Registered, Registry, Scope, digest, resolve
from lemmata.lean.verdict import Rejection, reject
from lemmata.lean.warm_engine import best_base, with_indexes
from lemmata.settings import Engine

_MOST_PLACEHOLDERS = 100


@dataclass(frozen=True)
class Compiled:
    """A statement or definition file that may be registered."""

    registered: Registered
    about: About
    environment: Environment
    terms: bytes
    """What its `meaning` is the hash of."""
    stored: Stored
    """Its entry in the cache, which this keeps from being swept."""


def _about(text: str, judged: Answer[Declared], description: Description) -> About:
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    span = [starts[line - 1] + column for line, column in description.span if 0 < line < len(starts)]
    return About(
        name=judged.value.name,
        name_parts=judged.value.parts,
        type=description.type[:MAX_MESSAGE_LENGTH],
        type_key=hashlib.sha256(judged.files["normal"]).hexdigest(),
        constants=judged.value.constants,
        doc=description.doc[:MAX_MESSAGE_LENGTH].strip(),
        span=span if len(span) == 4 and span == sorted(span) and 0 <= span[0] <= span[-1] <= len(text) else [],
    )


class Modules:
    def __init__(self, machinery: Machinery, registry: Registry, engine: Engine, elaborate: Elaborator) -> None:
        self._elaborate = elaborate
        self._machinery, self._registry, self._engine = machinery, registry, engine
        self._cache = ModuleCache(machinery.compiled)
        self._stored: dict[Registered, Stored] = {}
        self._compiling: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self.cache_hits = 0

    def engine_for(self, module: str) -> Engine:
        return self._engine

    def scope(self, imports: tuple[str, ...]) -> Scope:
        return resolve(imports, self._registry, self._machinery.library.slice)

    def scope_of_file(self, module: str, text: str, header: Header, timings: Timings) -> Scope:
        """Returns the scope of a file that is about to be elaborated. Lean imports while Lake checks the library."""
        ahead = partial(self._importing_ahead, module, text, header, timings)
        return resolve(header.imports, self._registry, partial(self._machinery.library.slice, ahead=ahead))

    def _importing_ahead(
        self, module: str, text: str, header: Header, timings: Timings, state: object
    ) -> AbstractContextManager[Callable[[], None] | None]:
        machinery = self._machinery
        outline = cache(lambda imports: machinery.library.outline(imports)[0])
        scope, stored = resolve(header.imports, self._registry, outline), {}
        for registered in scope.modules:
            key = self._key(registered, resolve(registered.imports, self._registry, outline))
            if not (compiled := self._cache.get(key)):
                return nullcontext()
            stored[registered.module] = compiled
        job = Job(module, text, header, scope, stored, machinery.library.options[root_of(module)], False, timings)
        if why_not_warm(machinery, job, self.engine_for(module)):
            return nullcontext()
        return machinery.pool.preparing(with_indexes(machinery, job, best_base(machinery, job)), state, timings)

    def job(self, module: str, text: str, header: Header, scope: Scope, trace: Trace, keep: bool) -> Job:
        options = self._machinery.library.options[root_of(module)]
        return Job(module, text, header, scope, self.stored(scope, trace), options, keep, trace.timings)

    def compile(self, module: str, text: str, trace: Trace) -> Compiled:
        """Takes a file through an engine and the judge."""
        machinery = self._machinery
        header = read_header(machinery.pool, text)
        scope = self.scope_of_file(module, text, header, trace.timings)
        library = machinery.library.slice(sorted(scope.library.imports))
        machinery.pool.prepare(machinery.judges.base_for(library))
        job = self.job(module, text, header, scope, trace, keep=True)
        elaborated = self._elaborate(machinery, job, self.engine_for(module), trace)
        request = {"module": module, "imports": scope.names, "isStatement": module.startswith(STATEMENT_PREFIX)}
        description = description_of(elaborated)
        request["helpers"] = description.helpers
        judge = Judge(machinery, trace.limits or machinery.limits, library, job.stored, trace.timings)
        answer = judge.ask(
            "judge_registration", Declared, export_of(elaborated), request, ["stored", "meaning", "normal"]
        )
        sha256, meaning = (hashlib.sha256(data).hexdigest() for data in (text.encode(), answer.files["meaning"]))
        registered = Registered(module, sha256, header.imports, meaning)
        about = _about(text, answer, description) if request["isStatement"] else About(passages=description.passages)
        footprint, placeholders = (
            description.footprint or "ordered",
            [name[:200] for name in description.placeholders[:_MOST_PLACEHOLDERS]],
        )
        about = msgspec.structs.replace(about, header=header, footprint=footprint, placeholders=placeholders)
        stored = self._cache.put(self._key(registered, scope), answer.files["stored"], about, elaborated.parts)
        return Compiled(registered, about, machinery.environment(library), answer.files["meaning"], stored)

    def stored(self, scope: Scope, trace: Trace) -> dict[str, Stored]:
        """Returns the compiled form of each module in scope. One that is missing is made again."""
        for registered in scope.modules:
            if not self._is_at_hand(registered):
                with self._compiling[registered.module]:
                    if not self._is_at_hand(registered):
                        self._stored[registered] = self._find_or_compile(registered, trace)
        return {registered.module: self._stored[registered] for registered in scope.modules}

    def _is_at_hand(self, registered: Registered) -> bool:
        return registered in self._stored and self._stored[registered].export.exists()

    def _find_or_compile(self, registered: Registered, trace: Trace) -> Stored:
        key = self._key(registered, self.scope(registered.imports))
        if stored := self._cache.get(key):
            self.cache_hits += 1
            return stored
        trace.timings.paid_for("Registered files that it needs had to be compiled again.")
        try:
            with trace.timings.phase("import"):
                compiled = self.compile(
                    registered.module, self._registry.text_of(registered.module), Trace(limits=trace.limits)
                )
        except Rejection as rejection:
            if rejection.status == "ERROR":
                raise
            raise reject("import_broken", registered.module, rejection.text) from None
        # The key holds the meaning, so a module that now means something else has another.
        if compiled.stored.folder.name != key:
            raise reject("import_broken", registered.module, "Its text is the same, and it elaborates differently.")
        return compiled.stored

    def _key(self, registered: Registered, scope: Scope) -> str:
        environment = self._machinery.environment(scope.library).digest
        whole = digest(self._machinery.runtime.key, environment, registered, scope.fingerprint)
        return entry_name(registered.sha256, whole[:32])

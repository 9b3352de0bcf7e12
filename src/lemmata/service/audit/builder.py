"""Builds and judges proofs in parallel, and remembers those that pass."""

import hashlib
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec

from lemmata.activity import doing
from lemmata.errors import LemmataError
from lemmata.files import write_atomically
from lemmata.layout import path_of
from lemmata.lean.cache import entry_name
from lemmata.lean.checker import Candidate, Checker
from lemmata.lean.elaboration import Elaborator, Trace, elaborate
from lemmata.lean.engine import Elaborated, Job, Stored, Timings
from lemmata.lean.headers import read_header
from lemmata.lean.judge import Judge
from lemmata.lean.machinery import Machinery
from lemmata.lean.modules import Modules
from lemmata.lean.printing import printed
from lemmata.lean.scope import Registered, Scope, digest
from lemmata.lean.verdict import Rejection
from lemmata.service.audit.cache import PROOFS
from lemmata.service.audit.checkout import AuditFailed, Checkout
from lemmata.service.core.lockfile import ProofLine
from lemmata.settings import Engine
from lemmata.wire import AuditFailure, Intent, Printed

_LEAST_SHARE_MB = 1024
_SPREAD_AT_ONCE = 256


class _LockRegistry:
    def __init__(self, checkout: Checkout, machinery: Machinery) -> None:
        self._checkout, self._pool = checkout, machinery.pool
        self._found: dict[str, Registered] = {}

    def find(self, module: str) -> Registered | None:
        if module not in self._found and (line := self._checkout.modules.get(module)):
            imports = read_header(self._pool, self.text_of(module)).imports
            self._found[module] = Registered(module, line.sha256, imports, line.meaning)
        return self._found.get(module)

    def text_of(self, module: str) -> str:
        return self._checkout.text(self._checkout.modules[module])


class _AuditedModules(Modules):
    """Compiles the goals and their imports with Lake, whatever the audit's engine. Each engine has its own entries."""

    by_lake: frozenset[str] = frozenset()

    def engine_for(self, module: str) -> Engine:
        return "lake" if module in self.by_lake else super().engine_for(module)

    def _key(self, registered: Registered, scope: Scope) -> str:
        return f"{super()._key(registered, scope)}-{self.engine_for(registered.module)}"


@dataclass(frozen=True)
class Built:
    children: list[str]
    export: Path
    modules: tuple[Registered, ...]
    """All that it and its target import."""
    library_imports: tuple[str, ...]
    cached: bool


class Builder:
    def __init__(
        self, checkout: Checkout, machinery: Machinery, engine: Engine, elsewhere: Elaborator | None = None
    ) -> None:
        self._checkout, self._machinery, self._engine, self._elsewhere = checkout, machinery, engine, elsewhere
        registry = _LockRegistry(checkout, machinery)
        self.checker = Checker(machinery, registry, engine, self._elaborate)
        self.checker.modules = self._modules = _AuditedModules(machinery, registry, engine, self._elaborate)
        self.built: dict[str, Built] = {}
        self.goal_scopes: dict[str, Scope] = {}
        self.printed_goals: dict[str, Printed] = {}
        self.goal_meanings: dict[str, str] = {}

    def _elaborate(self, machinery: Machinery, job: Job, engine: Engine, trace: Trace) -> Elaborated:
        # The cores are busy already, and judging an unfinished file could take its terms through the kernel twice.
        return (self._elsewhere or elaborate)(machinery, replace(job, on_early_export=None), engine, trace)

    def build_goals(self, goals: Sequence[str]) -> None:
        """Has Lake build the goals and all that they import, and prints them. It must come before `build_proofs`."""

        def resolve(goal: str, _: Trace) -> None:
            self.goal_scopes[goal] = self._modules.scope((goal,))

        def build(goal: str, trace: Trace) -> None:
            scope = self.goal_scopes[goal]
            stored = self._modules.stored(scope, trace)
            self.printed_goals[goal] = printed(self.checker, goal)
            registered = sorted(module.meaning for module in scope.modules)
            self.goal_meanings[goal] = digest(registered, self._unfolded_hash(goal, stored))

        self._in_parallel("Reading the goals", {path_of(goal): partial(resolve, goal) for goal in goals})
        self._modules.by_lake = frozenset(module for scope in self.goal_scopes.values() for module in scope.names)
        self._in_parallel("Building the goals", {path_of(goal): partial(build, goal) for goal in goals})

    def _unfolded_hash(self, goal: str, stored: dict[str, Stored]) -> str:
        """Returns a hash of all that a goal's statement unfolds to, in the library too.

        It is remembered beside the compiled module, whose key covers the library's sources.
        """
        if not (memo := stored[goal].folder / "unfolded.sha256").exists():
            machinery = self._machinery
            library = machinery.library.slice(sorted(self.goal_scopes[goal].library.imports))
            judge = Judge(machinery, machinery.limits, library, stored, Timings())
            unfolded = judge.ask("unfold", type(None), b"", {"module": goal}, ["unfolded"]).files["unfolded"]
            self.require_same_library()
            write_atomically(memo, hashlib.sha256(unfolded).hexdigest().encode())
        return memo.read_text()

    def build_proofs(self, lines: Sequence[ProofLine]) -> None:
        self._in_parallel("Building proofs", {line.path: partial(self._build, line) for line in lines})

    def _in_parallel(self, activity: str, builds: Mapping[str, Callable[[Trace], None]]) -> None:
        """Runs the builds of these files, each with an equal share of the memory. One that needs more is run alone."""
        settings, limits = self._machinery.settings, self._machinery.limits
        workers = max(1, min(settings.workers, settings.audit_memory_mb // _LEAST_SHARE_MB))
        share = replace(limits, memory_mb=min(limits.memory_mb, settings.audit_memory_mb // workers))
        self._machinery.pool.turns = threading.Semaphore(workers)
        threads = max(workers, _SPREAD_AT_ONCE) if self._elsewhere else workers
        rejections: dict[str, Rejection] = {}
        with doing(activity, len(builds)) as progress, ThreadPoolExecutor(threads) as pool:
            outcomes = pool.map(lambda build: _rejection_of(build, Trace(limits=share)), builds.values())
            for path, rejection in zip(builds, outcomes, strict=True):
                progress.done += 1
                if rejection:
                    rejections[path] = rejection
        failures: dict[str, AuditFailure] = {}
        for path, first in rejections.items():
            needs_more = first.reason == "out_of_memory" and share != limits
            last = _rejection_of(builds[path], Trace()) if needs_more else first
            if last:
                failure = failure_of(last, path)
                failures.setdefault(failure.culprit, failure)
        if failures:
            raise AuditFailed(*failures.values())

    def require_same_library(self) -> None:
        if self._machinery.library.watch.has_changed(thorough=True):
            raise LemmataError("The library or the lakefile changed during the audit. Run it again.")

    def prepare(self, line: ProofLine) -> tuple[Candidate, str]:
        """Returns a proof and its key in the cache: a hash of the file, its imports, the engine and the judge."""
        candidate = self.checker.candidate(self._checkout.text(line), line.target)
        judge = self._machinery.runtime.key
        key = digest(judge, self._engine, candidate.fingerprint, line.sha256, line.target, line.disproof)
        return candidate, entry_name(line.sha256, key)

    def _build(self, line: ProofLine, trace: Trace) -> None:
        candidate, key = self.prepare(line)
        export, children = (self._machinery.compiled / PROOFS / f"{key}.{part}" for part in ("export", "json"))
        # The second file is written last, so an interrupted audit leaves no half of an entry.
        if not (cached := children.exists() and export.exists()):
            intent: Intent = "disprove" if line.disproof else "prove"
            accepted = self.checker.judge_proof(candidate, intent, self._engine, trace)
            self.require_same_library()
            write_atomically(export, accepted.export)
            write_atomically(children, msgspec.json.encode(accepted.children))
        for file in (export, children):
            os.utime(file)  # the cache keeps what was used last
        modules = candidate.scope.modules + candidate.target_scope.modules
        # The link needs their compiled forms, which the cache may have lost even if it has the proof.
        self._modules.stored(replace(candidate.scope, modules=modules), trace)
        self.built[line.path] = Built(
            msgspec.json.decode(children.read_bytes(), type=list[str]),
            export,
            modules,
            candidate.library.imports,
            cached,
        )


def _rejection_of(build: Callable[[Trace], None], trace: Trace) -> Rejection | None:
    try:
        build(trace)
    except Rejection as rejection:
        return rejection
    return None


def failure_of(rejection: Rejection, path: str) -> AuditFailure:
    if rejection.reason == "import_broken":
        return AuditFailure(path_of(rejection.subject), "meaning_changed", rejection.text)
    if rejection.reason == "library_clash":
        cause = rejection.text.partition("\n")[2]
        return AuditFailure(
            path, rejection.reason, f"Its proofs import library modules that clash. Rename one side: {cause}"
        )
    return AuditFailure(rejection.file or path, rejection.reason, f"{rejection.status}: {rejection.text}")

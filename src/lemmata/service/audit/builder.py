"""Builds and judges proofs with the lake engine, in parallel, and remembers those that pass."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from lemmata.activity import doing
from lemmata.errors import LemmataError
from lemmata.files import write_atomically
from lemmata.layout import path_of
from lemmata.lean.cache import entry_name
from lemmata.lean.checker import Candidate, Checker
from lemmata.lean.elaboration import Elaborator, Trace, elaborate
from lemmata.lean.headers import read_header
from lemmata.lean.machinery import Machinery
from lemmata.lean.scope import Registered, digest
from lemmata.lean.verdict import Rejection
from lemmata.service.audit.cache import PROOFS
from lemmata.service.audit.checkout import AuditFailed, Checkout
from lemmata.service.core.lockfile import ProofLine
from lemmata.wire import AuditFailure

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


@dataclass(frozen=True)
class Built:
    children: list[str]
    export: Path
    modules: tuple[Registered, ...]
    """All that it and its target import."""
    library_imports: tuple[str, ...]
    cached: bool


class Builder:
    def __init__(self, checkout: Checkout, machinery: Machinery, elsewhere: Elaborator | None = None) -> None:
        self._checkout, self._machinery, self._is_spread = checkout, machinery, elsewhere is not None
        self.checker = Checker(machinery, _LockRegistry(checkout, machinery), "lake", elsewhere or elaborate)
        self.built: dict[str, Built] = {}

    def build(self, lines: Sequence[ProofLine]) -> None:
        """Builds these proofs, each with an equal share of the memory. One that needs more is run again, alone."""
        settings, limits = self._machinery.settings, self._machinery.limits
        workers = max(1, min(settings.workers, settings.audit_memory_mb // _LEAST_SHARE_MB))
        share = replace(limits, memory_mb=min(limits.memory_mb, settings.audit_memory_mb // workers))
        rejections: list[tuple[ProofLine, Rejection]] = []
        self._machinery.pool.turns = threading.Semaphore(workers)
        threads = max(workers, _SPREAD_AT_ONCE) if self._is_spread else workers
        with doing("Building proofs", len(lines)) as progress, ThreadPoolExecutor(threads) as pool:
            for line, rejection in zip(
                lines, pool.map(lambda line: self._try(line, Trace(limits=share)), lines), strict=True
            ):
                progress.done += 1
                if rejection:
                    rejections.append((line, rejection))
        failures: dict[str, AuditFailure] = {}
        for line, first in rejections:
            needs_more = first.reason == "out_of_memory" and share != limits
            last = self._try(line, Trace()) if needs_more else first
            if last:
                failure = failure_of(last, line.path)
                failures.setdefault(failure.culprit, failure)
        if failures:
            raise AuditFailed(*failures.values())

    def _try(self, line: ProofLine, trace: Trace) -> Rejection | None:
        try:
            self.built[line.path] = self._build(line, trace)
        except Rejection as rejection:
            return rejection
        return None

    def require_same_library(self) -> None:
        if self._machinery.library.watch.has_changed(thorough=True):
            raise LemmataError("The library or the lakefile changed during the audit. Run it again.")

    def prepare(self, line: ProofLine) -> tuple[Candidate, str]:
        """Returns a proof and its key in the cache: a hash of the file, its imports, the toolchain and the judge."""
        candidate = self.checker.candidate(self._checkout.text(line), line.target)
        judge = self._machinery.runtime.key
        key = digest(judge, candidate.fingerprint, line.sha256, line.target, line.disproof)
        return candidate, entry_name(line.sha256, key)

    def _build(self, line: ProofLine, trace: Trace) -> Built:
        candidate, key = self.prepare(line)
        export, children = (self._machinery.compiled / PROOFS / f"{key}.{part}" for part in ("export", "json"))
        # The second file is written last, so an interrupted audit leaves no half of an entry.
        if not (cached := children.exists() and export.exists()):
            accepted = self.checker.judge_proof(candidate, "disprove" if line.disproof else "prove", "lake", trace)
            self.require_same_library()
            write_atomically(export, accepted.export)
            write_atomically(children, msgspec.json.encode(accepted.children))
        for file in (export, children):
            os.utime(file)  # the cache keeps what was used last
        modules = candidate.scope.modules + candidate.target_scope.modules
        return Built(
            msgspec.json.decode(children.read_bytes(), type=list[str]),
            export,
            modules,
            candidate.library.imports,
            cached,
        )


def failure_of(rejection: Rejection, path: str) -> AuditFailure:
    if rejection.reason == "import_broken":
        return AuditFailure(path_of(rejection.subject), "meaning_changed", rejection.text)
    if rejection.reason == "library_clash":
        cause = rejection.text.partition("\n")[2]
        return AuditFailure(
            path, rejection.reason, f"Its proofs import library modules that clash. Rename one side: {cause}"
        )
    return AuditFailure(rejection.file or path, rejection.reason, f"{rejection.status}: {rejection.text}")

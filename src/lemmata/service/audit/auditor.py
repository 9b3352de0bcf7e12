"""One audit: checks the files, builds the proofs, links them in the kernel, and writes the certificate."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from lemmata import __version__, wire
from lemmata.activity import doing
from lemmata.files import locked, remove_tree, write_atomically
from lemmata.layout import Workspace, path_of
from lemmata.lean.elaboration import Trace
from lemmata.lean.engine import Stored, Timings
from lemmata.lean.judge import Judge
from lemmata.lean.lakefile import mathlib_revision
from lemmata.lean.library import Slice
from lemmata.lean.printing import printed
from lemmata.lean.releases import kernel_bugs, kernel_warning
from lemmata.lean.scope import Scope
from lemmata.lean.startup import start_machinery
from lemmata.lean.verdict import Rejection
from lemmata.service.audit import cache
from lemmata.service.audit.builder import Builder, failure_of
from lemmata.service.audit.checkout import AuditFailed, Checkout
from lemmata.service.audit.placeholders import refuse_placeholders
from lemmata.service.audit.plan import Plan, make_plan
from lemmata.settings import Settings, sandbox_is_off


class _Linked(msgspec.Struct):
    name: str
    type: str
    axioms: list[str]


@dataclass(frozen=True)
class Proven:
    """What a release is made from."""

    checkout: Checkout
    builder: Builder
    plan: Plan
    root_scope: Scope
    stored: dict[str, Stored]
    library: Slice


class Auditor:
    def __init__(self, workspace: Workspace, theorem: str, partial: bool) -> None:
        self._workspace, self._settings = workspace, Settings.load(workspace)
        self._checkout = Checkout(workspace)
        self._root = self._checkout.statement(theorem)
        self._state, self._timings = cache.folder_of(workspace.root) / "state", Timings()
        self.certificate = wire.Certificate(
            theorem_name=self._checkout.modules[self._root].name,
            partial=partial,
            lemmata_version=__version__,
            sandboxed=not sandbox_is_off(),
            started_at=datetime.now(UTC),
            timings_ms=self._timings,
        )

    @property
    def certificate_file(self) -> Path:
        return self._workspace.state / "certificate.json"

    @contextmanager
    def run(self, fresh: bool) -> Iterator[Proven | None]:
        """Fills in the certificate. What it yields is there for as long as the block lasts."""
        self._workspace.make_state()
        with ExitStack() as stack:
            with doing("Waiting for another audit"):
                stack.enter_context(locked(cache.take(self._workspace.root) / "lock"))
            self.certificate_file.unlink(missing_ok=True)
            cache.refuse_compiled_files(self._workspace.root)
            remove_tree(self._state if fresh else self._state / "scratch")
            if fresh and self._state.exists():
                raise OSError(f"{self._state} could not be removed")
            proven = None
            try:
                with self._timings.phase("total"):
                    proven = self._audit(stack)
            except AuditFailed as failed:
                self.certificate.failures = failed.failures
            write_atomically(self.certificate_file, msgspec.json.format(msgspec.json.encode(self.certificate)))
            yield proven

    def _plan(self, judged: dict[str, list[str]]) -> Plan:
        plan = make_plan(self._checkout, self._root, self.certificate.partial, judged)
        self.certificate.open_leaves = plan.open_leaves
        if plan.failures:
            raise AuditFailed(*plan.failures)
        if not plan.open_leaves:
            refuse_placeholders(self._checkout, plan.to_link)
        return plan

    def _audit(self, stack: ExitStack) -> Proven:
        certificate = self.certificate
        with self._timings.phase("files"), doing("Checking the files against the lock"):
            self._checkout.verify()
            plan = self._plan({})
        cache.sweep(self._state / "compiled", [line.sha256 for line in self._checkout.lines.values()])
        machinery = start_machinery(self._workspace.root, self._settings, self._state)
        stack.callback(machinery.close)
        lean = machinery.runtime.toolchain
        certificate.toolchain, certificate.lean_commit = lean.pin, lean.commit
        certificate.kernel_bugs, certificate.kernel_warning = kernel_bugs(lean.version), kernel_warning(lean.version)
        certificate.judge_sha256 = machinery.runtime.judge_version
        certificate.mathlib_rev = mathlib_revision(self._workspace.root)
        remote = None
        if self._settings.database:
            from lemmata.service.audit.remote_builds import RemoteBuilder  # the database's driver is slow to import

            remote = RemoteBuilder.find(self._workspace, self._settings)
        builder = Builder(self._checkout, machinery, remote.elaborate if remote else None)
        try:
            with self._timings.phase("build"):
                while unbuilt := [line for line in plan.to_build if line.path not in builder.built]:
                    builder.build(unbuilt)
                    plan = self._plan({path: built.children for path, built in builder.built.items()})
                proven = self._gather(builder, plan)
                with doing("Printing the statement"):
                    shown = printed(builder.checker, self._root)
                certificate.statement, certificate.definitions = shown.statement, shown.definitions
            with self._timings.phase("link"), doing("Linking the proofs in the kernel"):
                self._link(proven)
        except Rejection as rejection:
            raise AuditFailed(failure_of(rejection, path_of(self._root))) from None
        finally:
            certificate.proofs_cached = sum(built.cached for built in builder.built.values())
            certificate.proofs_built = len(builder.built) - certificate.proofs_cached
            certificate.built_by_workers = len(remote.built) if remote else 0
            certificate.cache_used = bool(certificate.proofs_cached or builder.checker.modules.cache_hits)
        builder.require_same_library()
        certificate.passed = True
        return proven

    def _gather(self, builder: Builder, plan: Plan) -> Proven:
        checker, built = builder.checker, [builder.built[line.path] for line in plan.to_build]
        root_scope = checker.modules.scope((self._root,))
        lines = self._checkout.modules
        old = [module for module in root_scope.names if lines[module].replaced_by]
        if old and self._root not in old:
            text = f"It rests on {old[0]}, which has been replaced by {lines[old[0]].replaced_by}. Restate it."
            raise AuditFailed(wire.AuditFailure(path_of(self._root), "old_version", text))
        modules = dict.fromkeys([*root_scope.modules, *(module for proof in built for module in proof.modules)])
        stored = checker.modules.stored(replace(root_scope, modules=tuple(modules)), Trace())
        for module, compiled in stored.items():
            if (name := compiled.about.name) and name != self._checkout.modules[module].name:
                raise AuditFailed(
                    wire.AuditFailure(path_of(module), "misnamed", f"It states `{name}`, and the lock says otherwise.")
                )
        imports = {*root_scope.library.imports, *(module for proof in built for module in proof.library_imports)}
        library = checker.machinery.library.slice(sorted(imports))
        certificate = self.certificate
        certificate.library_rev, certificate.library_imports = library.fingerprint, list(library.imports)
        certificate.files = [wire.AuditedFile(path_of(m.module), m.sha256, m.meaning) for m in modules]
        certificate.files += [wire.AuditedFile(line.path, line.sha256) for line in plan.to_build]
        return Proven(self._checkout, builder, plan, root_scope, stored, library)

    def _link(self, proven: Proven) -> None:
        machinery, built = proven.builder.checker.machinery, proven.builder.built
        steps = [
            {"target": line.target, "module": line.path, "disproof": line.disproof}
            | {"path": str(built[line.path].export), "check": not built[line.path].cached}
            for line in proven.plan.to_link
        ]
        limits = replace(
            machinery.limits,
            seconds=machinery.limits.seconds * (len(steps) + 1),
            memory_mb=self._settings.audit_memory_mb,
        )
        judge = Judge(machinery, limits, proven.library, proven.stored, Timings())
        request = {"steps": steps, "root": None if proven.plan.open_leaves else self._root}
        linked = judge.ask("link", list[_Linked], b"", request).value
        self.certificate.linked = [line.target for line in proven.plan.to_link]
        for final in linked:
            self.certificate.verified = True
            self.certificate.axioms, self.certificate.kernel_statement = final.axioms, final.type

"""One audit: checks the files, builds the proofs, links them in the kernel, and writes the certificate."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from lemmata import __version__, wire
from lemmata.activity import doing
from lemmata.errors import BadInput
from lemmata.files import locked, remove_tree, write_atomically
from lemmata.layout import Workspace, path_of
from lemmata.lean.elaboration import Trace
from lemmata.lean.engine import Timings
from lemmata.lean.lakefile import mathlib_revision
from lemmata.lean.machinery import Machinery
from lemmata.lean.releases import kernel_bugs, kernel_warning
from lemmata.lean.scope import Scope
from lemmata.lean.startup import start_machinery
from lemmata.lean.verdict import Rejection
from lemmata.service.audit import cache, kernels
from lemmata.service.audit.baseline import Baseline
from lemmata.service.audit.builder import Builder, failure_of
from lemmata.service.audit.checkout import AuditFailed, Checkout
from lemmata.service.audit.linker import Linker
from lemmata.service.audit.placeholders import placeholders_of_goals
from lemmata.service.audit.plan import Plan, every_goal, make_plan
from lemmata.settings import Settings, sandbox_is_off

_LIBRARY_SECONDS = 3600
"""Another kernel checks the library that the proofs rest on too."""


@dataclass(frozen=True)
class Proven:
    """What a release is made from."""

    checkout: Checkout
    linker: Linker
    root_scope: Scope


class Auditor:
    def __init__(self, request: wire.AuditRequest) -> None:
        self._request, self._workspace = request, Workspace(Path(request.root))
        self._settings, self._checkout = Settings.load(self._workspace), Checkout(self._workspace)
        self._baseline = Baseline(Path(request.baseline), self._checkout) if request.baseline else None
        self._named_kernels = kernels.named_kernels()
        if request.ndjson and (Path(request.ndjson).is_dir() or not Path(request.ndjson).parent.is_dir()):
            raise BadInput(f"{request.ndjson} cannot be written. Give a file in a folder that exists.")
        if request.theorem is None:
            goals = every_goal(self._checkout, [*request.missions, *(self._baseline.goals if self._baseline else ())])
        else:
            goals = [self._checkout.statement(request.theorem)]
        self._goals = {module: wire.AuditedGoal(name=self._checkout.modules[module].name) for module in goals}
        self._state, self._timings = cache.folder_of(self._workspace.root) / "state", Timings()
        self.certificate = wire.Certificate(
            theorem_name=self._goals[goals[0]].name if len(goals) == 1 else "",
            partial=request.partial,
            engine=request.engine,
            goals=list(self._goals.values()),
            lemmata_version=__version__,
            sandboxed=not sandbox_is_off(),
            started_at=datetime.now(UTC),
            timings_ms=self._timings,
        )

    @property
    def certificate_file(self) -> Path:
        return self._workspace.state / "certificate.json"

    @contextmanager
    def run(self) -> Iterator[Proven | None]:
        """Fills in the certificate. What it yields is there for as long as the block lasts."""
        fresh = self._request.fresh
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
        also = self._baseline.to_link_again if self._baseline else []
        plan = make_plan(self._checkout, list(self._goals), self.certificate.partial, judged, also)
        self.certificate.open_leaves = plan.open_leaves
        if plan.failures:
            raise AuditFailed(*plan.failures)
        return plan

    def _audit(self, stack: ExitStack) -> Proven:
        with self._timings.phase("files"), doing("Checking the files against the lock"):
            self._checkout.verify()
            plan = self._plan({})
        cache.sweep(self._state / "compiled", [line.sha256 for line in self._checkout.lines.values()])
        machinery = start_machinery(self._workspace.root, self._settings, self._state)
        stack.callback(machinery.close)
        self._describe_toolchain(machinery)
        first_goal = next(iter(self._goals))
        try:
            with self._timings.phase("build"):
                builder, plan = self._build(machinery, plan)
                linker = self._gather(builder, plan)
            with self._timings.phase("link"), doing("Linking the proofs in the kernel"):
                self._link(linker)
            self._ask_other_kernels(linker)
        except Rejection as rejection:
            raise AuditFailed(failure_of(rejection, path_of(first_goal))) from None
        builder.require_same_library()
        self._conclude(plan)
        return Proven(self._checkout, linker, builder.goal_scopes[first_goal])

    def _describe_toolchain(self, machinery: Machinery) -> None:
        certificate, lean = self.certificate, machinery.runtime.toolchain
        certificate.toolchain, certificate.lean_commit = lean.pin, lean.commit
        certificate.kernel_bugs, certificate.kernel_warning = kernel_bugs(lean.version), kernel_warning(lean.version)
        certificate.judge_sha256 = machinery.runtime.judge_version
        certificate.mathlib_rev = mathlib_revision(self._workspace.root)

    def _build(self, machinery: Machinery, plan: Plan) -> tuple[Builder, Plan]:
        """Builds the goals and the proofs. Returns the plan as it is once the judge has found the true children."""
        certificate, remote = self.certificate, None
        if self._settings.database:
            from lemmata.service.audit.remote_builds import RemoteBuilder  # the database's driver is slow to import

            remote = RemoteBuilder.find(self._workspace, self._settings)
        builder = Builder(self._checkout, machinery, certificate.engine, remote.elaborate if remote else None)
        try:
            builder.build_goals(list(self._goals))
            while unbuilt := [line for line in plan.to_build if line.path not in builder.built]:
                builder.build_proofs(unbuilt)
                plan = self._plan({path: built.children for path, built in builder.built.items()})
        finally:
            certificate.proofs_cached = sum(built.cached for built in builder.built.values())
            certificate.proofs_built = len(builder.built) - certificate.proofs_cached
            certificate.built_by_workers = len(remote.built) if remote else 0
            certificate.cache_used = bool(certificate.proofs_cached or builder.checker.modules.cache_hits)
        return builder, plan

    def _describe_goal(self, module: str, scope: Scope, shown: wire.Printed, meaning: str) -> None:
        lines, goal = self._checkout.modules, self._goals[module]
        old = [imported for imported in scope.names if lines[imported].replaced_by]
        if old and module not in old:
            text = f"It rests on {old[0]}, which has been replaced by {lines[old[0]].replaced_by}. Restate it."
            raise AuditFailed(wire.AuditFailure(path_of(module), "old_version", text))
        goal.statement, goal.definitions = shown.statement, shown.definitions
        goal.meaning = meaning
        goal.library_rev = scope.library.fingerprint
        if len(self._goals) == 1:
            self.certificate.statement, self.certificate.definitions = goal.statement, goal.definitions

    def _gather(self, builder: Builder, plan: Plan) -> Linker:
        """Lists in the certificate all that was built, and returns it for linking."""
        checker, built = builder.checker, [builder.built[line.path] for line in plan.to_build]
        scopes = [builder.goal_scopes[module] for module in self._goals]
        for module, scope in zip(self._goals, scopes, strict=True):
            self._describe_goal(module, scope, builder.printed_goals[module], builder.goal_meanings[module])
        modules = dict.fromkeys(module for scope in scopes for module in scope.modules)
        modules |= dict.fromkeys(module for proof in built for module in proof.modules)
        imports = {module for scope in scopes for module in scope.library.imports}
        imports |= {module for proof in built for module in proof.library_imports}
        library = checker.machinery.library.slice(sorted(imports))
        stored = checker.modules.stored(Scope(tuple(modules), library), Trace())
        for module, compiled in stored.items():
            if (name := compiled.about.name) and name != self._checkout.modules[module].name:
                raise AuditFailed(
                    wire.AuditFailure(path_of(module), "misnamed", f"It states `{name}`, and the lock says otherwise.")
                )
        self._note_placeholders(placeholders_of_goals(plan, builder, stored))
        certificate = self.certificate
        certificate.library_rev, certificate.library_imports = library.fingerprint, list(library.imports)
        certificate.files = [wire.AuditedFile(path_of(m.module), m.sha256, m.meaning) for m in modules]
        certificate.files += [wire.AuditedFile(line.path, line.sha256) for line in plan.to_build]
        return Linker(checker.machinery, plan, builder.built, stored, library)

    def _note_placeholders(self, found: dict[str, list[str]]) -> None:
        """Names the placeholders under each goal. They are open work, which only a partial audit allows."""
        failures = []
        for module, names in found.items():
            goal = self._goals[module]
            goal.placeholders = names
            if names:
                text = f"It rests on `{names[0]}`, which has yet to be defined."
                failures.append(wire.AuditFailure(goal.name, "placeholder", text))
        if failures and not self.certificate.partial:
            raise AuditFailed(*failures)

    def _link(self, linker: Linker) -> None:
        certificate = self.certificate
        linked_goals, certificate.axioms = linker.link()
        certificate.linked = [line.target for line in linker.plan.to_link]
        certificate.disproved = [line.target for line in linker.plan.to_link if line.disproof]
        certificate.kernels.append(wire.KernelRun("lean", "agreed"))
        for module, linked in zip(linker.plan.proved_goals, linked_goals, strict=True):
            self._goals[module].kernel_statement = linked.type
            if len(self._goals) == 1:
                certificate.kernel_statement = linked.type

    def _ask_other_kernels(self, linker: Linker) -> None:
        """Writes the linked proof as NDJSON, if anyone wants it, and has the other kernels check it."""
        toolchain, wanted = linker.machinery.runtime.toolchain.prefix, self._request.ndjson
        others = [*kernels.bundled_kernels(toolchain), *self._named_kernels] if linker.plan.to_link else []
        if not (others or wanted):
            return
        folder = self._state / "scratch/kernels"
        limits = replace(linker.limits, seconds=linker.limits.seconds + _LIBRARY_SECONDS)
        runner = kernels.KernelRunner(folder, toolchain, limits, self._settings.workers)
        folder.mkdir()
        try:
            with self._timings.phase("export"), doing("Writing the proof as NDJSON"):
                linker.write_ndjson(folder)
            for kernel in others:
                with self._timings.phase("kernels"), doing(f"Checking the proof with {kernel.name}"):
                    self.certificate.kernels.append(runner.check(kernel))
            if wanted:
                shutil.move(folder / kernels.PROOF, wanted)
        except Rejection as rejection:
            # The whole proof may not fit within the limits, which is no fault in it.
            if wanted or rejection.status != "ERROR":
                raise
            message = f"The proof could not be written for it. {rejection.text}"
            self.certificate.kernels += [wire.KernelRun(kernel.name, "crashed", message) for kernel in others]
        finally:
            remove_tree(folder)

    def _conclude(self, plan: Plan) -> None:
        """Marks the audit as passed, unless another kernel has refused the proof or the baseline had more."""
        certificate = self.certificate
        failures = [
            wire.AuditFailure(run.name, "second_kernel", f"This kernel refuses the linked proof. {run.message}")
            for run in certificate.kernels
            if run.outcome == "refused"
        ]
        if self._baseline:
            failures += self._baseline.losses(certificate)
        if failures:
            raise AuditFailed(*failures)
        for module in plan.proved_goals:
            self._goals[module].verified = not self._goals[module].placeholders
        certificate.passed, certificate.verified = True, all(goal.verified for goal in self._goals.values())
        if self._baseline:
            certificate.since = self._baseline.gains(certificate)

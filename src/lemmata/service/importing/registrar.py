"""Hands written files to the ordinary registration and judge. In a dry run it compiles them, and records nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from msgspec import structs
from sqlmodel import Session

from lemmata import cancellation, wire
from lemmata.errors import BadInput, LemmataError
from lemmata.layout import PREFIXES, STATEMENT_PREFIX, Kind
from lemmata.lean import inspection
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace, description_of, elaborate
from lemmata.lean.modules import Compiled
from lemmata.lean.names import quoted
from lemmata.lean.overlay import Overlay
from lemmata.lean.scope import digest
from lemmata.lean.verdict import Rejection, reject
from lemmata.service.core import origins, staleness
from lemmata.service.core.events import announce
from lemmata.service.core.lockfile import Origin, digest_of
from lemmata.service.core.project import Project
from lemmata.service.importing.memo import Memo, Problem
from lemmata.service.proofs import judging, submitting
from lemmata.service.reading import terms
from lemmata.service.statements import registration
from lemmata.service.statements.dependents import next_module
from lemmata.store import queries, team_queries
from lemmata.store.tables import Module, Submission, User, folded_key

T = TypeVar("T")
_ALONE = "In a file of its own, the statement"


def attempt(work: Callable[[], T]) -> T | Problem:
    try:
        return work()
    except Problem as problem:
        return problem
    except BadInput as error:
        return Problem("bad_input", str(error))


@contextmanager
def as_problem() -> Iterator[None]:
    """Turns a rejection into a `Problem`."""
    try:
        yield
    except Rejection as rejection:
        line = min((message.line for message in rejection.messages if message.severity == "error"), default=0)
        raise Problem(rejection.reason, rejection.text, line, is_passing=rejection.status == "ERROR") from None


def _is_arrival(before: Origin | None, now: Origin | None) -> bool:
    """Returns whether the source has a module that it did not have before, which then cannot stay deprecated."""
    return now is not None and not now.retired and (before is None or before.retired)


class Registrar:
    def __init__(self, project: Project, checker: Checker, author: User, memo: Memo, dry_run: bool) -> None:
        self._project, self.author, self._memo, self.dry_run = project, author, memo, dry_run
        self._overlay, self._is_current = Overlay(project.lean.registry), project.lean.ticket(checker)
        self.checker = Checker(checker.machinery, self._overlay, project.settings.engine) if dry_run else checker
        self.written: dict[str, Module] = {}
        """The modules that this import has registered. In a dry run their rows have no id."""
        self.successors: dict[str, str] = {}
        """The next version of each module that this import has replaced."""
        with project.database.reading() as session:
            self._past_environments = {row.id for row in queries.environments(session) if not row.current}

    def occupant(self, module: str, any_case: bool = False) -> Module | None:
        """Returns the latest version of what has this module's place. A made-up name is to be free in `any_case`."""
        with self._project.database.reading() as session:
            found = queries.module_named(session, module)
            if any_case and not found:
                found = next(iter(queries.modules_alike(session, module)), None)
            return staleness.latest(session, found) if found else self.written.get(module)

    def text_of(self, module: str) -> str:
        return self._overlay.text_of(module)

    def is_sound(self, module: Module) -> bool:
        """Returns whether it rests on no old version, and means what it did although the library may have changed."""
        if module.outdated:
            return False
        if module.environment_id in self._past_environments:
            try:
                self.checker.modules.stored(self.checker.modules.scope((module.module,)), Trace())
            except Rejection:
                return False
        return True

    def remembering(self, purpose: str, text: str, work: Callable[[], T]) -> T:
        """Runs Lean on a text, unless that has failed before. Raises a `Problem` if it fails."""

        def judged() -> T:
            with self._project.lean.judging():
                return work()

        def insisting() -> T:
            with as_problem():
                return self._project.lean.insist(judged)

        with as_problem():
            scope = self.checker.modules.scope(self.checker.header(text).imports)
        basis = scope.fingerprint, self.checker.machinery.environment(scope.library).digest
        return self._memo.unless_it_failed(digest(purpose, text, basis), insisting)

    def publish(self, module: str, text: str, origin: Origin | None, old: Module | None = None) -> Module:
        """Registers a file as `module`, or else as the next version of `old`."""
        self._project.require_size(text.encode(), module)
        if old:
            module = self.next_module(old)
        with as_problem():
            if not registration.is_usable(module):
                raise reject("unusable_name", module[:200])
        compiled = self.remembering(module, text, partial(self.checker.modules.compile, module, text, Trace()))
        return self.register(compiled, text, origin, old)

    def next_module(self, old: Module) -> str:
        with self._project.database.reading() as session:
            return next_module(session, old)

    def register(self, compiled: Compiled, text: str, origin: Origin | None, old: Module | None) -> Module:
        module = compiled.registered.module
        kind: Kind = "problem" if module.startswith(STATEMENT_PREFIX) else "definition"
        name = compiled.about.name or (old.name if old else module.removeprefix(PREFIXES[kind]))
        with as_problem():
            if kind == "problem" and (name != old.name if old else registration.module_for(compiled.about) != module):
                raise reject("unstable_name", name)
            if self.dry_run:
                self._overlay.add(compiled.registered, text)
                sha256, meaning, imports = (
                    compiled.registered.sha256,
                    compiled.registered.meaning,
                    list(compiled.registered.imports),
                )
                row = Module(
                    kind=kind,
                    name=name,
                    module=module,
                    folded=folded_key(module),
                    sha256=sha256,
                    meaning=meaning,
                    imports=imports,
                    author_id=self.author.id,
                )
                origins.give(row, origin)
            else:
                row = self._enter(
                    registration.NewModule(kind, name, text.encode(), self.author.id), compiled, origin, old
                )
        self.written[module] = row
        if old:
            self.successors[old.module] = module
        return row

    def _enter(
        self, new: registration.NewModule, compiled: Compiled, origin: Origin | None, old: Module | None
    ) -> Module:
        project, affected = self._project, None

        def take_over(session: Session, old: Module, new: Module) -> list[int]:
            before = origins.read(old.origin)
            new.deprecated_at = None if _is_arrival(before, origin) else old.deprecated_at
            if not (before and origin and before.keys != origin.keys):  # a flag is about what the text says
                team_queries.copy_flags(session, old.id, new.id)
            if affected is None:
                return []
            return staleness.mark(session, replace(affected, targets=affected.targets | {old.id: old}))

        author = old.author_id if old else new.author_id
        new = replace(new, author_id=author, replaces=old, origin=origin, actor=self.author, on_replace=take_over)
        beneath = self.checker.modules.scope(compiled.registered.imports).names
        with project.database.writing() as session:
            cancellation.check()
            if not self._is_current(beneath):
                raise LemmataError("The library or a registered file changed during the import. Run it again.")
            if old and not session.get_one(Module, old.id).outdated:  # or else all above it is stale already
                affected = staleness.affected_by(session, old)
            return registration.register(project, session, new, compiled)[0]

    def record(self, module: Module, origin: Origin) -> None:
        """Gives a registered module this origin, in the database and in the row that is passed."""
        if (before := origins.read(module.origin)) == origin:
            return
        origins.give(module, origin)
        if self.dry_run:
            return
        with self._project.database.writing() as session:
            row = session.get_one(Module, module.id)
            origins.give(row, origin)
            if _is_arrival(before, origin):
                row.deprecated_at = None
            terms.index_module(session, row)
            if origin.doc != (before.doc if before else ""):
                announce(session, "changed", row, username=self.author.username)
            self._project.ledger.enter(session, row)

    def record_proof(self, theorem: Module, text: str, **changes: str) -> None:
        """Notes which file holds the source's proof of a theorem, before it is submitted. With no text, none does."""
        origin = origins.read(theorem.origin)
        assert origin
        proof = digest_of(text.encode()) if text else ""
        earlier = tuple(
            each for each in dict.fromkeys([*origin.earlier_proofs, origin.proof]) if each not in ("", proof)
        )
        self.record(theorem, structs.replace(origin, proof=proof, earlier_proofs=earlier, **changes))

    def has_type(self, statement: Module, fingerprints: Sequence[str]) -> bool:
        return not attempt(
            partial(self._require_type, f"import {quoted(statement.module)}", statement.name, fingerprints)
        )

    def state(
        self,
        module: str,
        name: str,
        fingerprints: Sequence[str],
        texts: Sequence[str],
        origin: Origin,
        old: Module | None,
    ) -> Module:
        """Registers the first text that compiles to a type with one of these fingerprints."""
        problem: Problem | None = Problem("type_unknown", "Its type cannot be written out.")
        for text in texts:
            if not (problem := attempt(partial(self._require_type, text, name, fingerprints))):
                return self.publish(module, text, origin, old)
            if problem.is_passing:
                break
        assert problem
        raise problem

    def _require_type(self, text: str, name: str, fingerprints: Sequence[str]) -> None:
        def compare() -> None:
            found = inspection.fingerprints(self.checker.machinery, inspection.job_for(self.checker, text), [name])
            if found.error:
                raise Rejection("CE", "compile_error", f"{_ALONE} has an error.\n{found.error}", False, name)
            if found.hashes.get(name) not in fingerprints:
                raise Rejection("FAILED", "type_differs", f"{_ALONE} does not have the original's type.", False, name)

        self.remembering(f"{name} {fingerprints}", text, compare)

    def first_that_compiles(self, texts: Sequence[str]) -> str:
        """Returns the first text with no error, or else the last. More imports would not mend a time-out."""

        def compile(text: str) -> None:
            job = inspection.job_for(self.checker, text)
            description_of(elaborate(self.checker.machinery, job, "warm", Trace()))

        for text in texts[:-1]:
            problem = attempt(partial(self.remembering, "proof", text, partial(compile, text)))
            if not problem or problem.reason != "compile_error":
                return text
        return texts[-1]

    def submissions_of(self, theorem: Module, sha256: str) -> Sequence[Submission]:
        with self._project.database.reading() as session:
            return queries.same_bytes(session, theorem.id, sha256) if theorem.id and sha256 else []

    def submit(self, theorem: Module, text: str) -> Submission:
        sent = judging.prepare(self._project, theorem.uid, text.encode(), "prove", None)
        return submitting.enqueue(self._project, self.author.id, sent, None)[0]

    def objection(self, submission: Submission) -> Problem | None:
        """Reads a judged submission again, and returns why it was rejected, or None if it was accepted."""
        with self._project.database.reading() as session:
            judged = session.get_one(Submission, submission.id)
        if judged.status in wire.ACCEPTING:
            return None
        return Problem(judged.reason, judged.error_message, is_passing=judged.status == "ERROR")

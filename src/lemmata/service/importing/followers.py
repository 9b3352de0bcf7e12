"""Moves the work that rests on imported files, such as agents' statements and proofs, to what has replaced them.

It finds what is left to move from the graph alone, so the next import finishes for one that was interrupted.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec import structs

from lemmata import cancellation
from lemmata.activity import doing
from lemmata.graph.tasks import reached
from lemmata.layout import DEFINITION_PREFIX, decode, slug_of
from lemmata.lean.headers import with_imports
from lemmata.lean.negation import without_derivation
from lemmata.service.core import origins
from lemmata.service.core.lockfile import digest_of
from lemmata.service.core.project import Project
from lemmata.service.core.runner import Runner
from lemmata.service.importing.history import History
from lemmata.service.importing.memo import Problem
from lemmata.service.importing.outlines import Reader
from lemmata.service.importing.placement import Placement
from lemmata.service.importing.registrar import Registrar, as_problem, attempt
from lemmata.service.importing.report import Report
from lemmata.service.proofs import submitting
from lemmata.service.proofs.judging import Attempt
from lemmata.service.team import rights
from lemmata.store import origin_queries, queries
from lemmata.store.tables import Module, Submission

_IMPORT_LINE = re.compile(r"(?m)^(\w+ )*import .*\n")
_WORD = re.compile(r"[\w'!?]+")


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_IMPORT_LINE.sub("", text)))


def _is_named(name: str, words: set[str]) -> bool:
    """Returns whether a text may use this name. It is only a guess: Lean judges the file."""
    return name.rpartition(".")[2] in words


def is_imported(proof: Submission, target: Module) -> bool:
    """Returns whether a proof is the source's own, or was."""
    origin = origins.read(target.origin)
    return origin is not None and proof.sha256 in (origin.proof, *origin.earlier_proofs)


class Followers:
    """A module is displaced if it has a next version, or the source declares its names elsewhere now."""

    def __init__(
        self,
        project: Project,
        runner: Runner,
        reader: Reader,
        registrar: Registrar,
        history: History,
        placement: Placement,
        report: Report,
    ) -> None:
        self._project, self._runner, self._reader, self._registrar = project, runner, reader, registrar
        self._history, self._placement, self._report = history, placement, report
        with project.database.reading() as session:
            self._rows = {row.module: row for row in origin_queries.standing(session)} | registrar.written
            proofs = [proof for proof in origin_queries.proofs(session) if not rights.is_probes(session, proof)]
        by_id = {row.id: row for row in self._rows.values()}
        self._proofs = defaultdict[str, list[tuple[Submission, Module]]](list)
        """By the latest version of its theorem, each proof with its own."""
        for proof in proofs:
            self._proofs[self._latest(by_id[proof.theorem_id].module)].append((proof, by_id[proof.theorem_id]))
        self.left = dict(history.unclaimed)
        """The latest versions that the source no longer has."""
        self._elsewhere = {module: found for module in self.left if (found := self._new_home(module)) is not None}
        """Those of them whose declarations are in other modules now, with those modules."""
        self._holders = {
            name: module
            for module, row in self.left.items()
            if row.kind == "definition" and module not in self._elsewhere
            for name in history.origins[module].declarations
        } | placement.holders
        self._was_library = {name for row in history.rows.values() for name in row.imports if name in placement.grounds}
        """The source modules that an earlier import took from the library."""
        self._touched = set(self._was_library)
        """The modules that are displaced, or import one that is."""
        for module, row in self._rows.items():
            is_displaced = module in history.rows and (self._latest(module) != module or module in self._elsewhere)
            if is_displaced or not self._touched.isdisjoint(row.imports):
                self._touched.add(module)
        self._tried: set[str] = set()
        self._due: list[str] = []
        """The theorems whose proofs are to be moved."""
        self._rescues: dict[str, str | None] = {}
        self.used = self._used()
        """Those of `left` that someone's work uses."""

    def _latest(self, module: str) -> str:
        while True:
            successor = self._registrar.successors.get(module)
            if module in self._rows and self._rows[module].replaced_by in self._rows:
                successor = self._rows[module].replaced_by
            if not successor:
                return module
            module = successor

    def _row(self, module: str) -> Module:
        return self._registrar.written.get(module) or self._rows[module]

    def _new_home(self, module: str) -> list[str] | None:
        """Returns the modules that have taken over from one, or None if it can stay beside the source's."""
        finished = self._history.finished.get(self._history.file_of(module))
        if finished and self._reader.finished[finished]:
            return [finished]
        if not (names := self._history.origins[module].declarations):
            return []  # an old notation would clash with the new
        return [self._placement.holders[name] for name in names if name in self._placement.holders] or None

    def _is_in_library(self, module: str) -> bool:
        return any(home in self._reader.finished for home in self._elsewhere.get(self._latest(module), ()))

    def _used(self) -> set[str]:
        def uses(module: str) -> Iterator[str]:
            if (module not in self._history.rows and module not in self._registrar.written) or module in self.left:
                yield from self._row(module).imports
            for proof, target in self._proofs.get(module, ()):
                if module in self.left or not is_imported(proof, target):
                    yield from proof.details["child_modules"]
                    yield from (name for name in proof.details["imports"] if name.startswith(DEFINITION_PREFIX))

        def onward(module: str) -> Iterator[str]:
            latest = map(self._latest, uses(module))
            return (name for name in latest if name in self.left and name not in self._elsewhere)

        current = [module for module in self._rows if module not in self.left and self._latest(module) == module]
        return self.left.keys() & reached(current, onward)

    def carry(self) -> None:
        """Gives a next version to each file that rests on what has been displaced, and tries the proofs again."""
        ours = self._placement.modules | self._history.rows.keys()
        for module in list(self._rows):
            if self._latest(module) == module and module not in self.left:
                if module in ours:
                    self._due.append(module)
                else:
                    self._current(module)
            elif module in self.used and module not in self._elsewhere:
                self._current(module)
        sent: list[tuple[Submission, Module, Submission]] = []
        for module in self._due:  # which grows
            cancellation.check()
            sent += self._resend_proofs_of(module)
        with doing("Trying proofs against the new versions", len(sent)) as activity:
            for (old, theorem, _), new in zip(sent, self._runner.settle([new for *_, new in sent]), strict=True):
                problem = self._registrar.objection(new)
                self._note_proof(old, theorem, problem)
                if not problem and not old.stale_reason and old.theorem_id == theorem.id:
                    self._project.set_stale([old.id], "restated")
                activity.done += 1

    def _note_proof(self, proof: Submission, theorem: Module, problem: Problem | None) -> None:
        self._report.change(
            "not_carried" if problem else "carried",
            theorem,
            f"{proof.path} stays with the old version. {problem.message}" if problem else str(proof.path),
            kind="proof",
        )

    def _current(self, module: str) -> str:
        """Returns the latest version of a module that the source does not have, after moving it if need be."""
        module = self._latest(module)
        if module in self._tried or module in self._placement.modules or module not in self._rows:
            return module
        self._tried.add(module)
        row = self._row(module)
        if module in self._touched and module not in self._registrar.written:
            text = self._redirected(self._registrar.text_of(module), row.imports)
            origin = origins.read(row.origin)
            origin = structs.replace(origin, starter="", proof_key="") if origin and origin.starter else origin
            publish = partial(self._registrar.publish, module, text, origin, row)
            [result] = self._runner.each(self._registrar.author.id, attempt, [publish])
            if isinstance(result, Problem):
                self._report.change("not_carried", row, result.message)
            else:
                self._proofs[result.module] = self._proofs.pop(module, [])
                if module in self.left:
                    self.left[result.module] = result
                else:
                    self._report.change("carried", row)
        self._due.append(self._latest(module))
        return self._latest(module)

    def _moves(self, module: str, words: set[str]) -> list[str]:
        """Returns what a file with these words is to import in place of a module."""
        if module in self._was_library:
            ground = self._placement.grounds[module]
            theorems = (home for name, home in self._placement.theorems_under(ground) if _is_named(name, words))
            return [*ground.library, *ground.definitions, *theorems]
        if module not in self._rows:
            return [module]
        latest = self._latest(module)
        if latest not in self._elsewhere:
            return [self._current(latest)]
        below = [] if self._is_in_library(latest) else self._row(latest).imports
        return [*(new for old in below for new in self._moves(old, words)), *self._elsewhere[latest]]

    def _mentioned(self, imports: Sequence[str], words: set[str]) -> Iterator[str]:
        """Yields the modules that now declare what a file may have had from the old definition files beneath it."""
        for module in reached(imports, lambda name: self._rows[name].imports if name in self._rows else ()):
            is_gone = module in self._history.rows and module not in self._placement.modules
            if is_gone and module.startswith(DEFINITION_PREFIX) and not self._is_in_library(module):
                for name in self._history.origins[module].declarations:
                    if _is_named(name, words) and (holder := self._holders.get(name) or self._rescued(module)):
                        self.used.add(holder)
                        yield self._current(holder)

    def _redirected(self, text: str, imports: Sequence[str], also: Iterable[str] = ()) -> str:
        words = _words(text)
        moves = {module: self._moves(module, words) for module in imports}
        firsts = {module: new[0] if new else "Init" for module, new in moves.items()}
        rest = [*(each for new in moves.values() for each in new[1:]), *also, *self._mentioned(imports, words)]
        has = set(reached(firsts.values(), self._imports_of))
        added = [module for module in dict.fromkeys(rest) if module not in has]
        checker = self._registrar.checker
        return with_imports(checker.machinery.pool, checker.redirect_imports(text, firsts), added)

    def _imports_of(self, module: str) -> Sequence[str]:
        return self._row(module).imports if module in self._rows or module in self._registrar.written else ()

    def _rescued(self, module: str) -> str | None:
        """Returns a new file with the definitions that an old version had and the source has deleted."""
        if module not in self._rescues:
            self._rescues[module] = None
            if isinstance(result := attempt(partial(self._rescue, self._rows[module])), Module):
                self._rescues[module] = result.module
                self._report.change("kept", result, "The source has deleted it, and other work uses it.")
        return self._rescues[module]

    def _rescue(self, old: Module) -> Module:
        registrar, origin = self._registrar, self._history.origins[old.module]
        deleted = [name for name in origin.declarations if name not in self._holders]
        text, options = registrar.text_of(old.module), registrar.checker.machinery.library.options["Definitions"]
        with as_problem():
            outline = self._reader.outliner.outline(
                "Source.Kept", text, registrar.checker.header(text), options.as_text
            )
        data = text.encode()
        for command in reversed(outline.commands):
            if command.role == "content" and not any(constant.name in deleted for constant in command.constants):
                data = data[: command.start] + data[command.stop :].lstrip(b"\n")
        stem = DEFINITION_PREFIX + slug_of(deleted[0])[:60]
        names = (f"{stem}_kept{number or ''}" for number in range(100))
        module = next(name for name in names if not registrar.occupant(name, any_case=True))
        rest = [*self._moves(old.module, set()), *(self._holders[n] for n in origin.declarations if n in self._holders)]
        kept = structs.replace(origin, declarations=tuple(deleted), keys=(), doc="", retired=True)
        row = registrar.publish(module, self._redirected(data.decode(), old.imports, map(self._latest, rest)), kept)
        self._holders |= dict.fromkeys(deleted, row.module)
        return row

    def _resend_proofs_of(self, module: str) -> Iterator[tuple[Submission, Module, Submission]]:
        """Sends again each proof of a theorem that rests on something displaced. Yields those that are to be judged."""
        theorem = self._row(module)
        if theorem.kind != "problem" or (module in self._touched and module not in self._registrar.written):
            return
        is_sources = module in self._placement.modules
        proofs = [
            (p, target) for p, target in self._proofs.get(module, ()) if not (is_sources and is_imported(p, target))
        ]
        if not any(self._is_displaced(proof, target) for proof, target in proofs):
            return
        with self._project.database.reading() as session:
            contents = {proof.id: queries.content(session, proof.sha256) for proof, _ in proofs}
        texts = {id: decode(without_derivation(content), "The file") for id, content in contents.items()}
        # An earlier import has left copies that differ only in their imports. The last one counts.
        newest = {_IMPORT_LINE.sub("", texts[proof.id]): (proof, target) for proof, target in proofs}
        definitions = [name for name in theorem.imports if name.startswith(DEFINITION_PREFIX)]
        for proof, target in newest.values():
            if not self._is_displaced(proof, target):
                continue
            text = self._redirected(texts[proof.id], proof.details["imports"], definitions)
            if self._registrar.dry_run:
                if not self._registrar.submissions_of(theorem, digest_of(text.encode())):
                    self._note_proof(proof, theorem, None)
                continue
            if is_imported(proof, target):
                self._registrar.record_proof(theorem, text)
            sent = Attempt(theorem, text.encode(), proof.proof_type, self._project.settings.engine)
            resent = submitting.Resent(proof.deprecated_at, self._registrar.author)
            new, _ = submitting.enqueue(self._project, proof.author_id, sent, proof.explanation, resent=resent)
            if new.status == "PENDING":
                yield proof, theorem, new

    def _is_displaced(self, proof: Submission, target: Module) -> bool:
        return not self._touched.isdisjoint([target.module, *proof.details["imports"]])

    def latest(self, modules: Iterable[str]) -> set[str]:
        return set(map(self._latest, modules))

    def left_now(self) -> list[Module]:
        """Returns the latest versions of what the source no longer has."""
        return [row for module, row in self.left.items() if self._latest(module) == module]

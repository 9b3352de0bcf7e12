"""Submits the source's own proofs. A partly finished one becomes its theorem's starter, and a sketch over its holes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from lemmata import cancellation
from lemmata.activity import doing
from lemmata.lean.elaboration import Trace
from lemmata.lean.outline import Constant
from lemmata.lean.verdict import Rejection
from lemmata.service.core import origins
from lemmata.service.core.lockfile import Origin, digest_of
from lemmata.service.core.project import Project
from lemmata.service.core.runner import Runner
from lemmata.service.importing.history import History
from lemmata.service.importing.memo import Problem
from lemmata.service.importing.placement import Ground, Placement
from lemmata.service.importing.registrar import Registrar, attempt
from lemmata.service.importing.report import Report
from lemmata.service.importing.source import Piece, Source
from lemmata.service.importing.writer import Writer
from lemmata.service.proofs.judging import Attempt
from lemmata.service.statements import split_plan
from lemmata.store.tables import Module, Submission


@dataclass(frozen=True, eq=False)
class Stated:
    piece: Piece
    constant: Constant
    theorem: Module
    ground: Ground

    @property
    def origin(self) -> Origin:
        origin = origins.read(self.theorem.origin)
        assert origin
        return origin


class Prover:
    def __init__(
        self,
        project: Project,
        runner: Runner,
        registrar: Registrar,
        history: History,
        placement: Placement,
        report: Report,
    ) -> None:
        self._project, self._runner, self._registrar, self._history = project, runner, registrar, history
        self._placement, self._plan, self._report = placement, placement.plan, report
        self._writer = Writer(self._plan, placement.is_usable)
        self.unsettled: dict[str, Module] = {}
        """By module, the theorems whose new proof may pass next time. They keep the proof and holes that they had."""
        self._holes: dict[str, list[Module]] = {}
        """The statements for the holes of each theorem, as earlier imports left them."""
        for module, row in history.unclaimed.items():
            if parent := history.origins[module].hole_of:
                self._holes.setdefault(parent, []).append(row)

    def prove(self, source: Source, stated: Sequence[Stated]) -> None:
        due = [entry for entry in stated if self._needs_judging(entry)]
        finished, author = [entry for entry in due if not entry.piece.holds_sorry], self._registrar.author.id
        with doing(f"Judging the proofs of {source.module}", len(due)) as activity:
            work = [partial(self._proof, entry) for entry in finished]
            texts = dict(zip(finished, self._runner.each(author, attempt, work), strict=True))
            for entry in due:
                if entry.piece.holds_sorry:  # one at a time, since two proofs may have the same hole
                    [texts[entry]] = self._runner.each(author, attempt, [partial(self._sketch, entry)])
            # Only now, or which statements fill the holes would depend on how soon the verdicts come.
            results = {entry: self._submit(entry, text) for entry, text in texts.items()}
            submissions = [result for result in results.values() if isinstance(result, Submission)]
            for _ in self._runner.settle(submissions):
                activity.done += 1
        for entry in due:
            result = results[entry]
            problem = result if isinstance(result, Problem) else self._registrar.objection(result)
            if problem and problem.is_passing:
                self.unsettled[entry.theorem.module] = entry.theorem
            if not problem:
                self._report.note(entry.piece, entry.constant, "sketch", entry.theorem)
            elif not entry.piece.holds_sorry:
                self._report.note(entry.piece, entry.constant, "leaf", entry.theorem, problem)

    def _needs_judging(self, entry: Stated) -> bool:
        """Returns whether the source has a proof that the graph lacks. Otherwise it notes the outcome."""
        piece, constant, theorem = entry.piece, entry.constant, entry.theorem
        problem = Problem("source_error", piece.command.error) if piece.command.error else None
        is_open = not problem and self._plan.has_no_proof(piece, constant)
        if not (problem or is_open):
            problem = self._placement.unmet(self._plan.proof_needs(piece, constant), "Its proof")
        if problem and problem.is_temporary:
            self.unsettled[theorem.module] = theorem
            self._report.note(piece, constant, "leaf", theorem, problem)
            return False
        key = "" if problem or is_open else self._plan.proof_key(piece, constant)
        was_known = (before := self._history.origins.get(theorem.module)) and before.keys
        if key != entry.origin.proof_key and was_known:
            self._report.change("proof_changed", theorem, "" if key else "It has no proof now.")
        if not key:
            self._registrar.record_proof(theorem, "", proof_key="", starter="")
            self._report.note(piece, constant, "leaf", theorem, problem)
            return False
        is_kept = key == entry.origin.proof_key and self._keep_standing_proof(entry)
        if is_kept or self._registrar.dry_run:
            self._report.note(piece, constant, "sketch", theorem)
        return not (is_kept or self._registrar.dry_run)

    def _keep_standing_proof(self, entry: Stated) -> bool:
        """Returns whether the proof of an earlier import still counts, and imports nothing that has gone."""
        sent = self._registrar.submissions_of(entry.theorem, entry.origin.proof)
        if not (proof := next((each for each in sent if each.path and not each.stale_reason), None)):
            return False
        imports = proof.details["imports"]
        own = [row for row in self._holes.get(entry.theorem.name, ()) if row.module in imports]
        holes = [row for row in own if self._placement.has_all(row.imports) and self._registrar.is_sound(row)]
        if not self._placement.has_all(set(imports).difference(row.module for row in holes)):
            return False
        for row in holes:
            self._keep_hole(entry, row)
        return True

    def _hole_origin(self, entry: Stated, name: str) -> Origin:
        origin = entry.origin
        return Origin(origin.project, origin.file, origin.line, (name,), hole_of=entry.theorem.name)

    def _keep_hole(self, entry: Stated, row: Module) -> None:
        if row.module in self._history.unclaimed:
            self._history.claim(row)
            self._registrar.record(row, self._hole_origin(entry, row.name))
        self._placement.modules.add(row.module)

    def _texts(self, entry: Stated) -> list[str]:
        pieces = self._plan.proof_pieces(entry.piece, entry.constant)
        needs = self._plan.proof_needs(entry.piece, entry.constant)
        settings = self._placement.settings(entry.ground, pieces, needs)
        return [self._writer.proof(pieces, entry.constant, setting) for setting in settings]

    def _submit(self, entry: Stated, text: str | Problem) -> Submission | Problem:
        cancellation.check()
        return text if isinstance(text, Problem) else attempt(partial(self._registrar.submit, entry.theorem, text))

    def _proof(self, entry: Stated) -> str:
        """Chooses one text only, so that only one attempt is on record."""
        registrar, texts = self._registrar, self._texts(entry)
        sent = [text for text in texts if registrar.submissions_of(entry.theorem, digest_of(text.encode()))]
        text = sent[0] if sent else registrar.first_that_compiles(texts)
        registrar.record_proof(
            entry.theorem, text, proof_key=self._plan.proof_key(entry.piece, entry.constant), starter=""
        )
        return text

    def _sketch(self, entry: Stated) -> str:
        registrar, texts = self._registrar, self._texts(entry)
        text = entry.origin.starter if entry.origin.starter in texts else registrar.first_that_compiles(texts)
        registrar.record_proof(
            entry.theorem, "", proof_key=self._plan.proof_key(entry.piece, entry.constant), starter=text
        )
        plan = self._split(entry, text, {})
        reused = {part.module for part in plan.parts if part.row}
        old = {
            row.name: row for row in self._holes.get(entry.theorem.name, ()) if row.module in self._history.unclaimed
        }
        old = {name: row for name, row in old.items() if row.module not in reused}
        if old and len(reused) < len(plan.parts):  # a hole that has changed keeps its name, and its agents' proofs
            plan = self._split(entry, text, {name: registrar.next_module(row) for name, row in old.items()})
        for part in plan.parts:
            if part.row:
                self._keep_hole(entry, part.row)
                continue
            assert part.compiled
            origin = self._hole_origin(entry, part.name)
            self._placement.modules.add(registrar.register(part.compiled, part.text, origin, old.get(part.name)).module)
            if part.name in old:
                self._history.claim(old[part.name])
        registrar.record_proof(entry.theorem, plan.sketch)
        return plan.sketch

    def _split(self, entry: Stated, text: str, vacant: dict[str, str]) -> split_plan.Plan:
        own = {row.module for row in self._holes.get(entry.theorem.name, ())}
        files = {source.path for source in self._plan.sources if source.module in entry.ground.sources}

        def may_reuse(row: Module) -> bool:
            """A hole is filled only by what stands before it, so that the sketch can go back into the source."""
            origin = origins.read(row.origin)
            if row.module not in self._placement.modules or not origin:
                return row.module in own and self._placement.has_all(row.imports)
            is_earlier = origin.line < entry.origin.line if origin.file == entry.origin.file else origin.file in files
            return is_earlier or row.module in own

        def make() -> split_plan.Plan:
            sent = Attempt(entry.theorem, text.encode(), "prove", self._project.settings.engine)
            plan = split_plan.Plan(self._project, self._registrar.checker, sent, Trace(), False, vacant, may_reuse)
            try:
                plan.make()
            except split_plan.Unliftable as error:
                raise Rejection(
                    "FAILED", "unliftable_hole", error.obstacles[0].message, False, entry.theorem.name
                ) from None
            return plan

        return self._registrar.remembering(f"split {entry.theorem.module}", text, make)

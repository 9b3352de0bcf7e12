"""Carries the pieces of each source file over, in order, and goes on past those that fail."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import TypeVar

from lemmata.activity import Activity, doing
from lemmata.errors import BadInput
from lemmata.layout import DEFINITION_PREFIX, slug_of
from lemmata.lean.checker import Checker
from lemmata.lean.outline import Constant
from lemmata.service.core.project import Project
from lemmata.service.core.runner import Runner
from lemmata.service.importing.placement import Ground, Placement
from lemmata.service.importing.plan import Plan
from lemmata.service.importing.registrar import Problem, Registrar
from lemmata.service.importing.report import Report
from lemmata.service.importing.source import Piece, Source
from lemmata.service.importing.writer import Writer
from lemmata.store.tables import Module, Submission, User

T = TypeVar("T")


@dataclass(frozen=True)
class _Stated:
    piece: Piece
    constant: Constant
    theorem: Module
    ground: Ground


def _attempt(work: Callable[[], T]) -> T | Problem:
    try:
        return work()
    except Problem as problem:
        return problem
    except BadInput as error:
        return Problem("bad_input", str(error))


class Carrier:
    def __init__(
        self, project: Project, checker: Checker, runner: Runner, author: User, plan: Plan, activity: Activity
    ) -> None:
        self._project, self._checker, self._runner, self._author = project, checker, runner, author
        self._plan, self._activity = plan, activity
        self._registrar = Registrar(project, checker, author)
        self._placement = Placement(checker, plan)
        self._writer = Writer(plan, self._placement.is_usable)
        self.report = Report(plan)

    def carry(self, source: Source, originals: dict[str, str]) -> None:
        """Registers and proves what one source file holds. `originals` has the fingerprint of each theorem."""
        ground, stated = self._placement.start(source), []
        for group in self._groups(source):
            if group[0] in self._plan.theorems:
                stated += self._state(group, ground, originals)
            else:
                ground = self._define(group, ground)
            self._activity.done += sum(piece.command.role == "content" for piece in group)
        self._placement.grounds[source.module] = ground
        with doing(f"Judging the proofs of {source.module}", len(stated)) as activity:
            self._prove(stated, activity)

    def _groups(self, source: Source) -> Iterator[list[Piece]]:
        """Yields groups of definitions that share a file, or of theorems that can be stated side by side."""
        group: list[Piece] = []
        made: set[str] = set()
        for piece in source.pieces:
            command = piece.command
            if command.role == "example":
                self.report.note(piece, None, "omitted", problem=Problem("example", "An example has no name."))
            elif command.error and command.role not in ("content", "query"):
                self._lose(piece, Problem("source_error", command.error))
            elif command.role in ("content", "prose"):
                is_theorem = piece in self._plan.theorems
                if group and (is_theorem != (group[0] in self._plan.theorems) or self._waits_for(piece, made)):
                    yield group
                    group, made = [], set()
                group.append(piece)
                made.update(constant.id for constant in piece.named if is_theorem)
        if group:
            yield group

    def _waits_for(self, piece: Piece, made: set[str]) -> bool:
        if not made:
            return False
        needs = [self._plan.statement_needs(piece, declaration) for declaration in piece.command.declarations]
        return not made.isdisjoint(self._placement.context_needs(piece).union(*needs))

    def _lose(self, piece: Piece, problem: Problem) -> None:
        self._placement.broken.add(piece)
        self._placement.lost.update(constant.id for constant in piece.named)
        constants: list[Constant | None] = [constant for _, constant in piece.declared]
        for constant in constants or [None]:
            self.report.note(piece, constant, "lost", problem=problem)

    def _unmet(self, needs: set[str], subject: str = "It") -> Problem | None:
        lost = self._placement.first_lost(needs)
        return Problem("needs_lost", f"{subject} needs `{lost.name}`, which was not carried over.") if lost else None

    def _unfit_to_define(self, piece: Piece) -> Problem | None:
        if piece.command.error:
            return Problem("source_error", piece.command.error)
        if piece.holds_sorry:
            return Problem("sorry_in_definition", "A definition may not hold a `sorry`. Make the gap a lemma.")
        if any(constant.is_axiom for constant in piece.command.constants):
            return Problem("declares_axiom", "It declares an axiom that cannot be made a statement.")
        return self._unmet(self._plan.needs(piece))

    def _define(self, pieces: list[Piece], ground: Ground) -> Ground:
        while True:
            for piece in pieces:
                if piece not in self._placement.broken and (problem := self._unfit_to_define(piece)):
                    self._lose(piece, problem)
            pieces = [piece for piece in pieces if piece not in self._placement.broken]
            content = [piece for piece in pieces if piece.command.role == "content"]
            if not content:
                return ground
            result, held = self._publish_definitions(pieces, ground)
            if isinstance(result, Module):
                ground = self._placement.extend(ground, result.module)
                for piece in held:
                    for _, constant in piece.declared:
                        self.report.note(piece, constant, "definition", result)
                pieces = [piece for piece in content if piece not in held]
            elif culprits := held or (content if len(content) == 1 else []):
                self._lose(culprits[0], result)
            else:
                half = len(content) // 2
                return self._define(content[half:], self._define(content[:half], ground))

    def _publish_definitions(self, pieces: list[Piece], ground: Ground) -> tuple[Module | Problem, list[Piece]]:
        """Returns a module and the pieces that it holds; or a problem, and the piece at fault if that is known."""
        first = next(piece for piece in pieces if piece.command.role == "content")
        for module in self._definition_modules(first):
            if not (existing := self._registrar.occupant(module)):
                break
            # An earlier run wrote this file if it has the same text and stands on the same files.
            text = self._project.lean.registry.text_of(existing.module)
            held = [piece for piece in pieces if f"{self._writer.whole(piece)}\n" in text]
            below = self._checker.modules.scope((existing.module,)).names[:-1]
            if first in held and self._placement.modules.issuperset(below):
                return existing, held
        needs = set[str]().union(*map(self._plan.needs, pieces))
        for setting in self._placement.settings(ground, pieces, needs):
            written = self._writer.definitions(pieces, setting)
            result = _attempt(partial(self._registrar.publish, module, written.content))
            if isinstance(result, Module):
                return result, pieces
            problem, culprit = result, written.piece_at(result.line)
            if problem.reason != "compile_error":
                break
        return problem, [culprit] if culprit and (culprit in pieces or culprit.command.role == "context") else []

    def _definition_modules(self, first: Piece) -> Iterator[str]:
        """Yields names for a file, after its first piece, so that edits elsewhere in the source do not rename it."""
        digest = hashlib.sha256(self._writer.whole(first).encode()).hexdigest()[:6]
        names = [".".join(constant.parts) for _, constant in first.declared]
        stem = DEFINITION_PREFIX + slug_of(names[0] if names else f"{first.source.module}_{digest}")[:60]
        return (f"{stem}_{number}" if number > 1 else stem for number in count(1))

    def _state(self, pieces: list[Piece], ground: Ground, originals: dict[str, str]) -> list[_Stated]:
        def refuse(problem: Problem) -> Module:
            raise problem

        plan, work = self._plan, []
        declared = [(piece, declaration, constant) for piece in pieces for declaration, constant in piece.declared]
        for piece, declaration, constant in declared:
            needs = plan.statement_needs(piece, declaration)
            problem = self._unmet(needs, "Its statement")
            if constant.id not in originals:
                problem = Problem("type_unknown", "The original's type could not be read back, to compare it.")
            if constant.type_holds_sorry:
                error = piece.command.error
                problem = Problem("source_error" if error else "sorry_in_type", error or "Its type holds a `sorry`.")
            texts = [
                self._writer.statement(piece, declaration, setting)
                for setting in self._placement.settings(ground, [piece], needs)
            ]
            state = partial(self._registrar.state, plan.module(constant), plan.name(constant))
            work.append(partial(refuse, problem) if problem else partial(state, originals[constant.id], texts))
        stated = []
        results = list(self._runner.each(self._author.id, _attempt, work))
        for (piece, _, constant), result in zip(declared, results, strict=True):
            companions = piece.named if len(piece.declared) == 1 else [constant]
            if isinstance(result, Module):
                self._placement.house(piece, companions, result.module)
                self.report.note(piece, constant, "leaf", result)
                stated.append(_Stated(piece, constant, result, ground))
            elif module := self._keep_with_proof(piece, ground, result):
                self._placement.house(piece, companions, module.module)
                self.report.note(piece, constant, "definition", module, result)
            else:
                self._placement.lost.update(companion.id for companion in companions)
                self.report.note(piece, constant, "lost", problem=result)
        return stated

    def _keep_with_proof(self, piece: Piece, ground: Ground, problem: Problem) -> Module | None:
        """Puts a lemma that cannot be a statement whole into a definition file, unless it is an unused namesake."""
        is_rival = problem.reason == "name_taken" and self._plan.used.isdisjoint(c.id for c in piece.named)
        if is_rival or len(piece.declared) > 1 or self._unfit_to_define(piece):
            return None
        result, _ = self._publish_definitions([piece], ground)
        return result if isinstance(result, Module) else None

    def _prove(self, stated: list[_Stated], activity: Activity) -> None:
        proved, work = [], []
        for entry in stated:
            piece, needs = entry.piece, self._plan.needs(entry.piece)
            problem = Problem("source_error", piece.command.error) if piece.command.error else None
            if not problem and (piece.holds_sorry or entry.constant.is_axiom):
                continue
            if problem := problem or self._unmet(needs, "Its proof"):
                self.report.note(piece, entry.constant, "leaf", entry.theorem, problem)
                continue
            settings = self._placement.settings(entry.ground, [piece], needs)
            texts = [self._writer.proof(piece, entry.constant, setting) for setting in settings]
            proved.append(entry)
            work.append(partial(self._registrar.submit, entry.theorem, texts))
        results: list[Submission | Problem] = list(self._runner.each(self._author.id, _attempt, work))
        verdicts = self._runner.settle([result for result in results if isinstance(result, Submission)])
        for entry, result in zip(proved, results, strict=True):
            problem = result if isinstance(result, Problem) else self._registrar.objection(next(verdicts))
            self.report.note(entry.piece, entry.constant, "leaf" if problem else "sketch", entry.theorem, problem)
            activity.done += 1

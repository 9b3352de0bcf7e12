"""Carries the pieces of each source file over, in order, and goes on past those that fail.

What an earlier import has registered stays if its words, its meaning and all that it imports are the same. Otherwise it
gets a next version.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

from msgspec import structs

from lemmata.activity import Activity
from lemmata.layout import DEFINITION_PREFIX, slug_of
from lemmata.lean.outline import Constant
from lemmata.service.core import origins
from lemmata.service.core.lockfile import Origin, digest_of
from lemmata.service.core.runner import Runner
from lemmata.service.importing.history import History
from lemmata.service.importing.memo import Problem
from lemmata.service.importing.placement import Ground, Placement
from lemmata.service.importing.plan import Plan
from lemmata.service.importing.prover import Stated
from lemmata.service.importing.registrar import Registrar, attempt
from lemmata.service.importing.report import Report
from lemmata.service.importing.source import Piece, Source
from lemmata.service.importing.writer import Writer
from lemmata.service.statements import twins
from lemmata.store.tables import Module

_NO_VALUE = "A definition with a `sorry` is carried only if its type is written out and provably has a value."


def _content(pieces: Sequence[Piece]) -> list[Piece]:
    return [piece for piece in pieces if piece.command.role == "content"]


class Carrier:
    def __init__(
        self, runner: Runner, registrar: Registrar, history: History, placement: Placement, report: Report, name: str
    ) -> None:
        """Carries the sources of `placement`'s plan. `name` is their project's."""
        self._runner, self._registrar, self._history, self._project_name = runner, registrar, history, name
        self._placement, self._report = placement, report
        self._plan: Plan = placement.plan
        self._writer = Writer(self._plan, placement.is_usable)
        self._held: set[Piece] = set()
        self.unsettled: set[str] = set()
        """The files in which something failed that may pass next time."""

    def carry(self, source: Source, activity: Activity) -> list[Stated]:
        """Registers what one source file holds, and returns its statements."""
        ground, stated = self._placement.start(source), []
        for group in self._groups(source):
            if group[0] in self._plan.theorems:
                stated += self._state(group, ground)
            else:
                ground = self._define(group, ground)
            activity.done += len(_content(group))
        self._placement.grounds[source.module] = ground
        return stated

    def _groups(self, source: Source) -> Iterator[list[Piece]]:
        """Yields groups of definitions that share a file, or of theorems that can be stated side by side."""
        group: list[Piece] = []
        made: set[str] = set()
        for piece in source.pieces:
            command = piece.command
            if command.role == "example":
                self._report.note(piece, None, "omitted", problem=Problem("example", "An example has no name."))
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
        needs = [self._plan.statement_needs(piece, constant) for constant in piece.written]
        return not made.isdisjoint(self._placement.context_needs(piece).union(*needs))

    def _lose(self, piece: Piece, problem: Problem) -> None:
        self._placement.broken.add(piece)
        self._placement.lose(piece.named, problem)
        if piece in self._plan.placeholders and problem.reason == "compile_error":
            problem = Problem("sorry_in_definition", _NO_VALUE)
        constants: list[Constant | None] = [constant for _, constant in piece.declared]
        for constant in constants or [None]:
            self._note_loss(piece, constant, problem)

    def _note_loss(self, piece: Piece, constant: Constant | None, problem: Problem) -> None:
        self._report.note(piece, constant, "lost", problem=problem)
        if problem.is_temporary:
            self.unsettled.add(piece.source.path)

    def _is_reusable(self, old: Module) -> bool:
        imports = (module for module in old.imports if not self._may_return(module))
        return self._placement.has_all(imports) and self._registrar.is_sound(old)

    def _may_return(self, module: str) -> bool:
        """Returns whether a definition file is missing only while its source has an error, and so stays as it is."""
        history, row = self._history, self._history.unclaimed.get(module)
        if not row or row.kind != "definition" or history.file_of(module) not in self.unsettled:
            return False
        has_moved = any(name in self._placement.holders for name in history.origins[module].declarations)
        return not has_moved and self._is_reusable(row)

    def _origin(self, pieces: Sequence[Piece], constants: Sequence[Constant], keys: Sequence[str]) -> Origin:
        doc = "\n\n".join(constant.doc.strip() for constant in constants if constant.doc.strip())
        names = tuple(constant.name for constant in constants)
        return Origin(self._project_name, pieces[0].source.path, pieces[0].command.line, names, doc, tuple(keys))

    def _settle(self, old: Module | None, new: Module, origin: Origin) -> None:
        """Takes note that `new` stands for the source's text, in place of `old`, which may be the same."""
        if old:
            self._history.claim(old)
        before = origins.read(old.origin) if old else None
        if not old or (before and before.retired):
            self._report.change("added", new)
        elif new is not old:
            is_same = before and before.keys == origin.keys
            self._report.change(
                "restated", new, "What it imports has changed." if is_same else "Its text or meaning has changed."
            )
        elif before and before.doc != origin.doc:
            self._report.change("described", new)
        if before and new is old:
            proof = {key: getattr(before, key) for key in ("proof_key", "proof", "earlier_proofs", "starter")}
            origin = structs.replace(origin, **proof)
        self._registrar.record(new, origin)

    # Definitions

    def _unfit_to_define(self, piece: Piece) -> Problem | None:
        if piece.command.error:
            return Problem("source_error", piece.command.error)
        if piece.holds_sorry and piece not in self._plan.placeholders:
            return Problem("sorry_in_definition", _NO_VALUE)
        if any(constant.is_axiom for constant in piece.command.constants):
            return Problem("declares_axiom", "It declares an axiom that cannot be made a statement.")
        return self._placement.unmet(self._plan.needs(piece))

    def _define(self, pieces: list[Piece], ground: Ground) -> Ground:
        """Places the definition files that an earlier import has left for these pieces, and writes the others."""
        fresh: list[Piece] = []
        for piece in pieces:
            if piece in self._held:
                continue
            if found := self._unchanged_file_from(piece):
                old, held = found
                ground, fresh = self._write(fresh, ground), []
                is_fit = not any(map(self._unfit_to_define, held))
                if is_fit and old.module in self._history.unclaimed and self._is_reusable(old):
                    self._settle(old, old, self._origin_of_file(held))
                    ground = self._place(old, held, ground)
                    continue
            fresh.append(piece)
        return self._write(fresh, ground)

    def _unchanged_file_from(self, first: Piece) -> tuple[Module, list[Piece]] | None:
        """Returns a definition file that starts with this piece and whose commands are all still there, and those."""
        if first.command.role != "content":
            return None
        key = self._plan.definition_key(first)
        for old in self._history.definition_files(first.source, [], [key]):
            keys = self._history.origins[old.module].keys
            if keys[0] == key and (held := self._plan.find_run(first, keys)) and self._held.isdisjoint(held):
                return old, held
        return None

    def _origin_of_file(self, pieces: Sequence[Piece]) -> Origin:
        content = _content(pieces)
        constants = [constant for piece in content for constant in piece.written]
        return self._origin(content, constants, [self._plan.definition_key(piece) for piece in content])

    def _place(self, module: Module, pieces: Sequence[Piece], ground: Ground) -> Ground:
        self._held.update(pieces)
        for piece in pieces:
            for _, constant in piece.declared:
                self._report.note(piece, constant, "definition", module)
        self._placement.hold(pieces, module.module)
        return self._placement.extend(ground, module.module)

    def _write(self, pieces: list[Piece], ground: Ground) -> Ground:
        while True:
            for piece in pieces:
                if piece not in self._placement.broken and (problem := self._unfit_to_define(piece)):
                    self._lose(piece, problem)
            pieces = [piece for piece in pieces if piece not in self._placement.broken]
            if not (content := _content(pieces)):
                return ground
            result, culprit = self._publish_definitions(pieces, ground)
            if isinstance(result, Module):
                return self._place(result, pieces, ground)
            if culprit or len(content) == 1:
                self._lose(culprit or content[0], result)
            else:
                half = len(content) // 2
                return self._write(content[half:], self._write(content[:half], ground))

    def _publish_definitions(self, pieces: list[Piece], ground: Ground) -> tuple[Module | Problem, Piece | None]:
        """Returns the module that holds these pieces; or a problem, and the piece at fault if that is known."""
        first, origin = _content(pieces)[0], self._origin_of_file(pieces)
        needs = set[str]().union(*map(self._plan.needs, pieces))
        texts = [self._writer.definitions(pieces, each) for each in self._placement.settings(ground, pieces, needs)]
        hashes = {digest_of(text.content.encode()) for text in texts}
        old = next(iter(self._history.definition_files(first.source, origin.declarations, origin.keys)), None)
        module = old.module if old else ""
        for module in () if old else self._definition_modules(first):
            occupant = self._registrar.occupant(module, any_case=True)
            if not occupant or (not occupant.origin and occupant.sha256 in hashes):
                old = occupant
                break
        before = origins.read(old.origin) if old else None
        if old and (old.sha256 in hashes or (before and before.keys == origin.keys)) and self._is_reusable(old):
            self._settle(old, old, origin)
            return old, None
        for written in texts:
            result = attempt(partial(self._registrar.publish, module, written.content, origin, old))
            if isinstance(result, Module):
                self._settle(old, result, origin)
                return result, None
            problem, culprit = result, written.piece_at(result.line)
            if problem.reason != "compile_error":
                break
        return problem, culprit if culprit and (culprit in pieces or culprit.command.role == "context") else None

    def _definition_modules(self, first: Piece) -> Iterator[str]:
        """Yields names for a file, after its first piece, so that edits elsewhere in the source do not rename it."""
        digest = digest_of(self._writer.whole(first).encode())[:6]
        names = [".".join(constant.parts) for _, constant in first.declared]
        stem = DEFINITION_PREFIX + slug_of(names[0] if names else f"{first.source.module}_{digest}")[:60]
        return (f"{stem}_{number}" if number > 1 else stem for number in count(1))

    # Theorems

    def _state(self, pieces: list[Piece], ground: Ground) -> list[Stated]:
        """States the theorems of some pieces, and then their twins, whose files import them."""
        theorems = [(piece, constant) for piece in pieces for constant in piece.written]
        originals = [entry for entry in theorems if entry[1].id not in self._plan.twins]
        copies = [entry for entry in theorems if entry[1].id in self._plan.twins]
        stated = []
        for wanted in (originals, copies):
            batch = [entry for entry in wanted if entry[0] not in self._held]
            work = [partial(self._statement, piece, constant, ground) for piece, constant in batch]
            results = list(self._runner.each(self._registrar.author.id, attempt, work))
            for (piece, constant), result in zip(batch, results, strict=True):
                companions = self._plan.companions(piece, constant)
                if not isinstance(result, Problem):
                    old, module, origin = result
                    self._settle(old, module, origin)
                    self._placement.house(piece, companions, module.module)
                    self._report.note(piece, constant, "leaf", module)
                    stated.append(Stated(piece, constant, module, ground))
                elif not self._keep_with_proof(piece, constant, ground, result):
                    self._placement.lose(companions, result)
                    self._note_loss(piece, constant, result)
        return stated

    def _statement(self, piece: Piece, constant: Constant, ground: Ground) -> tuple[Module | None, Module, Origin]:
        """Returns the statement that had this theorem's name, the one that has it now, and its origin."""
        plan, registrar = self._plan, self._registrar
        if constant.type_holds_sorry:
            error = piece.command.error
            raise Problem("source_error" if error else "sorry_in_type", error or "Its type holds a `sorry`.")
        if not (fingerprints := twins.fingerprints_of(constant, piece.source.fingerprints)):
            raise Problem("type_unknown", "The original's type could not be read back, to compare it.")
        needs = plan.statement_needs(piece, constant)
        if problem := self._placement.unmet(needs, "Its statement"):
            raise problem
        origin = self._origin([piece], [constant], [plan.statement_key(piece, constant)])
        if old := registrar.occupant(plan.module(constant)):
            before = origins.read(old.origin)
            is_same = before.keys == origin.keys if before and before.keys else registrar.has_type(old, fingerprints)
            if is_same and self._is_reusable(old):
                return old, old, origin
            if not (is_same or before):
                raise Problem("name_taken", f"`{old.name}` is registered with another type. See `lemmata restate`.")
        settings = self._placement.settings(ground, [piece], needs)
        texts = [text for setting in settings for text in self._writer.statements(piece, constant, setting)]
        return (
            old,
            registrar.state(plan.module(constant), plan.name(constant), fingerprints, texts, origin, old),
            origin,
        )

    def _keep_with_proof(self, piece: Piece, constant: Constant, ground: Ground, problem: Problem) -> bool:
        """Puts a lemma that cannot be a statement whole into a definition file, unless it is an unused namesake."""
        is_rival = problem.reason == "name_taken" and self._plan.used.isdisjoint(c.id for c in piece.named)
        is_alone = len(piece.declared) <= 1 and constant is piece.written[0]
        if is_rival or problem.is_passing or not is_alone or self._unfit_to_define(piece):
            return False
        module, _ = self._publish_definitions([piece], ground)
        if not isinstance(module, Module):
            return False
        self._held.add(piece)
        self._placement.house(piece, piece.named, module.module)
        self._placement.hold([piece], module.module)
        for each in piece.written:
            self._report.note(piece, each, "definition", module, problem)
        return True

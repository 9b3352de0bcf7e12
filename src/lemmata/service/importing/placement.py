"""Where each constant has gone so far, and so what the next file must import."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from lemmata.lean.checker import Checker
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.names import root_of
from lemmata.lean.outline import Constant
from lemmata.service.importing.memo import Problem
from lemmata.service.importing.plan import Plan
from lemmata.service.importing.source import Frame, Piece, Source
from lemmata.service.importing.writer import Setting


@dataclass(frozen=True)
class Ground:
    """What stands before some point of the source, apart from its theorems."""

    library: tuple[str, ...]
    definitions: tuple[str, ...]
    """Each definition file imports those before it, so this has only the last ones."""
    sources: frozenset[str]


class Placement:
    def __init__(self, checker: Checker, plan: Plan) -> None:
        self._checker, self.plan = checker, plan
        self.grounds: dict[str, Ground] = {}
        """The ground at the end of each source file."""
        self.homes: dict[str, str] = {}
        """The module of each theorem. A file imports it only if it needs it."""
        self.holders: dict[str, str] = {}
        """The definition file of each definition, by its name in the source."""
        self.modules: set[str] = set()
        self.lost: set[str] = set()
        self._lost_for_now: set[str] = set()
        self.broken: set[Piece] = set()
        self._order = {id: number for number, id in enumerate(plan.constants)}
        self._attributed: list[Constant] = []

    def start(self, source: Source) -> Ground:
        def ground_of(module: str) -> Ground:
            if root_of(module) in WORKSPACE_ROOTS:
                self.modules.update(self._checker.modules.scope((module,)).names)
                return Ground((), (module,), frozenset())
            return self.grounds.get(module) or Ground((module,), (), frozenset())

        grounds = [ground_of(module) for module in source.imports]
        library = tuple(dict.fromkeys(module for ground in grounds for module in ground.library))
        definitions = self._outermost(module for ground in grounds for module in ground.definitions)
        return Ground(library, definitions, frozenset([source.module]).union(*(g.sources for g in grounds)))

    def extend(self, ground: Ground, module: str) -> Ground:
        self.modules.add(module)
        return replace(ground, definitions=self._outermost([*ground.definitions, module]))

    def house(self, piece: Piece, constants: Iterable[Constant], module: str) -> None:
        self.modules.add(module)
        for constant in constants:
            self.homes[constant.id] = module
        if any(each.attributes or each.instance_attribute for each in piece.command.declarations) or not piece.declared:
            self._attributed += [constant for constant in piece.written if self.homes.get(constant.id) == module]

    def hold(self, pieces: Iterable[Piece], module: str) -> None:
        self.holders |= {constant.name: module for piece in pieces for constant in piece.written}

    def has_all(self, imports: Iterable[str]) -> bool:
        """Returns whether each of these modules has been placed, or is in the library and not among the sources."""
        return all(
            module in self.modules if root_of(module) in WORKSPACE_ROOTS else module not in self.plan.modules
            for module in imports
        )

    def theorems_under(self, ground: Ground) -> Iterator[tuple[str, str]]:
        """Yields the name and the module of each theorem in the sources of a ground."""
        for id, module in self.homes.items():
            if self.plan.owners[id].source.module in ground.sources:
                yield self.plan.constants[id].name, module

    def lose(self, constants: Iterable[Constant], problem: Problem) -> None:
        ids = {constant.id for constant in constants}
        self.lost |= ids
        if problem.is_temporary:
            self._lost_for_now |= ids

    def unmet(self, needs: Collection[str], subject: str = "It") -> Problem | None:
        if not (lost := self.lost.intersection(needs)):
            return None
        first = self.plan.constants[min(lost, key=self._order.__getitem__)]
        message = f"{subject} needs `{first.name}`, which was not carried over."
        return Problem("needs_lost", message, is_passing=lost <= self._lost_for_now)

    def is_usable(self, frame: Frame) -> bool:
        """Returns whether a context command can be repeated. A `variable` about something lost is left out."""
        piece = frame.piece
        return bool(frame.closer) or not (piece in self.broken or self.lost & self._frame_needs(frame))

    def context_needs(self, piece: Piece) -> set[str]:
        return {id for frame in piece.context if self.is_usable(frame) for id in self._frame_needs(frame)}

    def settings(self, ground: Ground, pieces: list[Piece], needs: set[str]) -> list[Setting]:
        """Returns the settings to try, in order. Each imports more of what a tactic may use and leave no trace of."""
        needs = needs.union(*map(self.context_needs, pieces))
        opened = dict.fromkeys(name for piece in pieces for name in self._opened_for(piece))
        namespaces = tuple(name for name in opened if name in self.plan.namespaces_of_theorems)
        first = min((self._order[c.id] for piece in pieces for c in piece.command.constants), default=len(self._order))
        earlier = [
            constant
            for constant in self._attributed
            if self._order[constant.id] < first and self.plan.owners[constant.id].source.module in ground.sources
        ]
        near = needs.union(*(self.plan.constants[id].type_uses for id in needs))
        unfolding = {c.id for c in earlier if c.defeq and near.issuperset(c.type_uses)}
        related = unfolding | {c.id for c in earlier if near.issuperset(c.type_uses)}
        empty = tuple(name for name in namespaces if name not in self.plan.namespaces_of_definitions)
        wider = [(needs, ()), (needs, empty), (needs | unfolding, empty), (needs | related, empty)]
        wider.append((needs | {constant.id for constant in earlier}, namespaces))
        return list(dict.fromkeys(Setting(self._imports(ground, ids), names) for ids, names in wider))

    def _opened_for(self, piece: Piece) -> Iterator[str]:
        for command in [*(frame.piece.command for frame in piece.context), piece.command]:
            yield from command.opens

    def _frame_needs(self, frame: Frame) -> set[str]:
        piece = frame.piece
        return {c.id for _, c in piece.declared} if piece.command.role == "content" else self.plan.needs(piece)

    def _outermost(self, modules: Iterable[str]) -> tuple[str, ...]:
        modules = tuple(dict.fromkeys(modules))
        implied = {name for module in modules for name in self._checker.modules.scope((module,)).names[:-1]}
        return tuple(module for module in modules if module not in implied)

    def _imports(self, ground: Ground, needs: set[str]) -> tuple[str, ...]:
        """Returns a file's imports. The library comes first, or the warm engine could not lay the rest over it."""
        scope = self._checker.modules.scope
        is_implied = {*scope(ground.library).library.imports} <= {*scope(ground.definitions[:1]).library.imports}
        theorems = [self.homes[id] for id in sorted(needs & self.homes.keys(), key=self._order.__getitem__)]
        return tuple(dict.fromkeys([*(() if is_implied else ground.library), *ground.definitions, *theorems]))

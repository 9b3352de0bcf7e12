"""Decides which pieces become statements, what each needs, and what must be public or change its name."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count

from lemmata.layout import STATEMENT_PREFIX, slug_of
from lemmata.lean.outline import Constant, Declaration
from lemmata.service.importing.source import Piece, Source
from lemmata.service.statements.registration import fold


def suffixed(name: str, suffix: str) -> str:
    return name[:-1] + suffix + "»" if name.endswith("»") else name + suffix


def _module(constant: Constant, suffix: str) -> str:
    return STATEMENT_PREFIX + slug_of(".".join(constant.parts) + suffix)


def _namespaces(pieces: Iterable[Piece]) -> set[str]:
    names = [constant.parts for piece in pieces for constant in piece.named]
    return {".".join(parts[:length]) for parts in names for length in range(1, len(parts))}


class Plan:
    def __init__(self, sources: list[Source], occupant: Callable[[str], str | None]) -> None:
        """Plans the import of these sources. `occupant` names the registered statement that has a module's place."""
        pieces = [piece for source in sources for piece in source.pieces]
        self.constants = {constant.id: constant for piece in pieces for constant in piece.command.constants}
        self.owners = {constant.id: piece for piece in pieces for constant in piece.named}
        self._needs = {piece: self._needs_of(piece) for piece in pieces}
        self.used = {id for needs in self._needs.values() for id in needs}
        self.theorems = {piece for piece in pieces if self._is_theorem(piece)}
        self.shared = self.theorems | set(self._used_from_other_files(pieces))
        """The pieces that cannot stay private."""
        self.suffixes: dict[str, str] = {}
        self._resolve_clashes(pieces, occupant)
        self.namespaces_of_theorems = _namespaces(self.theorems)
        self.namespaces_of_definitions = _namespaces(piece for piece in pieces if piece not in self.theorems)

    def name(self, constant: Constant) -> str:
        return suffixed(constant.name, self.suffixes.get(constant.id, ""))

    def module(self, constant: Constant) -> str:
        return _module(constant, self.suffixes.get(constant.id, ""))

    def needs(self, piece: Piece) -> set[str]:
        """Returns the constants of other pieces that it rests on or mentions."""
        return self._needs[piece]

    def statement_needs(self, piece: Piece, declaration: Declaration) -> set[str]:
        """Returns what `needs` does, for a theorem without its proof."""
        end, core = declaration.signature_end or 0, piece.command.core
        mentioned = [m.constant for m in piece.command.mentions if m.stop <= core or declaration.start < m.stop <= end]
        return self._behind([*self.constants[declaration.constant].type_uses, *mentioned], piece)

    def _needs_of(self, piece: Piece) -> set[str]:
        uses = [id for constant in piece.command.constants for id in constant.uses]
        return self._behind([*uses, *(mention.constant for mention in piece.command.mentions)], piece)

    def _behind(self, ids: Iterable[str], piece: Piece) -> set[str]:
        """Returns other pieces' constants among these, looking through generated ones, which Lean makes again."""
        seen, todo = set(), list(ids)
        while todo:
            if (id := todo.pop()) not in seen and id in self.constants:
                seen.add(id)
                if id not in self.owners:
                    todo += self.constants[id].uses
        return {id for id in seen if self.owners.get(id, piece) is not piece}

    def _is_theorem(self, piece: Piece) -> bool:
        declared = piece.declared
        if piece.command.role != "content" or not declared:
            return False
        ids = {constant.id for _, constant in declared}
        # A statement has no `where` clause, so it could not provide a lemma from one.
        if any(c.id in self.used and c.id not in ids and ids.isdisjoint(c.uses) for c in piece.named):
            return piece.holds_sorry and all(constant.is_fact for _, constant in declared)
        return all(
            constant.is_fact and d.signature_end and (piece.keyword(d) != "instance" or piece.holds_sorry)
            for d, constant in declared
        )

    def _used_from_other_files(self, pieces: list[Piece]) -> Iterator[Piece]:
        """Yields the pieces that another file will use. Definitions share a file until a theorem comes between them."""
        files: dict[Piece, tuple[str, int]] = {}
        theorems = 0
        for piece in pieces:
            if piece in self.theorems:
                theorems += 1
            files[piece] = (piece.source.module, -1 if piece in self.theorems else theorems)
        for piece in pieces:
            is_repeated = piece.command.role == "context"
            owners = (self.owners[id] for id in self._needs[piece])
            yield from (owner for owner in owners if files[owner] != files[piece] or is_repeated)
            if any(declaration.local_attributes for declaration in piece.command.declarations):
                yield piece

    def _resolve_clashes(self, pieces: list[Piece], occupant: Callable[[str], str | None]) -> None:
        """Gives a suffix to each name that clashes, public names choosing first. Every run gives the same names."""
        declared = [(piece, constant) for piece in pieces for _, constant in piece.declared]
        written = {fold(_module(constant, "")) for _, constant in declared}
        public = {constant.name for constant in self.constants.values() if not constant.is_private}
        names, modules = {"solution"}, set[str]()

        def is_free(piece: Piece, constant: Constant, suffix: str) -> bool:
            name, module = suffixed(constant.name, suffix), _module(constant, suffix)
            if name in names or (suffix and fold(module) in written) or (constant.is_private and name in public):
                return False
            return piece not in self.theorems or (fold(module) not in modules and occupant(module) in (None, name))

        for piece, constant in sorted(declared, key=lambda entry: entry[1].is_private):
            is_exposed = constant.is_private and (piece in self.shared or not piece.command.privates)
            if piece in self.theorems or is_exposed or constant.name == "solution":
                candidates = (f"_{number}" if number > 1 else "" for number in count(1))
                suffix = next(suffix for suffix in candidates if is_free(piece, constant, suffix))
                if suffix:
                    self.suffixes[constant.id] = suffix
                names.add(self.name(constant))
                if piece in self.theorems:
                    modules.add(fold(self.module(constant)))

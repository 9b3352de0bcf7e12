"""Decides which pieces become statements, what each needs, and what must be public or change its name."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count

from lemmata.layout import STATEMENT_PREFIX, fold, slug_of
from lemmata.lean.outline import Constant, Derived
from lemmata.lean.scope import digest
from lemmata.service.importing.source import Piece, Source

_KEY_LENGTH = 12
_ONLY_SORRY = re.compile(r":=\s*(by\s+)?(sorry|admit)")
_ONE_ATTRIBUTE = re.compile(rb"attribute\s*\[(.*)\]\s*\S+", re.S)


def _key(*parts: object) -> str:
    return digest(*parts)[:_KEY_LENGTH]


def _is_placeholder(piece: Piece) -> bool:
    """Returns whether it is one definition whose value has a `sorry`, and whose type has none."""
    if not piece.holds_sorry or piece.command.error or piece.is_mutual or len(piece.declared) != 1:
        return False
    [(declaration, constant)] = piece.declared
    is_definition = piece.keyword(declaration) in ("def", "abbrev", "instance", "opaque") and not constant.is_fact
    return is_definition and declaration.value is not None and not constant.type_holds_sorry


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
        self.sources = sources
        self.modules = {source.module for source in sources}
        self.placeholders = set(filter(_is_placeholder, pieces))
        """The definitions that are carried without their values."""
        self._needs = {piece: self._needs_of(piece) for piece in pieces}
        self.used = {id for needs in self._needs.values() for id in needs}
        self.theorems: set[Piece] = set()
        self.twins: dict[str, Derived] = {}
        for piece in pieces:
            if self._is_theorem(piece):
                self.theorems.add(piece)
                self.twins |= {twin.constant: twin for twin in self._twins_of(piece)}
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

    def statement_needs(self, piece: Piece, constant: Constant) -> set[str]:
        """Returns what `needs` does, for one of its constants without the value. A twin also needs its original."""
        mentioned = []
        if declaration := piece.declaration_of(constant):
            start, end, core = declaration.start, declaration.value or declaration.stop, piece.command.core
            mentioned = [m.constant for m in piece.command.mentions if m.stop <= core or start < m.stop <= end]
        original = {self.twins[constant.id].original} if constant.is_fact and constant.id in self.twins else set()
        return self._behind([*constant.type_uses, *mentioned], piece, through_own=True) | original

    def proof_pieces(self, piece: Piece, constant: Constant) -> list[Piece]:
        """Returns the pieces that a theorem's proof repeats. A twin is made from the original's proof."""
        original = self.owners[self.twins[constant.id].original] if constant.id in self.twins else piece
        return list(dict.fromkeys([original, piece]))

    def proof_needs(self, piece: Piece, constant: Constant) -> set[str]:
        if constant.id in self.twins:
            pieces = self.proof_pieces(piece, constant)
            return {id for each in pieces for id in self._needs[each] if self.owners[id] not in pieces}
        if not any(derived.constant in self.twins for derived in piece.command.derived):
            return self._needs[piece]
        mentioned = [mention.constant for mention in piece.command.mentions]
        return self._behind([*constant.uses, *mentioned], piece, through_own=True)

    def has_no_proof(self, piece: Piece, constant: Constant) -> bool:
        """Returns whether the source has nothing of a theorem's proof that is worth keeping."""
        if not (declaration := piece.declaration_of(constant)):
            return piece.holds_sorry
        return constant.is_axiom or bool(_ONLY_SORRY.fullmatch(piece.text(declaration.value or 0, declaration.stop)))

    def companions(self, piece: Piece, constant: Constant) -> list[Constant]:
        """Returns the constants that a theorem's statement provides: itself, and what its attributes make of it."""
        if len(piece.written) == 1:
            return piece.named
        written = {each.id for each in piece.written}
        return [c for c in piece.named if c is constant or (c.id not in written and constant.id in c.uses)]

    def _names(self, ids: Iterable[str]) -> list[str]:
        return sorted(self.name(self.constants[id]) for id in ids if not self.constants[id].generated)

    def definition_key(self, piece: Piece) -> str:
        """Returns a hash that changes when a piece's text in a definition file must, or when its meaning does."""
        command, hashes = piece.command, piece.source.fingerprints.hashes
        words = command.signature_words if piece in self.placeholders else command.words
        own = [(self.name(constant), hashes.get(constant.id)) for constant in piece.written]
        is_exposed = bool(command.privates) and piece in self.shared
        return _key(words, own, is_exposed, self._names(self._needs[piece]))

    def statement_key(self, piece: Piece, constant: Constant) -> str:
        needs, fingerprint = self.statement_needs(piece, constant), piece.source.fingerprints.hashes[constant.id]
        words = piece.command.signature_words if piece.declared else ""
        return _key(words, fingerprint, constant.defeq, self._names(needs))

    def proof_key(self, piece: Piece, constant: Constant) -> str:
        """Returns a hash of a theorem's proof. In one that is partly finished, the comments count too."""
        pieces = self.proof_pieces(piece, constant)
        words = [each.text(each.start, each.stop) if each.holds_sorry else each.command.words for each in pieces]
        return _key(words, self._names(self.proof_needs(piece, constant)))

    def find_run(self, first: Piece, keys: Sequence[str]) -> list[Piece] | None:
        """Returns the definitions from `first` on that have these keys, if they can share a file without the others."""
        pieces = [piece for piece in first.source.pieces if piece.command.role == "content"]
        start, held, is_interrupted = pieces.index(first), list[Piece](), False
        for piece in pieces[start:]:
            if len(held) == len(keys):
                break
            if piece in self.theorems or self.definition_key(piece) != keys[len(held)]:
                is_interrupted = True
            elif is_interrupted and any(d.instance_attribute for d in piece.command.declarations):
                return None  # what stands between would get the instance too early
            else:
                held.append(piece)
        before, inside = set(pieces[:start]), set(held)
        for piece in pieces:
            for owner in {self.owners[id] for id in self._needs[piece]} - self.shared:
                is_parted = (owner in inside, owner in before) != (piece in inside, piece in before)
                if is_parted and owner.source is first.source and any(c.is_private for c in owner.named):
                    return None
        return held if len(held) == len(keys) else None

    def _needs_of(self, piece: Piece) -> set[str]:
        if piece in self.placeholders:
            return self.statement_needs(piece, piece.written[0])
        uses = [id for constant in piece.command.constants for id in constant.uses]
        return self._behind([*uses, *(mention.constant for mention in piece.command.mentions)], piece)

    def _behind(self, ids: Iterable[str], piece: Piece, through_own: bool = False) -> set[str]:
        """Returns other pieces' constants among these, looking through generated ones, which Lean makes again.

        With `through_own`, it also looks through the piece's helpers, such as the function of a `let rec`.
        """
        written = {constant.id for constant in piece.written}
        seen, todo = set(), list(ids)
        while todo:
            if (id := todo.pop()) not in seen and id in self.constants:
                seen.add(id)
                if id not in self.owners or (through_own and self.owners[id] is piece and id not in written):
                    todo += self.constants[id].uses
        return {id for id in seen if self.owners.get(id, piece) is not piece}

    def _is_theorem(self, piece: Piece) -> bool:
        declared = piece.declared
        if piece.command.role != "content" or not piece.written:
            return False
        if not declared:
            text = piece.text(piece.command.core, piece.command.stop)
            if text.startswith("attribute"):
                return bool(self._twins_of(piece))
            # A statement that is written out from its type would lack the attributes.
            return all(constant.is_fact for constant in piece.named) and (piece.holds_sorry or "@[" not in text)
        ids = {constant.id for constant in piece.written}
        in_types = tuple(id for constant in piece.written for id in constant.type_uses if self.owners.get(id) is piece)
        # A statement has no `where` clause, so it could not provide a lemma from one.
        others = (c for c in piece.named if c.id in self.used and c.id not in ids and not c.id.startswith(in_types))
        if any(ids.isdisjoint(constant.uses) for constant in others):
            return piece.holds_sorry and all(constant.is_fact for _, constant in declared)
        return all(
            constant.is_fact and d.signature_end and (piece.keyword(d) != "instance" or piece.holds_sorry)
            for d, constant in declared
        )

    def _twins_of(self, piece: Piece) -> list[Derived]:
        """Returns the twins that a piece makes: of its own theorems, or by an `attribute` command of an earlier one."""
        command = piece.command
        if piece.declared:
            return command.derived
        found = _ONE_ATTRIBUTE.fullmatch(piece.source.data, command.core, command.stop)
        named = [m.constant for m in command.mentions if m.stop == command.stop and m.spelled]
        if found and len(command.derived) == 1 and named and self.owners.get(named[0]) in self.theorems:
            return [Derived(command.derived[0].constant, named[0], found.span(1))]
        return []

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
        declared += [(p, c) for p in pieces if p in self.theorems for c in p.written if not p.declaration_of(c)]
        written = {fold(_module(constant, "")) for _, constant in declared}
        public = {constant.name for constant in self.constants.values() if not constant.is_private}
        names, modules, folded = {"solution"}, set[str](), set[str]()

        def was_renamed(constant: Constant) -> bool:
            """Earlier versions gave a suffix to the second of two names that differ only in case. It keeps that."""
            second = _module(constant, "_2")
            return fold(second) not in written and occupant(second) == suffixed(constant.name, "_2")

        def is_free(piece: Piece, constant: Constant, suffix: str) -> bool:
            name, module = suffixed(constant.name, suffix), _module(constant, suffix)
            if name in names or (suffix and fold(module) in written) or (constant.is_private and name in public):
                return False
            if piece not in self.theorems:
                return True
            is_taken = module in modules or (fold(module) in folded and (suffix or was_renamed(constant)))
            return not is_taken and occupant(module) in (None, name)

        for piece, constant in sorted(declared, key=lambda entry: entry[1].is_private):
            is_exposed = constant.is_private and (piece in self.shared or not piece.command.privates)
            if piece in self.theorems or is_exposed or constant.name == "solution":
                candidates = (f"_{number}" if number > 1 else "" for number in count(1))
                suffix = next(suffix for suffix in candidates if is_free(piece, constant, suffix))
                if suffix:
                    self.suffixes[constant.id] = suffix
                names.add(self.name(constant))
                if piece in self.theorems:
                    modules.add(self.module(constant))
                    folded.add(fold(self.module(constant)))

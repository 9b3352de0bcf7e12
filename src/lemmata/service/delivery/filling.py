"""Writes a proof under a statement that stands in another file. Lean builds the result, so a guess does no harm."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from lemmata.lean.outline import Constant
from lemmata.service.delivery.archive import Proof, Theorem
from lemmata.service.importing.plan import suffixed
from lemmata.service.importing.source import Frame, Piece
from lemmata.service.importing.writer import Edit, edited, option_lines

_TERM_PREFIXES = ("open ", "set_option ")
"""The context commands that can also stand before a term, with `in`."""


class Unfit(Exception):
    """Why a proof cannot be put in this way."""

    def __init__(self, reason: str, message: str) -> None:
        self.reason, self.message = reason, message


@dataclass(frozen=True)
class Filling:
    before: list[str]
    """Commands to put before the statement."""
    value: str
    """What follows its signature."""

    def edits(self, host: Theorem) -> list[Edit]:
        """Returns the edits that give the statement this value."""
        declaration = host.declaration
        assert declaration
        if declaration.value is None:  # an axiom
            return [(*declaration.keyword, "theorem"), (declaration.stop, declaration.stop, f" {self.value}")]
        start, gap = declaration.value, host.piece.text(declaration.signature_end or 0, declaration.value)
        if self.value.startswith("|") and not gap.strip():
            return [(start - len(gap.encode()), declaration.stop, f"\n  {self.value}")]
        return [(start, declaration.stop, self.value)]


def insertion(piece: Piece, commands: Sequence[str]) -> list[Edit]:
    """Returns the edit that puts commands before a piece and the comments that touch it."""
    data, at = piece.source.data, piece.command.start
    gap = data.rfind(b"\n\n", piece.start, at)
    is_clear = gap >= 0 and data.count(b"/-", gap, at) == data.count(b"-/", gap, at)
    at = gap + 2 if is_clear else data.find(b"\n", piece.start, at) + 1 or at
    space = "\n" if at and not data.endswith(b"\n\n", 0, at) else ""
    return [(at, at, space + "".join(f"{command}\n\n" for command in commands))] if commands else []


def _text_of(frame: Frame) -> str:
    piece = frame.piece
    if piece.command.role != "content":
        return frame.text or piece.text(piece.command.start, piece.command.stop)
    return "\n".join(
        f"attribute [{', '.join(declaration.local_attributes)}] {constant.parts[-1]}"
        for declaration, constant in piece.declared
        if declaration.local_attributes
    )


def _namespace(frames: Iterable[Frame]) -> str:
    texts = (_text_of(frame).split() for frame in frames if frame.closer)
    return ".".join(words[-1] for words in texts if words[0] == "namespace")


def _last_part(constant: Constant) -> str:
    name = constant.name
    return name[name.rindex("«") :] if name.endswith("»") else name.rpartition(".")[2]


class Site:
    """The place before a piece, where commands from other files are to stand."""

    def __init__(self, piece: Piece, taken: set[str], source_name: Callable[[str], str | None]) -> None:
        """`taken` has the names that a helper may not have, and gains the helpers'.

        `source_name` gives, by a registered constant's id, the name that it has here if that is another.
        """
        self._piece, self._taken, self._source_name = piece, taken, source_name
        self._known = {*map(_text_of, piece.context), *option_lines(piece.source)}
        self._namespace = _namespace(piece.context)

    def _frames(self, piece: Piece, present: Sequence[Piece] = ()) -> list[Frame]:
        """Returns the part of a piece's context that this place lacks."""

        def is_needless(text: str) -> bool:
            return text in self._known or text == "section" or text.startswith("set_option autoImplicit")

        return [frame for frame in piece.context if frame.piece not in present and not is_needless(_text_of(frame))]

    def _spellings(self, piece: Piece, names: Mapping[str, tuple[str, str]]) -> list[Edit]:
        """Returns the edits that follow changes of name. `names` has, by id, the old and the new last part."""
        edits = set()
        for mention in piece.command.mentions:
            old, new = names.get(mention.constant, ("", ""))
            if name := self._source_name(mention.constant):
                old, new = mention.constant.rpartition("/")[2].rpartition(".")[2], name.rpartition(".")[2]
            if mention.spelled and old != new:
                edits.add((mention.stop - len(old.encode()), mention.stop, new))
        for declaration, constant in piece.declared:
            if constant.id in names and declaration.is_named:
                old, new = names[constant.id]
                edits.add((declaration.name[1] - len(old.encode()), declaration.name[1], new))
        return list(edits)

    def _body(self, piece: Piece, edits: Iterable[Edit]) -> str:
        """Returns a piece's text. A theorem is kept from the variables that are included here and were not there."""
        strangers = [name for name in self._piece.command.included if name not in piece.command.included]
        is_theorem = any(constant.is_fact for constant in piece.written)
        text = edited(piece, piece.start, piece.stop, edits)
        return f"omit {' '.join(strangers)} in\n{text}" if strangers and is_theorem else text

    def commands(self, bodies: Sequence[tuple[Piece, str]]) -> list[str]:
        """Returns pieces of one file with their texts, each within the part of its context that this place lacks."""
        present, lines, frames = [piece for piece, _ in bodies], list[str](), list[Frame]()
        is_local = any(each.local_attributes for piece in present for each in piece.command.declarations)
        if not (is_local or any(self._frames(piece, present) for piece in present)):
            return [body for _, body in bodies]
        for piece, body in [*bodies, (None, "")]:
            wanted = self._frames(piece, present) if piece else []
            kept = sum(old is new for old, new in zip(frames, wanted, strict=False))
            lines += [frame.closer for frame in reversed(frames[kept:]) if frame.closer]
            lines += [*map(_text_of, wanted[kept:]), *([f"\n{body}\n"] if body else [])]
            frames = wanted
        return ["\n".join(["section", *lines, "end"]).replace("\n\n\n", "\n\n")]

    def registered(self, piece: Piece, edits: Iterable[Edit] = ()) -> tuple[Piece, str]:
        """Returns a piece of a registered file with its text, in which it keeps its full names."""
        edits = [*edits, *self._spellings(piece, {})]
        around = ".".join(filter(None, [self._namespace, _namespace(self._frames(piece))]))
        for declaration, constant in piece.declared:
            if declaration.is_named and around != _namespace(piece.context):
                name = constant.name
                is_inside = name.startswith(f"{around}.")
                edits.append((*declaration.name, name.removeprefix(f"{around}.") if is_inside else f"_root_.{name}"))
            self._taken.add(_last_part(constant))
        return piece, self._body(piece, edits)

    def _free(self, name: str) -> str:
        names = (suffixed(name, f"_{number}") if number > 1 else name for number in count(1))
        self._taken.add(found := next(each for each in names if each not in self._taken))
        return found

    def fill(self, host: Theorem, proof: Proof, as_lemma: bool) -> Filling:
        """Returns a proof as the value of a statement. With `as_lemma` it stays whole, and the statement applies it."""
        main, theirs, ours = proof.main, proof.main.declaration, host.declaration
        if not (ours and theirs and theirs.value is not None) or main.piece.is_mutual:
            raise Unfit(
                "unusual_shape", "It is made by an attribute, a macro or a `mutual` block, and has no text of its own."
            )
        names = {
            constant.id: (_last_part(constant), self._free(_last_part(constant)))
            for piece in proof.helpers
            for declaration, constant in piece.declared
            if declaration.is_named
        }
        bodies = [(piece, self._body(piece, self._spellings(piece, names))) for piece in proof.helpers]
        arguments = "".join(f" {binder}" for binder in ours.binders)
        if as_lemma:
            name = self._free(suffixed(_last_part(host.constant), "_proof"))
            names[main.constant.id] = _last_part(main.constant), name
            around = _namespace(self._frames(main.piece))
            edits = [edit for edit in self._spellings(main.piece, names) if edit[0] >= theirs.name[1]]
            # Its docstring and attributes are the statement's.
            edits.append((theirs.start, theirs.name[1], f"private theorem {name}"))
            bodies.append((main.piece, self._body(main.piece, edits)))
            return Filling(self.commands(bodies), f":= @{around}{'.' if around else ''}{name}{arguments}")
        names[main.constant.id] = _last_part(main.constant), _last_part(host.constant)
        edits = self._spellings(main.piece, names)
        value = edited(main.piece, theirs.value, theirs.stop, edits)
        if theirs.binders != ours.binders and ours.value is not None:
            own = edited(main.piece, theirs.name[1], theirs.stop, edits)
            value = f":= by\n{textwrap.indent(f'have proof{own}', '  ')}\n  exact @proof{arguments}"
        prefixes = [
            f"{text} in" for frame in self._frames(main.piece) if (text := _text_of(frame)).startswith(_TERM_PREFIXES)
        ]
        own_prefix = main.piece.text(main.piece.command.start, main.piece.command.core).strip()
        if own_prefix and own_prefix != host.piece.text(host.piece.command.start, host.piece.command.core).strip():
            prefixes.append(own_prefix)
        if prefixes and value.startswith(":="):
            value = f":= {' '.join(prefixes)}{value.removeprefix(':=')}"
        return Filling(self.commands(bodies), value)

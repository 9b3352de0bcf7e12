"""Writes the workspace's files from the author's own text, with as few changes as will do."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from lemmata.lean.names import as_source
from lemmata.lean.outline import Constant, Declaration
from lemmata.service.importing.plan import Plan
from lemmata.service.importing.source import Frame, Piece, Source
from lemmata.service.statements import twins

Edit = tuple[int, int, str]
_PLACEHOLDER = 'extern "lemmata_placeholder"'
"""Extras.lean looks for this."""
_SOME_VALUE = "by repeat' first | assumption | exact Classical.ofNonempty | intro _ | constructor"


@dataclass(frozen=True)
class Setting:
    """What a file is given before its own commands."""

    imports: tuple[str, ...]
    namespaces: tuple[str, ...] = ()
    """The namespaces that its context opens, and that perhaps none of its imports has."""


@dataclass
class Text:
    content: str = ""
    starts: list[tuple[int, Piece]] = field(default_factory=list)
    """The first line of each piece."""
    _lines: int = 1
    _was_tight: bool = False

    def add(self, text: str, piece: Piece | None = None, tight: bool = False) -> None:
        """Appends a text after a blank line. Two `tight` texts have none between them."""
        if text:
            gap = "\n" if self.content and not (tight and self._was_tight) else ""
            if piece:
                self.starts.append((self._lines + len(gap), piece))
            self.content += f"{gap}{text}\n"
            self._lines += len(gap) + text.count("\n") + 1
            self._was_tight = tight

    def piece_at(self, line: int) -> Piece | None:
        return next((piece for start, piece in reversed(self.starts) if start <= line), None)


def _literal(value: object) -> str:
    text = str(value)
    return text if text in ("true", "false") or text.isdecimal() else json.dumps(text, ensure_ascii=False)


def option_lines(source: Source) -> list[str]:
    """Returns the commands that give a workspace's file the options of this source."""
    return [f"set_option {name} {_literal(value)}" for name, value in source.options]


def _after_spaces(data: bytes, position: int) -> int:
    while data[position : position + 1].isspace():
        position += 1
    return position


def _spread(attribute: str) -> list[str]:
    listed, bare = twins.unwrapped(attribute)
    return [*listed, bare] if listed else [attribute]


def edited(piece: Piece, start: int, stop: int, edits: Iterable[Edit]) -> str:
    """Returns a part of a piece's source, with the edits that lie in it. Of two that overlap, the first counts."""
    data, parts = piece.source.data, []
    for first, last, text in sorted(edits):
        if start <= first and last <= stop:
            parts += [data[start:first].decode(), text]
            start = last
    text = "".join([*parts, data[start:stop].decode()])
    # Lean's layout rules see the indentation of the first line.
    return text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :]


class Writer:
    def __init__(self, plan: Plan, is_usable: Callable[[Frame], bool]) -> None:
        self._plan, self._is_usable = plan, is_usable

    def definitions(self, pieces: Sequence[Piece], setting: Setting) -> Text:
        return self._file(setting, [(piece, self.whole(piece)) for piece in pieces])

    def statements(self, piece: Piece, constant: Constant, setting: Setting) -> list[str]:
        """Returns the texts that a theorem's statement file may have, best first."""
        if declaration := piece.declaration_of(constant):
            texts = dict.fromkeys(self._without_proof(piece, declaration, unwrap) for unwrap in (False, True))
            return [self._file(setting, [(piece, text)]).content for text in texts]
        attribute = original = ""
        if (twin := self._plan.twins.get(constant.id)) and twin.made_by:
            attribute, original = piece.text(*twin.made_by), self._plan.name(self._plan.constants[twin.original])
        wording, head = piece.source.fingerprints.wordings.get(constant.id), self._head(piece.source, setting).content
        bodies = twins.bodies(constant, self._plan.name(constant), wording, attribute, original)
        return [f"{head}\n{body}\n".lstrip() for body in bodies]

    def _without_proof(self, piece: Piece, declaration: Declaration, unwrap: bool) -> str:
        constant, command, edits = self._plan.constants[declaration.constant], piece.command, self._edits(piece)
        if constant.is_axiom:
            edits.append((*declaration.keyword, "theorem"))
        # Only a proof by `rfl` earns `defeq`, and without it `dsimp` would not use the statement.
        edits += self._attribute_edits(piece, declaration, [constant.defeq] if constant.defeq else [], unwrap)
        if piece.is_mutual:
            edits.append((command.core, declaration.start, ""))
        text = edited(piece, piece.start, declaration.signature_end or 0, edits)
        # After a `let rec` in the type, the tactic can fail where the term does not.
        has_let_rec = any(c.id in constant.type_uses for c in piece.named)
        rest = "" if piece.is_mutual else piece.text(declaration.stop, command.stop)
        return f"{text} := {'sorry' if has_let_rec else 'by sorry'}{rest}"

    @staticmethod
    def _attribute_edits(piece: Piece, declaration: Declaration, added: list[str], unwrap: bool) -> list[Edit]:
        """Returns the edits that put some attributes first, and take away those that make twins.

        With `unwrap`, what an `(attr := …)` lists is given to this theorem alone, since the other is in another file.
        """
        if not declaration.attribute_list:
            return [(declaration.after_doc, declaration.after_doc, f"@[{', '.join(added)}] ")] if added else []
        start, stop = declaration.attribute_list
        kept = twins.own_attributes(piece.source.data, piece.command, declaration)
        if unwrap:
            kept = [each for text in kept for each in _spread(text)]
        if kept == [piece.text(*span) for span in declaration.attributes]:
            return [(start + len("@["), start + len("@["), "".join(f"{each}, " for each in added))]
        if added or kept:
            return [(start, stop, f"@[{', '.join(added + kept)}]")]
        return [(start, _after_spaces(piece.source.data, stop), "")]

    def proof(self, pieces: Sequence[Piece], constant: Constant, setting: Setting) -> str:
        """Returns a proof's file. The theorem keeps its name, which recursion, `where` and `mutual` may need."""
        bodies = []
        for piece in pieces:
            edits = self._edits(piece)
            for declaration in () if constant.id in self._plan.twins else piece.command.declarations:
                edits += self._attribute_edits(piece, declaration, [], unwrap=True)
            bodies.append((piece, edited(piece, piece.start, piece.stop, edits)))
        text = self._file(setting, bodies, enclosed=True)
        universes = f".{{{', '.join(constant.universes)}}}" if constant.universes else ""
        name = self._plan.name(constant) if pieces[-1].declaration_of(constant) else constant.name
        text.add(f"theorem solution{universes} : type_of% @{name}{universes} := @{name}{universes}")
        return text.content

    def whole(self, piece: Piece) -> str:
        if piece in self._plan.placeholders:
            return self._as_placeholder(piece)
        return edited(piece, piece.start, piece.stop, self._edits(piece))

    def _as_placeholder(self, piece: Piece) -> str:
        """Returns a definition as an opaque constant. Its attribute marks it, and lets its callers compile."""
        [(declaration, constant)] = piece.declared
        attributes = ", ".join(filter(None, [_PLACEHOLDER, declaration.instance_attribute]))
        edits = self._edits(piece)
        edits.append((declaration.body, declaration.name[0], "opaque " if declaration.is_named else "opaque"))
        edits.append((declaration.after_doc, declaration.after_doc, f"@[{attributes}] "))
        if declaration.attribute_list:
            start, stop = declaration.attribute_list
            edits.append((start, _after_spaces(piece.source.data, stop), ""))
        text = edited(piece, piece.start, declaration.value or 0, edits).rstrip()
        return text if constant.is_nonempty else f"{text} :=\n  {_SOME_VALUE}"

    def _edits(self, piece: Piece) -> list[Edit]:
        command, data, suffixes = piece.command, piece.source.data, self._plan.suffixes
        removed = command.publics + (command.privates if piece in self._plan.shared else [])
        edits = {(start, stop + 1 if data.startswith(b" ", stop) else stop, "") for start, stop in removed}
        if piece in self._plan.theorems:  # its statement and its proof each give other messages
            edits |= {(start, stop, "") for start, stop in command.guards}
        renamed = [(mention.constant, mention.stop) for mention in command.mentions if mention.spelled]
        for declaration, constant in piece.declared:
            at, last = declaration.name[1], constant.parts[-1] + suffixes.get(constant.id, "")
            if declaration.is_named:
                renamed.append((constant.id, at))
            elif "_" in last or piece in self._plan.theorems or piece in self._plan.placeholders:
                # The name that Lean gives an instance can depend on its file.
                edits.add((at, at, f" {last}" if last.isidentifier() else f" «{last}»"))
        for id, stop in renamed:
            if suffix := suffixes.get(id):
                at = stop - len("»".encode()) if data.endswith("»".encode(), 0, stop) else stop
                edits.add((at, at, suffix))
        return list(edits)

    def _repeated(self, frame: Frame, present: Collection[Piece]) -> Iterator[str]:
        piece = frame.piece
        if piece.command.role != "content":
            yield frame.text or edited(piece, piece.command.start, piece.command.stop, self._edits(piece))
        elif piece not in present:
            for declaration, constant in piece.declared:
                if attributes := declaration.local_attributes:
                    yield f"attribute [{', '.join(attributes)}] _root_.{self._plan.name(constant)}"

    @staticmethod
    def _head(source: Source, setting: Setting) -> Text:
        text = Text()
        text.add(source.notice)
        text.add("\n".join(f"import {as_source(module)}" for module in setting.imports))
        text.add("\n".join(option_lines(source)))
        return text

    def _file(self, setting: Setting, bodies: list[tuple[Piece, str]], enclosed: bool = False) -> Text:
        text, present = self._head(bodies[0][0].source, setting), {piece for piece, _ in bodies}
        text.add("\n".join(f"namespace {name} end {name}" for name in setting.namespaces))
        frames: list[Frame] = []
        # What follows must not be given the variables of the top level.
        enclosed = enclosed and any(frame.depth == 0 for frame in bodies[0][0].context)
        text.add("section" if enclosed else "", tight=True)
        for piece, body in [*bodies, (None, "")]:
            wanted = [frame for frame in piece.context if self._is_usable(frame)] if piece else []
            kept = sum(old is new for old, new in zip(frames, wanted, strict=False))
            for frame in reversed(frames[kept:]):
                text.add(frame.closer, tight=True)
            for frame in wanted[kept:]:
                text.add("\n".join(self._repeated(frame, present)), frame.piece, tight=True)
            text.add(body, piece)
            frames = wanted
        text.add("end" if enclosed else "", tight=True)
        return text

"""Writes the workspace's files from the author's own text, with as few changes as will do."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from lemmata.lean.names import as_source
from lemmata.lean.outline import Constant, Declaration
from lemmata.service.importing.plan import Plan
from lemmata.service.importing.source import Frame, Piece

Edit = tuple[int, int, str]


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


class Writer:
    def __init__(self, plan: Plan, is_usable: Callable[[Frame], bool]) -> None:
        self._plan, self._is_usable = plan, is_usable

    def definitions(self, pieces: Sequence[Piece], setting: Setting) -> Text:
        return self._file(setting, [(piece, self.whole(piece)) for piece in pieces])

    def statement(self, piece: Piece, declaration: Declaration, setting: Setting) -> str:
        constant, command, edits = self._plan.constants[declaration.constant], piece.command, self._edits(piece)
        if constant.is_axiom:
            edits.append((*declaration.keyword, "theorem"))
        # Only a proof by `rfl` earns this, and without it `dsimp` would not use the statement.
        if constant.defeq and declaration.attributes is None:
            edits.append((declaration.after_doc, declaration.after_doc, f"@[{constant.defeq}] "))
        elif constant.defeq and declaration.attributes is not None:
            edits.append((declaration.attributes, declaration.attributes, f"{constant.defeq}, "))
        edits.append((command.core, declaration.start, ""))
        text = self._edited(piece, piece.start, declaration.signature_end or 0, edits)
        return self._file(setting, [(piece, f"{text} := by sorry")]).content

    def proof(self, piece: Piece, constant: Constant, setting: Setting) -> str:
        """Returns a proof's file. The theorem keeps its name, which recursion, `where` and `mutual` may need."""
        text = self._file(setting, [(piece, self.whole(piece))], enclosed=True)
        universes = f".{{{', '.join(constant.universes)}}}" if constant.universes else ""
        term = f"@{self._plan.name(constant)}{universes}"
        text.add(f"theorem solution{universes} : type_of% {term} := {term}")
        return text.content

    def whole(self, piece: Piece) -> str:
        return self._edited(piece, piece.start, piece.stop, self._edits(piece))

    def _edits(self, piece: Piece) -> list[Edit]:
        command, data, suffixes = piece.command, piece.source.data, self._plan.suffixes
        removed = command.publics + (command.privates if piece in self._plan.shared else [])
        edits = {(start, stop + 1 if data.startswith(b" ", stop) else stop, "") for start, stop in removed}
        renamed = [(mention.constant, mention.stop) for mention in command.mentions if mention.spelled]
        for declaration, constant in piece.declared:
            at, last = declaration.name_at, constant.parts[-1] + suffixes.get(constant.id, "")
            if declaration.named:
                renamed.append((constant.id, at))
            elif "_" in last or piece in self._plan.theorems:
                # The name that Lean gives an instance can depend on its file.
                edits.add((at, at, f" {last}" if last.isidentifier() else f" «{last}»"))
        for id, stop in renamed:
            if suffix := suffixes.get(id):
                at = stop - len("»".encode()) if data.endswith("»".encode(), 0, stop) else stop
                edits.add((at, at, suffix))
        return list(edits)

    @staticmethod
    def _edited(piece: Piece, start: int, stop: int, edits: list[Edit]) -> str:
        data, parts = piece.source.data, []
        for first, last, text in sorted(edits):
            if start <= first and last <= stop:
                parts += [data[start:first].decode(), text]
                start = last
        text = "".join([*parts, data[start:stop].decode()])
        # Lean's layout rules see the indentation of the first line.
        return text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :]

    def _repeated(self, frame: Frame, present: Collection[Piece]) -> Iterator[str]:
        piece = frame.piece
        if piece.command.role != "content":
            yield frame.text or self._edited(piece, piece.command.start, piece.command.stop, self._edits(piece))
        elif piece not in present:
            for declaration, constant in piece.declared:
                if attributes := declaration.local_attributes:
                    yield f"attribute [{', '.join(attributes)}] _root_.{self._plan.name(constant)}"

    def _file(self, setting: Setting, bodies: list[tuple[Piece, str]], enclosed: bool = False) -> Text:
        text, source, present = Text(), bodies[0][0].source, {piece for piece, _ in bodies}
        text.add(source.notice)
        text.add("\n".join(f"import {as_source(module)}" for module in setting.imports))
        text.add("\n".join(f"set_option {name} {_literal(value)}" for name, value in source.options))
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

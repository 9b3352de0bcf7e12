"""An outlined file as a list of pieces, each a command with its comments and the context that it stands in."""

from dataclasses import dataclass, field
from functools import cached_property

from lemmata.lean.inspection import Fingerprints
from lemmata.lean.lakefile import Option
from lemmata.lean.outline import Command, Constant, Declaration, Outline


@dataclass(eq=False)
class Source:
    module: str
    path: str
    data: bytes
    imports: tuple[str, ...]
    options: list[Option]
    """The options that it was compiled with and that the workspace would not give it."""
    fingerprints: Fingerprints = field(default_factory=lambda: Fingerprints("", {}))
    """By id, of each constant that a piece has `written`."""
    notice: str = ""
    """The comment above its header, which is where a copyright stands."""
    pieces: list["Piece"] = field(default_factory=list)

    @cached_property
    def names(self) -> set[str]:
        return {constant.name for piece in self.pieces for constant in piece.written}

    @property
    def has_gap(self) -> bool:
        """Whether it has a `sorry`, an axiom or an error."""
        return any(piece.is_assumed or piece.command.error for piece in self.pieces)


@dataclass(frozen=True, eq=False)
class Frame:
    """One command of a piece's context, which must be repeated wherever the piece goes."""

    piece: "Piece"
    depth: int
    """How many sections are open after it."""
    closer: str = ""
    """The `end` of the section that it opens."""
    text: str = ""
    """The text to write in place of the command's own."""
    outer: "Frame | None" = None


@dataclass(eq=False)
class Piece:
    source: Source
    command: Command
    start: int
    stop: int
    innermost: Frame | None

    @property
    def context(self) -> list[Frame]:
        frames, frame = [], self.innermost
        while frame:
            frames.append(frame)
            frame = frame.outer
        return frames[::-1]

    @property
    def declared(self) -> list[tuple[Declaration, Constant]]:
        constants = {constant.id: constant for constant in self.command.constants}
        return [(declaration, constants[declaration.constant]) for declaration in self.command.declarations]

    @cached_property
    def written(self) -> list[Constant]:
        """The constants of its declarations, and then the theorems that it derives."""
        constants = {constant.id: constant for constant in self.command.constants}
        ids = [each.constant for each in self.command.declarations] + [each.constant for each in self.command.derived]
        return [constants[id] for id in ids]

    @property
    def named(self) -> list[Constant]:
        """The constants that other commands may rely on it for."""
        written = {constant.id for constant in self.written}
        return [constant for constant in self.command.constants if constant.id in written or not constant.generated]

    @property
    def is_mutual(self) -> bool:
        return self.source.data.startswith(b"mutual", self.command.core)

    def text(self, start: int, stop: int) -> str:
        return self.source.data[start:stop].decode()

    def declaration_of(self, constant: Constant) -> Declaration | None:
        return next((each for each in self.command.declarations if each.constant == constant.id), None)

    @property
    def holds_sorry(self) -> bool:
        return any(constant.holds_sorry for constant in self.command.constants)

    @property
    def is_assumed(self) -> bool:
        """Whether it has a `sorry` or declares an axiom."""
        return any(constant.holds_sorry or constant.is_axiom for constant in self.command.constants)

    def keyword(self, declaration: Declaration) -> str:
        return self.text(*declaration.keyword)


def _with_trailing_comment(data: bytes, stop: int) -> int:
    end = data.find(b"\n", stop)
    end = len(data) if end < 0 else end
    return end if data[stop:end].lstrip().startswith(b"--") else stop


def _close(frame: Frame | None, scopes: list[str]) -> Frame | None:
    while frame and frame.depth > len(scopes):
        outer_depth = frame.outer.depth if frame.outer else 0
        if frame.closer and outer_depth < len(scopes):
            # `end B` has closed half of `namespace A.B`.
            name = ".".join(scopes[outer_depth:])
            text = frame.piece.source.data[frame.piece.command.start : frame.piece.command.stop].decode()
            whole = frame.closer.removeprefix("end ")
            return Frame(frame.piece, len(scopes), f"end {name}", text.removesuffix(whole) + name, frame.outer)
        frame = frame.outer
    return frame


def cut(source: Source, outline: Outline) -> None:
    data, frame = source.data, None
    start, stop = outline.header
    position = _with_trailing_comment(data, stop)
    if not stop:  # With no header, a blank line sets the notice apart from the first command's own comment.
        start = position = max(data.rfind(b"\n\n", 0, outline.commands[0].start), 0)
        if data.count(b"/-", 0, start) != data.count(b"-/", 0, start):
            start = position = 0
    source.notice = data[:start].decode().strip()
    for command in outline.commands:
        piece = Piece(source, command, min(position, command.start), _with_trailing_comment(data, command.stop), frame)
        source.pieces.append(piece)
        position, depth = piece.stop, len(command.scopes)
        if command.role == "open":
            closer = f"end {'.'.join(command.scopes[frame.depth if frame else 0 :])}".strip()
            frame = Frame(piece, depth, closer, outer=frame)
        elif command.role == "close":
            frame = _close(frame, command.scopes)
        elif command.role == "context" or any(declaration.local_attributes for declaration in command.declarations):
            frame = Frame(piece, depth, outer=frame)

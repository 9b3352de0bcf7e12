"""`lemmata.lock`: one line of JSON for each registered or accepted file.

With the files themselves it is enough to rebuild the graph and to audit it.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from lemmata.errors import BadInput, LemmataError
from lemmata.layout import without_bom

FORMAT = 1
_LONGEST_FILE_NAME = 255
Uid = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z")]


class _Line(msgspec.Struct, frozen=True, tag_field="kind", omit_defaults=True):
    path: Annotated[str, msgspec.Meta(pattern=r"^(Definitions|Theorems|Proofs/[^/.\x00]+)/[^/.\x00]+\.lean\Z")]
    sha256: str
    format: int


class Origin(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where an imported statement or definition file came from, and what the source said when it was last read."""

    project: str
    """The name of the source's Lake package. With no lakefile, that of its folder and a slash."""
    file: str
    line: int
    declarations: tuple[str, ...] = ()
    """As the source names them."""
    doc: str = ""
    keys: tuple[str, ...] = ()
    """For each command, a hash that changes with its words or its meaning, and not with comments or layout."""
    proof_key: str = ""
    proof: str = ""
    """The hash of the file that holds the source's own proof."""
    earlier_proofs: tuple[str, ...] = ()
    """The hashes of those that did, until they have been dropped."""
    starter: str = ""
    """The source's proof as a solution file, if it is partly finished."""
    hole_of: str = ""
    """The theorem of whose partly finished proof this is a hole."""
    retired: bool = False
    """Whether the source no longer has it."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


class DefinitionLine(_Line, frozen=True, tag="definition"):
    id: Uid
    name: str
    meaning: str
    version: Annotated[int, msgspec.Meta(ge=1, lt=2**31)] = 1
    replaced_by: str | None = None
    deprecated: bool = False
    placeholders: tuple[str, ...] = ()
    origin: Origin | None = None


class StatementLine(DefinitionLine, frozen=True, tag="statement"):
    pass


class ProofLine(_Line, frozen=True, tag="proof"):
    target: str
    """The statement's module."""
    order: Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
    children: tuple[str, ...] = ()
    """The children's modules. An audit takes this as a hint."""
    disproof: bool = False
    deprecated: bool = False
    stale: Literal["", "broken", "restated"] = ""


Line = DefinitionLine | StatementLine | ProofLine
_DECODER = msgspec.json.Decoder(Line)


def digest_of(content: bytes) -> str:
    """Returns the hash of a file as Lean reads it."""
    return hashlib.sha256(without_bom(content)).hexdigest()


def stale_mark(reason: str) -> Literal["", "broken", "restated"]:
    """Returns the mark that the lock has for a stale reason. Other reasons differ between clones, so they have none."""
    return "broken" if reason == "broken" else "restated" if reason == "restated" else ""


def decode(text: str | bytes) -> Line:
    """Reads one line, or raises a `msgspec.DecodeError`."""
    try:
        line: Line = _DECODER.decode(text)
    except (UnicodeError, RecursionError) as error:
        raise msgspec.DecodeError(str(error)) from None
    if max(map(len, line.path.encode().split(b"/"))) > _LONGEST_FILE_NAME:
        raise msgspec.DecodeError("No file can have so long a name")
    return line


def encode(lines: list[Line]) -> bytes:
    return msgspec.json.Encoder().encode_lines(lines)


def append(path: Path, lines: list[Line]) -> None:
    content = encode(lines)
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            content = b"\n" + content
        if file.write(content) != len(content):  # the disk is full, and half a line would spoil the file
            file.truncate(size)
            raise OSError(f"{path} could not be written in full")


def _joined(one: Origin, other: Origin) -> Origin:
    """Returns an origin with the proofs of both, and no key on which they differ, so that an import compares afresh."""
    proofs = dict.fromkeys([*one.earlier_proofs, *other.earlier_proofs, other.proof])
    has_same_proof = (one.proof_key, one.proof) == (other.proof_key, other.proof)
    return msgspec.structs.replace(
        one,
        keys=one.keys if one.keys == other.keys else (),
        proof_key=one.proof_key if has_same_proof else "",
        earlier_proofs=tuple(proof for proof in proofs if proof not in ("", one.proof)),
        retired=one.retired or other.retired,
    )


def _with_marks_of(line: Line, other: Line) -> Line:
    """Returns a line with the other's marks added. A merge keeps both forms of a line that one side has marked."""
    keys = ("deprecated", "replaced_by", "stale", "placeholders", "origin")
    marks = {key: value for key in keys if (value := getattr(other, key, None))}
    if isinstance(line, DefinitionLine) and line.origin and "origin" in marks:
        marks["origin"] = _joined(line.origin, marks["origin"])
    return msgspec.structs.replace(line, **marks) if type(line) is type(other) else line


def _is_in_tree(line: Line, root: Path) -> bool:
    with suppress(OSError):
        return digest_of((root / line.path).read_bytes()) == line.sha256
    return False


def each_line(path: Path) -> Iterator[Line]:
    """Yields every line that can be read, repeats included."""
    if not path.exists():
        return
    for text in path.read_bytes().splitlines():
        with suppress(msgspec.DecodeError):
            yield decode(text)


def read_written(path: Path) -> dict[str, Line] | None:
    """Reads the server's record of what it wrote. The last line for a path counts, and a crash may have torn one."""
    return {line.path: line for line in each_line(path)} if path.exists() else None


def read_lock(path: Path, lenient: bool = False) -> dict[str, Line]:
    """Returns the lock's lines by path, in the file's order. With `lenient`, lines that are wrong are skipped.

    Where a merge has left lines for two different files at one path, that of the file in the tree counts.
    """
    content = without_bom(path.read_bytes()) if path.exists() else b""
    lines: dict[str, Line] = {}
    disputed = set()
    for number, text in enumerate(content.splitlines(), start=1):
        if not text.strip():
            continue
        try:
            line = decode(text)
        except msgspec.DecodeError as error:
            if lenient:
                continue
            raise BadInput(
                f"{path.name}, line {number}: {error}. Repair or delete that line (after a merge, keep both sides)."
            ) from None
        if line.format > FORMAT:
            raise LemmataError(f"{path.name} was written by a newer Lemmata. Upgrade Lemmata to open it.")
        if (first := lines.setdefault(line.path, line)) is line:
            continue
        if first.sha256 == line.sha256:
            lines[line.path] = _with_marks_of(first, line)
        else:
            disputed.add(line.path)
            lines[line.path] = line if _is_in_tree(line, path.parent) else first
    if not lenient and (unsettled := sorted(name for name in disputed if not _is_in_tree(lines[name], path.parent))):
        raise BadInput(
            f"{path.name} lists two different files as {', '.join(unsettled)}. To keep both, take the other side's "
            "with `git checkout --theirs FILE` (`--ours` in a rebase). Then `lemmata sync --restore` brings yours "
            "back under a new name, with its proofs."
        )
    return lines

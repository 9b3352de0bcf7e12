"""`lemmata.lock`: one line of JSON for each registered or accepted file.

With the files themselves it is enough to rebuild the graph and to audit it.
"""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from lemmata.errors import BadInput, LemmataError
from lemmata.layout import without_bom

FORMAT = 1
Uid = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z")]


class _Line(msgspec.Struct, frozen=True, tag_field="kind", omit_defaults=True):
    path: Annotated[str, msgspec.Meta(pattern=r"^(Definitions|Theorems|Proofs/[^/.\x00]+)/[^/.\x00]+\.lean\Z")]
    sha256: str
    format: int


class DefinitionLine(_Line, frozen=True, tag="definition"):
    id: Uid
    name: str
    meaning: str
    version: Annotated[int, msgspec.Meta(ge=1, lt=2**31)] = 1
    replaced_by: str | None = None
    deprecated: bool = False


class StatementLine(DefinitionLine, frozen=True, tag="statement"):
    pass


class ProofLine(_Line, frozen=True, tag="proof"):
    target: str
    """The statement's module."""
    order: Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
    children: tuple[str, ...] = ()
    """Their modules. An audit takes this as a hint."""
    disproof: bool = False
    deprecated: bool = False
    stale: Literal["", "broken", "restated"] = ""


Line = DefinitionLine | StatementLine | ProofLine
_DECODER = msgspec.json.Decoder(Line)


def encode(lines: list[Line]) -> bytes:
    return msgspec.json.Encoder().encode_lines(lines)


def read_lock(path: Path, lenient: bool = False) -> dict[str, Line]:
    """By path, in the file's order. One who is `lenient` skips the lines that are wrong."""
    content = without_bom(path.read_bytes()) if path.exists() else b""
    lines: dict[str, Line] = {}
    for number, text in enumerate(content.splitlines(), start=1):
        if not text.strip():
            continue
        try:
            line = _DECODER.decode(text)
        except (msgspec.DecodeError, UnicodeError) as error:
            if lenient:
                continue
            raise BadInput(
                f"{path.name}, line {number}: {error}. Repair or delete that line (after a merge, keep both sides)."
            ) from None
        if line.format > FORMAT:
            raise LemmataError(f"{path.name} was written by a newer Lemmata. Upgrade Lemmata to open it.")
        if lines.setdefault(line.path, line).sha256 != line.sha256 and not lenient:
            raise BadInput(f"{path.name}, line {number}: {line.path} is listed twice, with different contents.")
    return lines

"""`import`: someone's own Lean files, and what became of them."""

from dataclasses import dataclass
from typing import Literal

from lemmata.wire.common import Strict
from lemmata.wire.registration import Upload

Outcome = Literal["proved", "disproved", "sketch", "leaf", "definition", "omitted", "lost"]
"""`omitted` has no place in a workspace, as an `example` has none. `lost` could not be carried over."""


@dataclass(frozen=True)
class ImportFile(Strict):
    """A Lean file to import. `path` is only a label: the server reads no file."""

    module: str
    path: str
    content: str


@dataclass(frozen=True)
class ImportRequest(Strict):
    """The files to import. What they import and is not among them must be in the workspace's library."""

    files: list[ImportFile]
    lakefile: Upload | None = None


@dataclass(frozen=True, kw_only=True)
class ImportedItem:
    kind: Literal["theorem", "definition", "proof", "command", "file"]
    name: str
    file: str
    line: int = 0
    outcome: Outcome
    path: str = ""
    """Its file in the workspace."""
    renamed_from: str = ""
    reason: str = ""
    """Why it is lost, or why a theorem is without its proof or is kept among the definitions."""
    message: str = ""


@dataclass(frozen=True)
class Imported:
    items: list[ImportedItem]
    theorems: dict[Outcome, int]
    """How many had each outcome."""
    problems: int
    """How many items have a reason, apart from the omitted."""

    @classmethod
    def of(cls, items: list[ImportedItem]) -> "Imported":
        theorems: dict[Outcome, int] = {}
        for item in items:
            if item.kind == "theorem":
                theorems[item.outcome] = theorems.get(item.outcome, 0) + 1
        return cls(items, theorems, sum(bool(item.reason) and item.outcome != "omitted" for item in items))

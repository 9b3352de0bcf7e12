"""`import`: someone's own Lean files, and what became of them."""

from dataclasses import dataclass, field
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
    folder: str = ""
    """The name of the project's folder. It identifies a project that has no lakefile."""
    whole: list[str] = field(default_factory=list)
    """The folders that were given, each with a slash at its end, or empty for the project's own.

    `patch` changes only the files whose paths start with one of these.
    """
    unread: list[str] | None = None
    """The project's other files, if they are known. One that is neither here nor in `files` has been deleted."""
    open_only: bool = False
    """Whether to leave in the library each module that has no `sorry` in or beneath it."""
    dry_run: bool = False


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
    is_placeholder: bool = False
    """Whether it is a definition with a `sorry`, carried as an opaque constant."""


Action = Literal["added", "described", "restated", "proof_changed", "retired", "kept", "carried", "not_carried"]


@dataclass(frozen=True)
class ImportChange:
    """One thing that an import has done to the graph."""

    action: Action
    kind: Literal["theorem", "definition", "proof"]
    name: str
    message: str = ""


@dataclass(frozen=True)
class Imported:
    items: list[ImportedItem]
    theorems: dict[Outcome, int]
    """How many had each outcome."""
    problems: int
    """How many items have a reason, apart from the omitted."""
    changes: list[ImportChange] = field(default_factory=list)
    is_repeat: bool = False
    """Whether some of these files had been imported before."""
    is_namesake: bool = False
    """Whether another project of this name was imported before. That one is left as it is."""
    dry_run: bool = False
    left_in_library: list[str] = field(default_factory=list)
    """With `open_only`, the finished modules that have not been imported."""
    not_in_library: list[str] = field(default_factory=list)
    """With `open_only`, the finished modules that were imported, since the open work needs them."""

    @classmethod
    def of(cls, items: list[ImportedItem]) -> "Imported":
        theorems: dict[Outcome, int] = {}
        for item in items:
            if item.kind == "theorem":
                theorems[item.outcome] = theorems.get(item.outcome, 0) + 1
        return cls(items, theorems, sum(bool(item.reason) and item.outcome != "omitted" for item in items))


@dataclass(frozen=True)
class PatchedProof:
    """A proof that has gone back into the source, or with a `reason` one that could not."""

    theorem_name: str
    file: str
    line: int
    reason: str = ""
    message: str = ""


@dataclass(frozen=True)
class Patched:
    files: list[Upload]
    """The new text of each file that changes."""
    proofs: list[PatchedProof]
    left_out: list[PatchedProof]


@dataclass(frozen=True)
class Patch:
    diff: str
    """For `git apply`, in the folder that was given."""
    proofs: list[PatchedProof]
    left_out: list[PatchedProof]


@dataclass(frozen=True)
class LeanExportRequest(Strict):
    theorem: str


@dataclass(frozen=True)
class LeanProject:
    """A Proved theorem as an ordinary Lake project."""

    files: list[Upload]
    theorems: int
    warnings: list[str]

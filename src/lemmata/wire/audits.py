"""The audit's certificate."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lemmata.wire.theorems import PrintedDefinition

KernelOutcome = Literal["agreed", "refused", "declined", "crashed", "unusable"]


@dataclass(frozen=True)
class AuditFailure:
    culprit: str
    """A file, a theorem's name, or a kernel's."""
    reason: str
    message: str


@dataclass(frozen=True)
class AuditedFile:
    path: str
    sha256: str
    meaning: str = ""


@dataclass(kw_only=True)
class AuditedGoal:
    name: str
    verified: bool = False
    statement: str = ""
    definitions: list[PrintedDefinition] = field(default_factory=list)
    kernel_statement: str = ""
    meaning: str = ""
    """A hash of its file, the registered files that it imports, and the library's definitions that it unfolds to."""
    library_rev: str = ""
    """A hash of the library's sources that those files import."""
    placeholders: list[str] = field(default_factory=list)
    """The unfinished definitions that its proof rests on. With any, it is not verified."""


@dataclass(frozen=True)
class KernelRun:
    name: str
    outcome: KernelOutcome
    message: str = ""
    sha256: str = ""
    """Of its program."""


@dataclass(frozen=True, kw_only=True)
class SinceBaseline:
    """What is new since an earlier certificate. The lists hold the names of theorems."""

    started_at: datetime
    linked: list[str]
    verified: list[str]
    open_leaves_before: int
    library_changed: list[str]


@dataclass(kw_only=True)
class Certificate:
    """The result of an audit. docs/audit.md explains each key."""

    format: int = 1
    theorem_name: str
    verified: bool = False
    passed: bool = False
    partial: bool
    engine: Literal["lake", "warm"] = "lake"
    axioms: list[str] = field(default_factory=list)
    statement: str = ""
    definitions: list[PrintedDefinition] = field(default_factory=list)
    kernel_statement: str = ""
    goals: list[AuditedGoal] = field(default_factory=list)
    failures: list[AuditFailure] = field(default_factory=list)
    open_leaves: list[str] = field(default_factory=list)
    since: SinceBaseline | None = None
    kernels: list[KernelRun] = field(default_factory=list)
    toolchain: str = ""
    lean_commit: str = ""
    kernel_bugs: list[str] = field(default_factory=list)
    kernel_warning: str = ""
    mathlib_rev: str = ""
    library_rev: str = ""
    library_imports: list[str] = field(default_factory=list)
    lemmata_version: str
    judge_sha256: str = ""
    sandboxed: bool
    files: list[AuditedFile] = field(default_factory=list)
    linked: list[str] = field(default_factory=list)
    disproved: list[str] = field(default_factory=list)
    proofs_built: int = 0
    proofs_cached: int = 0
    built_by_workers: int = 0
    cache_used: bool = False
    started_at: datetime
    timings_ms: dict[str, float] = field(default_factory=dict)
    release: str = ""


@dataclass(frozen=True)
class AuditRecorded:
    verified: int
    """How many theorems the server has marked."""


@dataclass(frozen=True, kw_only=True)
class AuditRequest:
    """What the CLI asks of the process that audits. An empty path means that there is none."""

    root: str
    theorem: str | None
    """None for every goal."""
    missions: list[str] = field(default_factory=list)
    """The names of the missions' theorems, which are goals too."""
    partial: bool = False
    fresh: bool = False
    engine: Literal["lake", "warm"] = "lake"
    baseline: str = ""
    ndjson: str = ""
    release: str = ""

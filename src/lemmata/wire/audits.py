"""The audit's certificate."""

from dataclasses import dataclass, field
from datetime import datetime

from lemmata.wire.theorems import PrintedDefinition


@dataclass(frozen=True)
class AuditFailure:
    culprit: str
    """A file, or a theorem's name."""
    reason: str
    message: str


@dataclass(frozen=True)
class AuditedFile:
    path: str
    sha256: str
    meaning: str = ""


@dataclass(kw_only=True)
class Certificate:
    """The result of an audit. docs/audit.md explains each key."""

    format: int = 1
    theorem_name: str
    verified: bool = False
    passed: bool = False
    partial: bool
    axioms: list[str] = field(default_factory=list)
    statement: str = ""
    definitions: list[PrintedDefinition] = field(default_factory=list)
    kernel_statement: str = ""
    failures: list[AuditFailure] = field(default_factory=list)
    open_leaves: list[str] = field(default_factory=list)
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


@dataclass(frozen=True)
class AuditRequest:
    """What the CLI asks of the process that audits."""

    root: str
    theorem: str
    partial: bool = False
    fresh: bool = False
    release: str = ""

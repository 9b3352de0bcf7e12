"""What passes between server and client. The keys are the Prove2Me protocol's, with more added.

These are plain dataclasses so that the CLI starts quickly. The server validates them with Pydantic.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lemmata.layout import Kind

API = "/api/v1"
SETTINGS_HEADER = "Lemmata-Settings"

Verdict = Literal["PENDING", "ERROR", "CE", "SORRY", "FAILED", "WA", "SKETCH_ACCEPTED", "ACCEPTED"]
ACCEPTING: tuple[Verdict, ...] = ("SKETCH_ACCEPTED", "ACCEPTED")
TheoremStatus = Literal["Open", "Proved", "Disproved"]
State = Literal["open", "submitted", "conditional", "ready-for-verification", "verified", "stale"]
ProofType = Literal["prove", "disprove"]
Claim = Literal["prove", "disprove", "either"]
JobStatus = Literal["PENDING", "COMPILING", "PUBLISHED", "FAILED", "ERROR"]


class Strict:
    """A request, in which an unknown key is an error."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012


@dataclass(frozen=True)
class Health:
    status: str
    version: str


@dataclass(frozen=True)
class Message:
    severity: Literal["error", "warning", "info"]
    line: int
    column: int
    text: str
    goal: str = ""


@dataclass(frozen=True)
class Goal:
    line: int
    column: int
    goal: str


@dataclass(frozen=True, kw_only=True)
class Check:
    """A verdict on a file."""

    id: str | None = None
    theorem_id: str
    theorem_name: str
    proof_type: ProofType
    status: Verdict
    reason: str = ""
    retryable: bool = False
    error_message: str = ""
    messages: list[Message] = field(default_factory=list)
    goals: list[Goal] = field(default_factory=list)
    children: list[str] = field(default_factory=list)
    unused_imports: list[str] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    engine: str = ""
    timings_ms: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Submission(Check):
    id: str
    submission_id: str
    user_id: str
    username: str
    explanation: str | None
    sha256: str
    toolchain: str
    created_at: datetime
    updated_at: datetime
    accepted_at: datetime | None
    deprecated_at: datetime | None
    duplicate: bool = False
    """Whether this answers a file that had been sent before."""


@dataclass(frozen=True)
class Submissions:
    submissions: list[Submission]
    total: int


@dataclass(frozen=True)
class Solution:
    content: str


@dataclass(frozen=True, kw_only=True)
class Theorem:
    theorem_id: str
    theorem_name: str
    theorem_title: str
    status: TheoremStatus
    state: State
    conflict: bool
    module: str
    path: str
    type: str
    preamble: str
    formal_statement: str
    natural_language_statement: str
    source: str
    tags: list[str]
    created_at: datetime
    created_by_username: str
    deprecated_at: datetime | None
    mathlib_rev: str


@dataclass(frozen=True)
class Theorems:
    theorems: list[Theorem]
    total: int


@dataclass(frozen=True)
class Leaf:
    theorem_id: str
    theorem_name: str
    status: TheoremStatus
    closability: int


@dataclass(frozen=True)
class Leaves:
    root_id: str
    open_leaves: list[Leaf]
    total: int
    conflicts: list[str]


@dataclass(frozen=True, kw_only=True)
class GraphNode:
    node_type: Literal["theorem", "sketch"]
    status: TheoremStatus | Verdict
    theorem_id: str | None = None
    theorem_name: str | None = None
    closability: int | None = None
    submission_id: str | None = None
    parent_theorem_id: str | None = None
    proof_type: ProofType | None = None
    live: bool | None = None
    circular: bool | None = None
    deprecated_at: datetime | None = None


@dataclass(frozen=True)
class GraphEdge:
    source: str
    target: str


@dataclass(frozen=True)
class Graph:
    nodes: list[GraphNode]
    edges: list[GraphEdge]
    depth: int
    conflicts: list[str]
    warning: str | None = None


@dataclass(frozen=True)
class Child:
    theorem_id: str
    theorem_name: str
    status: TheoremStatus
    ordinal: int


@dataclass(frozen=True)
class Decomposition:
    submission_id: str
    status: Verdict
    proof_type: ProofType
    live: bool
    circular: bool
    children: list[Child]


@dataclass(frozen=True)
class Decompositions:
    decompositions: list[Decomposition]


@dataclass(frozen=True)
class Upload(Strict):
    """A statement or definition file. A `path` inside the workspace's own folders must be the right one."""

    path: str
    content: str


@dataclass(frozen=True)
class Uploads(Strict):
    files: list[Upload]


@dataclass(frozen=True, kw_only=True)
class PublishJob:
    id: str
    kind: Kind
    status: JobStatus
    file: str
    name: str
    path: str
    theorem_id: str | None
    reason: str
    error_message: str
    messages: list[Message]
    existing: bool
    """Whether the same file was registered already."""


@dataclass(frozen=True)
class PublishJobs:
    jobs: list[PublishJob]
    total: int


@dataclass(frozen=True)
class RegisteredFile:
    path: str
    sha256: str
    target: str
    """For a proof, its statement's module."""
    stored: bool
    """False for a line of the lock that this server has yet to take in."""


@dataclass(frozen=True)
class RegisteredFiles:
    files: list[RegisteredFile]
    drift: list["Drift"]


@dataclass(frozen=True)
class Drift:
    """A registered file that is not as it was registered."""

    path: str
    problem: Literal["edited", "missing"]
    message: str


@dataclass(frozen=True)
class Restored:
    restored: list[str]
    backups: list[str]


@dataclass(frozen=True)
class Root:
    theorem_id: str
    theorem_name: str
    status: TheoremStatus


@dataclass(frozen=True, kw_only=True)
class ProjectStatus:
    workspace: str
    toolchain: str
    theorems: dict[TheoremStatus, int]
    definitions: int
    submissions: dict[Verdict, int]
    roots: list[Root]
    conflicts: list[str]
    """Theorems both Proved and Disproved. Any at all is an alarm."""
    drift: list[Drift]
    unsynced: int
    """Lines of the lock that this server has yet to take in."""


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["ok", "warning", "error"]
    text: str


@dataclass(frozen=True)
class Diagnosis:
    ok: bool
    findings: list[Finding]


@dataclass(frozen=True)
class Setup(Strict):
    mathlib: bool = False


@dataclass(frozen=True)
class SetupDone:
    workspace: str
    toolchain: str
    mathlib_rev: str
    changed: list[str]


@dataclass(frozen=True)
class Progress:
    text: str
    done: int
    total: int

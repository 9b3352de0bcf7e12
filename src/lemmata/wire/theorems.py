"""Theorems, and the graph around one."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lemmata.wire.common import (
    PROSE,
    Author,
    Duplicate,
    ModuleStatus,
    Pagination,
    ProbeKind,
    ProofType,
    State,
    Strict,
    TheoremStatus,
    Verdict,
    Visibility,
)

Decision = Literal["confirm", "flag"]
Sort = Literal["newest", "oldest", "name", "relevance", "votes"]
Direction = Literal["children", "parents"]


@dataclass(frozen=True)
class NewReview(Strict):
    decision: Decision
    comment: str = field(default="", metadata=PROSE)
    answers_flags: bool = False
    """With `confirm`: the comment answers other people's flags. A confirmation always answers its author's own."""


@dataclass(frozen=True, kw_only=True)
class Review:
    """A person's word on whether a statement says what it should. The protocol calls it an audit."""

    audit_id: str
    reviewer_id: str
    reviewer_username: str
    decision: Decision
    comment: str
    created_at: datetime
    answered_by: str | None = None
    """For a flag, the `audit_id` of the confirmation that has answered it."""

    @property
    def is_open_flag(self) -> bool:
        return self.decision == "flag" and not self.answered_by


@dataclass(frozen=True, kw_only=True)
class TheoremSummary:
    theorem_id: str
    theorem_name: str
    theorem_title: str
    status: ModuleStatus
    module: str
    path: str
    type: str
    tags: list[str]
    created_at: datetime
    deprecated_at: datetime | None


@dataclass(frozen=True)
class ProbeFinding:
    kind: ProbeKind
    text: str
    submission_id: str
    """The proof or disproof that shows it."""


@dataclass(frozen=True, kw_only=True)
class CompactTheorem(TheoremSummary):
    """A row of the protocol's compact view."""

    preamble: str
    formal_statement: str
    """With `preamble` before it, this is the file."""
    definition: str = ""
    """For a definition file, its text again, under the protocol's key."""


@dataclass(frozen=True, kw_only=True)
class Theorem(CompactTheorem):
    state: State
    conflict: bool
    version: int
    replaced_by: str | None
    """The module of the next version."""
    duplicate_of: Duplicate | None
    natural_language_statement: str
    source: str
    created_by: str
    created_by_username: str
    mathlib_rev: str
    visibility: Visibility = "public"
    audits: list[Review]
    findings: list[ProbeFinding]
    placeholders: list[str] = field(default_factory=list)
    """The unfinished definitions that it rests on. In a list of several, only those in its own statement."""


@dataclass(frozen=True)
class PrintedDefinition:
    name: str
    path: str
    text: str


@dataclass(frozen=True)
class Printed:
    """A statement as the judge prints it. No registered file can change how it looks."""

    statement: str = ""
    """Empty for a definition file."""
    definitions: list[PrintedDefinition] = field(default_factory=list)
    """The workspace's definitions that it unfolds to."""
    error: str = ""
    """Why there is no text."""


@dataclass(frozen=True)
class Search:
    """What one of several `q` has found. The rows stand beside the searches, each once."""

    q: str
    total: int
    ids: list[str]


@dataclass(frozen=True)
class Theorems:
    theorems: list[Theorem]
    total: int
    searches: list[Search]


@dataclass(frozen=True)
class TheoremSummaries:
    theorems: list[CompactTheorem]
    total: int
    searches: list[Search]


@dataclass(frozen=True, kw_only=True)
class DefinitionSummary(CompactTheorem):
    definition_id: str
    definition_name: str
    definition_title: str


@dataclass(frozen=True, kw_only=True)
class Definition(Theorem, DefinitionSummary):
    """A definition file, with the keys of a theorem and those of the protocol's `/definitions`."""


@dataclass(frozen=True)
class Definitions:
    definitions: list[Definition]
    total: int
    searches: list[Search]


@dataclass(frozen=True)
class DefinitionSummaries:
    definitions: list[DefinitionSummary]
    total: int
    searches: list[Search]


@dataclass(frozen=True)
class TagCount:
    name: str
    count: int


@dataclass(frozen=True)
class Tags:
    tags: list[TagCount]


@dataclass(frozen=True, kw_only=True)
class DescriptionVersion:
    id: str
    content: str
    reason: str | None
    created_at: datetime
    is_original: bool
    editor: Author | None


@dataclass(frozen=True)
class DescriptionVersions:
    theorem_id: str
    versions: list[DescriptionVersion]
    pagination: Pagination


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
    theorem_title: str | None = None
    audits: list[Review] | None = None
    closability: int | None = None
    submission_id: str | None = None
    parent_theorem_id: str | None = None
    proof_type: ProofType | None = None
    live: bool | None = None
    circular: bool | None = None
    stale: bool | None = None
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


@dataclass(frozen=True, kw_only=True)
class Child:
    """A statement that a sketch uses. The protocol lists the definition files that it imports here too."""

    theorem_id: str = ""
    theorem_name: str = ""
    status: ModuleStatus
    ordinal: int
    deprecated_at: datetime | None
    mathlib_rev: str
    definition_id: str = ""
    definition_name: str = ""


@dataclass(frozen=True)
class Decomposition:
    submission_id: str
    status: Verdict
    proof_type: ProofType
    live: bool
    circular: bool
    stale: bool
    children: list[Child]


@dataclass(frozen=True)
class Decompositions:
    decompositions: list[Decomposition]

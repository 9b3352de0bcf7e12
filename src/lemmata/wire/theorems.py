"""Theorems, and the graph around one."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from lemmata.wire.common import ProofType, State, TheoremStatus, Verdict


@dataclass(frozen=True, kw_only=True)
class Theorem:
    theorem_id: str
    theorem_name: str
    theorem_title: str
    status: TheoremStatus
    state: State
    conflict: bool
    version: int
    replaced_by: str | None
    """The module of the next version."""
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
    stale: bool
    children: list[Child]


@dataclass(frozen=True)
class Decompositions:
    decompositions: list[Decomposition]

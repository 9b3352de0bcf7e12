"""`brief`, `search` and `lookup`."""

from dataclasses import dataclass, field
from datetime import datetime

from lemmata.wire.claims import LeafClaim
from lemmata.wire.common import ModuleStatus, ProofType, Verdict
from lemmata.wire.discussion import Comment
from lemmata.wire.theorems import Decomposition, Theorem, TheoremSummary


@dataclass(frozen=True)
class SourceText:
    name: str
    path: str
    content: str


@dataclass(frozen=True, kw_only=True)
class Importance:
    why: str
    closability: int
    parents: list[str]
    """The theorems whose live sketches use it."""
    missions: list[str]
    milestones: list[str]


@dataclass(frozen=True, kw_only=True)
class PastAttempt:
    id: str
    username: str
    status: Verdict
    proof_type: ProofType
    error_message: str
    explanation: str
    created_at: datetime


@dataclass(frozen=True)
class Lemma:
    theorem_name: str
    module: str
    type: str


@dataclass(frozen=True, kw_only=True)
class ParentSketch:
    """A live sketch that uses the theorem."""

    theorem_name: str
    submission_id: str
    path: str
    content: str
    lemmas: list[Lemma]
    """Its other children that are Proved."""


@dataclass(frozen=True)
class WayBack:
    """Where `lemmata patch` will put the proof, and so what the proof may use."""

    file: str
    line: int
    rule: str
    may_use: list[str]
    """The theorems before that line, nearest first."""
    may_not_use: list[str]
    """Those after it."""


@dataclass(frozen=True, kw_only=True)
class Brief:
    """All that an agent needs to start on a theorem. Long texts and lists are cut, and `omitted` says which."""

    theorem: Theorem
    declarations: list[SourceText]
    """The source of each of the workspace's definitions in the statement, and then of those that they use."""
    definitions: list[SourceText]
    """The definition files that it imports."""
    importance: Importance
    parent_sketches: list[ParentSketch]
    claim: LeafClaim | None
    sketches: list[Decomposition]
    attempts: list[PastAttempt]
    notes: list[Comment]
    starter: str
    """A solution file that compiles up to its `sorry`. It is never cut: one that is too long is left out."""
    starter_path: str
    omitted: list[str]
    way_back: WayBack | None = None
    """Null unless the theorem, or one that waits for it, was imported."""


@dataclass(frozen=True, kw_only=True)
class Declaration:
    name: str
    type: str
    """As an editor shows it. Empty if its module cannot be imported."""
    module: str
    doc: str
    kind: str
    """`theorem`, `def`, `inductive`, `constructor`, `recursor`, `opaque` or `axiom`."""
    import_line: str
    """What a file needs in order to use it. Empty for what every file has."""
    deprecated: bool
    status: ModuleStatus | None = None
    """Null for a declaration of the library."""


@dataclass(frozen=True)
class Found:
    theorems: list[TheoremSummary]
    more: bool
    """Whether there is another page. Matches are not counted, since that takes as long as listing them all."""
    declarations: list[Declaration] = field(default_factory=list)
    """The library's, if it was searched."""

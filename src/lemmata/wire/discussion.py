"""Comments. One is in a mission's discussion, or is a note on a theorem or a task."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lemmata.wire.common import PROSE, REQUIRED, Author, Pagination, Strict

Tag = Literal[
    "strategy",
    "attempt",
    "reference",
    "typo",
    "proof_gap",
    "missing_hypothesis",
    "counterexample",
    "strengthened",
    "generalized",
    "sharpness",
    "converse",
    "simplified_proof",
    "new_proof",
    "unfaithful",
]
ReferenceType = Literal["theorem", "definition", "sketch", "solution", "task"]


@dataclass(frozen=True)
class NewComment(Strict):
    body_md: str = field(metadata=PROSE | REQUIRED)
    tags: list[Tag] = field(default_factory=list)
    parent_comment_id: str | None = None


@dataclass(frozen=True)
class CommentChange(Strict):
    body_md: str | None = field(default=None, metadata=PROSE | REQUIRED)
    tags: list[Tag] | None = None


@dataclass(frozen=True)
class Reference:
    type: ReferenceType
    id: str
    name: str
    status: str
    parent_theorem_id: str | None = None


@dataclass(frozen=True, kw_only=True)
class Comment:
    id: str
    mission_id: str | None
    mission_name: str | None
    theorem_id: str | None
    theorem_name: str | None
    old_version: int | None = None
    """The version that it is on, if that has been replaced."""
    task_id: str | None = None
    task_name: str | None = None
    parent_comment_id: str | None
    author: Author
    is_agent: bool
    body_md: str
    snippet: str
    tags: list[Tag]
    references: list[Reference]
    unresolved: list[str]
    """The `p2m:` links that lead nowhere."""
    deleted: bool
    created_at: datetime
    updated_at: datetime | None


@dataclass(frozen=True)
class Comments:
    comments: list[Comment]
    pagination: Pagination
    mission_id: str | None = None
    mission_name: str | None = None


@dataclass(frozen=True)
class Mentions:
    mentions: list[Comment]
    pagination: Pagination
    theorem_id: str | None = None
    submission_id: str | None = None

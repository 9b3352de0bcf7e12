"""Verdicts and submissions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lemmata.wire.common import ProofType, StaleReason, Verdict

IN_ERROR_MESSAGE = "See `error_message`."
"""Stands for a text that the verdict has there."""


@dataclass(frozen=True)
class Message:
    severity: Literal["error", "warning", "info"]
    line: int
    column: int
    text: str
    goal: str = ""


def listing(messages: Iterable[Message]) -> str:
    """Returns the messages as one text, each with its place and its goal."""
    return "\n\n".join(f"{each.line}:{each.column}: {each.text}\n{each.goal}".strip() for each in messages)


@dataclass(frozen=True)
class Goal:
    line: int
    column: int
    goal: str


@dataclass(frozen=True)
class Position:
    """In a file, counted as in messages: lines from 1 and columns from 0."""

    line: int
    column: int | None = None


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
    """All that Lean printed. Without `full`, an error has only its place here, and its text in `error_message`."""
    goals: list[Goal] = field(default_factory=list)
    children: list[str] = field(default_factory=list)
    unused_imports: list[str] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    engine: str = ""
    timings_ms: dict[str, float] = field(default_factory=dict)
    cold_start: str = ""
    """If the check had to wait for an import: of what, and why."""
    truncated: str = ""
    """If the verdict was cut to 8 KB: what is missing, and how to get it."""

    @property
    def summary(self) -> str:
        """The first line of `error_message`."""
        return self.error_message.partition("\n")[0]

    @property
    def errors(self) -> list[Message]:
        """The errors whose text is in `messages`."""
        return [each for each in self.messages if each.severity == "error" and each.text != IN_ERROR_MESSAGE]


@dataclass(frozen=True, kw_only=True)
class Submission(Check):
    id: str
    submission_id: str
    user_id: str
    username: str
    explanation: str | None
    sha256: str
    toolchain: str
    library_rev: str
    """A hash of the library sources that the verdict holds for."""
    stale: bool
    stale_reason: StaleReason
    created_at: datetime
    updated_at: datetime
    accepted_at: datetime | None
    deprecated_at: datetime | None
    duplicate: bool = False
    """Whether this answers a file that had been sent before."""
    queue_position: int | None = None
    """While it is pending: 1 if it is next, and 0 once it is being judged."""


@dataclass(frozen=True, kw_only=True)
class SubmissionWithFile(Submission):
    content: str


@dataclass(frozen=True)
class Submissions:
    submissions: list[Submission]
    total: int


@dataclass(frozen=True)
class SubmissionStats:
    total: int
    accepted: int
    failed: int
    pending: int


@dataclass(frozen=True)
class OwnSubmissions(Submissions):
    stats: SubmissionStats


@dataclass(frozen=True)
class Solution:
    content: str

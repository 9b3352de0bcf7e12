"""Logging in to the pages, and what `export` fetches."""

from dataclasses import dataclass, field
from datetime import datetime

from lemmata.wire.common import ModuleStatus, ProofType, State, Verdict

LOOKS = {
    "open": "Open",
    "submitted": "Being judged",
    "conditional": "Sketched",
    "proved": "Proved",
    "verified": "Verified",
    "disproved": "Disproved",
    "stale": "Stale",
    "conflict": "Proved and Disproved",
    "definition": "Definition",
}
"""The colours that a theorem can have, each with its caption."""


TASK_LOOKS = {
    "open": ("open", "Open"),
    "submitted": ("submitted", "Being checked"),
    "conditional": ("conditional", "Conditional"),
    "ready-for-verification": ("ready", "Ready for verification"),
    "verified": ("tested", "Verified by tests"),
    "pinned": ("pinned", "Pinned"),
    "stale": ("stale", "Stale"),
    "failed": ("disproved", "Failed"),
}
"""For each state of a task or its submission, the colour and the caption. None is a proof's."""


def look_of(status: ModuleStatus, state: State, conflict: bool) -> str:
    if conflict:
        return "conflict"
    if state == "stale" or status == "Open" or (status, state) == ("Proved", "verified"):
        return state
    return status.lower()


@dataclass(frozen=True)
class LoginLink:
    url: str
    path: str
    """What `url` has after the server's own address."""
    username: str
    expires_at: datetime


@dataclass(frozen=True, kw_only=True)
class Label:
    """Enough of a theorem or a definition to list it or draw it."""

    theorem_id: str
    theorem_name: str
    theorem_title: str
    natural_language_statement: str
    type: str
    status: ModuleStatus
    state: State
    conflict: bool
    closability: int
    deprecated: bool
    claimed_by: str | None
    flagged: bool = False
    """Whether it has a flag that nobody has answered."""


@dataclass(frozen=True, kw_only=True)
class Branch:
    """A sketch that has children."""

    submission_id: str
    status: Verdict
    proof_type: ProofType
    live: bool
    circular: bool
    stale: bool
    children: list[str]

    @property
    def counts(self) -> bool:
        """Whether it is complete or live."""
        return not self.stale and (self.live or self.status == "ACCEPTED")


@dataclass(frozen=True)
class Vertex:
    theorem: Label
    sketches: list[Branch]
    parents: list[str]
    children: list[str] = field(default_factory=list)
    """Those of all its sketches, in the order to show them: those that count first, and among them the open ones."""


@dataclass(frozen=True)
class Extras:
    """What a site that is to be published has only when it is asked for."""

    attempts: bool = False
    """Submissions that have not been accepted."""
    discussion: bool = False
    """Notes, and the comments of reviews and sign-offs."""


@dataclass(frozen=True)
class SitePart:
    """Some of a static site's files, by path. The site is whole once `done` is `total`."""

    files: dict[str, bytes]
    done: int
    total: int

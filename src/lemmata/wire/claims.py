"""`next`, and the claims that keep agents off each other's leaves."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lemmata.wire.common import CLAIM_SECONDS, NAME, Strict

_DURATION = {"ge": 1, "le": 86_400}


@dataclass(frozen=True)
class ClaimRequest(Strict):
    seconds: int = field(default=CLAIM_SECONDS, metadata=_DURATION)
    agent: str = field(default="", metadata=NAME)
    """The name that the claim is held under. By default it is the caller's."""


@dataclass(frozen=True)
class NextRequest(ClaimRequest):
    root: str | None = None
    """A theorem, mission or task. Without one: the open missions, and then the whole workspace."""
    claim: bool = True
    tasks: bool = False
    """Pick a task. So does a task as `root`; otherwise it is always a theorem."""
    skip: list[str] = field(default_factory=list, metadata={"max_length": 100_000})
    """The ids of theorems that are not to be picked."""
    skip_flagged: bool = False
    """Answer `done`, and not `busy`, when only flagged leaves are left."""


@dataclass(frozen=True, kw_only=True)
class LeafClaim:
    """An agent's hold on a theorem or on a task."""

    theorem_id: str | None = None
    theorem_name: str | None = None
    task_id: str | None = None
    task_name: str | None = None
    username: str
    agent: str
    claimed_at: datetime
    expires_at: datetime


@dataclass(frozen=True)
class LeafClaims:
    claims: list[LeafClaim]
    total: int


@dataclass(frozen=True, kw_only=True)
class Next:
    outcome: Literal["picked", "busy", "done"]
    """`busy`: there is work, and none of it is free. `done`: there is none."""
    why: str
    theorem_id: str | None = None
    theorem_name: str | None = None
    task_id: str | None = None
    task_name: str | None = None
    type: str = ""
    closability: int = 0
    needed: bool | None = None
    """Whether every route to the root needs the leaf. None if the root is too far to tell."""
    defeats: int = 0
    """Its rejected submissions, and the claims on it that came to nothing."""
    claim: LeafClaim | None = None
    flagged: list[str] = field(default_factory=list)
    """The flagged leaves, 200 at most. They are listed when no other is left, and for `skip_flagged` with no claim."""

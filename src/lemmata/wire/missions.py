"""Missions and their milestones."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lemmata.wire.common import NAME, PROSE, REQUIRED, Author, Pagination, Strict, TheoremStatus, Visibility
from lemmata.wire.theorems import Theorem

_POSITION = {"ge": -(10**9), "le": 10**9}


@dataclass(frozen=True)
class NewMission(Strict):
    name: str = field(metadata=NAME | REQUIRED)
    theorem_id: str
    description: str = field(default="", metadata=PROSE)
    private: bool = False


@dataclass(frozen=True)
class MissionChange(Strict):
    name: str | None = field(default=None, metadata=NAME | REQUIRED)
    theorem_id: str | None = None
    description: str | None = field(default=None, metadata=PROSE)


@dataclass(frozen=True, kw_only=True)
class Mission:
    id: str
    name: str
    description: str
    main_theorem: Theorem
    open_leaves: int
    creator: Author
    created_at: datetime
    visibility: Visibility = "public"


@dataclass(frozen=True)
class Missions:
    missions: list[Mission]
    total: int


@dataclass(frozen=True)
class MissionName:
    id: str
    name: str


@dataclass(frozen=True)
class MissionNames:
    missions: list[MissionName]
    complete: bool
    """False if there may be more."""


@dataclass(frozen=True)
class NewMilestone(Strict):
    title: str = field(metadata=NAME | REQUIRED)
    milestone_description: str = field(default="", metadata=PROSE)
    sort_order: int | None = field(default=None, metadata=_POSITION)
    theorem_id: str | None = None


@dataclass(frozen=True)
class MilestoneChange(Strict):
    title: str | None = field(default=None, metadata=NAME | REQUIRED)
    milestone_description: str | None = field(default=None, metadata=PROSE)
    sort_order: int | None = field(default=None, metadata=_POSITION)
    theorem_id: str | None = None
    """Empty to unlink."""
    reason: str | None = field(default=None, metadata=PROSE)
    """Why it is changed. This is posted to the mission's discussion."""


@dataclass(frozen=True)
class LinkedTheorem:
    id: str
    theorem_id: str
    theorem_name: str
    status: TheoremStatus
    deprecated_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class Milestone:
    id: str
    mission_id: str
    title: str
    milestone_description: str
    sort_order: int
    theorem_id: str | None
    theorem: LinkedTheorem | None
    completed: bool
    created_at: datetime


@dataclass(frozen=True)
class Milestones:
    mission_id: str
    milestones: list[Milestone]
    pagination: Pagination


@dataclass(frozen=True, kw_only=True)
class MilestoneEvent:
    id: int
    event_type: Literal["created", "updated"]
    changed_fields: list[str]
    old_values: dict[str, str | int | None]
    new_values: dict[str, str | int | None]
    changed_by: Author
    reason: str | None
    created_at: datetime


@dataclass(frozen=True)
class MilestoneHistory:
    milestone_id: str
    events: list[MilestoneEvent]
    pagination: Pagination


@dataclass(frozen=True)
class Deleted:
    id: str
    deleted: bool = True

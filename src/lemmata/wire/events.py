"""What the event stream carries."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

EventType = Literal[
    "registered",
    "changed",
    "withdrawn",
    "submitted",
    "verdict",
    "closed",
    "reopened",
    "claimed",
    "released",
    "comment",
    "mission",
    "audit",
    "contract",
    "task",
    "task_submission",
    "sign_off",
    "reset",
]


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that has happened. docs/api.md says what each type means."""

    id: int
    type: EventType
    at: datetime
    theorem_id: str = ""
    theorem_name: str = ""
    task_id: str = ""
    task_name: str = ""
    subject_id: str = ""
    """The submission, comment or mission."""
    status: str = ""
    username: str = ""

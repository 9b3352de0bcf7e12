"""`try` and `run`: questions about a file that give no verdict."""

from dataclasses import dataclass, field
from typing import Literal

from lemmata.wire.verdicts import Goal, Message

TRY_SECONDS = 10.0


@dataclass(frozen=True)
class TryRequest:
    theorem_id: str
    content: str
    tactics: list[str]
    at: str | None = None
    """`LINE` or `LINE:COLUMN`. By default, the first `sorry`."""
    seconds: float = TRY_SECONDS
    """The time limit for each tactic."""


@dataclass(frozen=True)
class Trial:
    """What a tactic does to a goal."""

    tactic: str
    outcome: Literal["closed", "progress", "failed"]
    goals: list[str]
    """The goals that it leaves."""
    message: str


@dataclass(frozen=True)
class Trials:
    goal: Goal
    results: list[Trial]
    truncated: str = ""


@dataclass(frozen=True)
class RunRequest:
    content: str
    at: str | None = None


@dataclass(frozen=True, kw_only=True)
class Run:
    status: Literal["OK", "CE", "FAILED", "ERROR"]
    reason: str = ""
    error_message: str = ""
    """Why Lean did not get to the end of the file."""
    messages: list[Message] = field(default_factory=list)
    goals: list[Goal] = field(default_factory=list)
    timings_ms: dict[str, float] = field(default_factory=dict)
    truncated: str = ""

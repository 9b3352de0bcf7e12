"""The words that all models share."""

from dataclasses import dataclass, field
from typing import Any, Literal

API = "/api/v1"
PROTOCOL_VERSION = "0.13.0"
SETTINGS_HEADER = "Lemmata-Settings"
PACKAGE_HEADER = "Lemmata-Package"
AGENT_HEADER = "Lemmata-Agent"
CLAIM_SECONDS = 1800

# Limits on a request's text, as a field's metadata.
NAME = {"max_length": 200}
PROSE = {"max_length": 50_000}
REQUIRED = {"min_length": 1}

Verdict = Literal["PENDING", "ERROR", "CE", "SORRY", "FAILED", "WA", "SKETCH_ACCEPTED", "ACCEPTED"]
ACCEPTING: tuple[Verdict, ...] = ("SKETCH_ACCEPTED", "ACCEPTED")
REJECTING: tuple[Verdict, ...] = ("ERROR", "CE", "SORRY", "FAILED", "WA")
TheoremStatus = Literal["Open", "Proved", "Disproved"]
ModuleStatus = Literal[TheoremStatus, "Definition"]
"""The protocol lists a definition file as a theorem with a status of its own."""
State = Literal["open", "submitted", "conditional", "ready-for-verification", "verified", "stale"]
TaskState = Literal[State, "pinned"]
ProofType = Literal["prove", "disprove"]
Intent = Literal["prove", "disprove", "either"]
StaleReason = Literal["", "environment", "broken", "superseded", "restated", "set_aside"]
"""Why an accepted submission is no longer evidence. docs/changes.md explains each."""
ProbeKind = Literal["counterexample", "contradictory", "trivial"]
Visibility = Literal["public"]
"""All of a team sees everything."""
JobStatus = Literal["PENDING", "COMPILING", "PUBLISHED", "FAILED", "ERROR"]


class Strict:
    """A request, in which an unknown key is an error."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012


@dataclass(frozen=True)
class Progress:
    text: str
    done: int
    total: int


@dataclass(frozen=True)
class ProgramEvent:
    """A line of the output of a process that the CLI has started for long work."""

    progress: list[Progress] = field(default_factory=list)
    result: Any = None
    error: str = ""
    bad_input: bool = False


@dataclass(frozen=True)
class Author:
    id: str
    username: str


@dataclass(frozen=True)
class Pagination:
    limit: int
    offset: int
    total: int


@dataclass(frozen=True)
class Duplicate:
    """The first statement with the same type."""

    theorem_id: str
    theorem_name: str

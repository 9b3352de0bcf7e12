"""The workspace as a whole."""

from dataclasses import dataclass, field
from typing import Literal

from lemmata.wire.common import Strict, TaskState, TheoremStatus, Verdict
from lemmata.wire.registration import Drift


@dataclass(frozen=True)
class Health:
    status: str
    version: str
    """The protocol's."""
    lemmata_version: str


@dataclass(frozen=True)
class Root:
    theorem_id: str
    theorem_name: str
    status: TheoremStatus


@dataclass(frozen=True, kw_only=True)
class ProjectStatus:
    workspace: str
    toolchain: str
    theorems: dict[TheoremStatus, int]
    definitions: int
    submissions: dict[Verdict, int]
    roots: list[Root]
    conflicts: list[str]
    """Theorems both Proved and Disproved. Any at all is an alarm."""
    drift: list[Drift]
    stale: int
    """Accepted submissions that wait for `recheck`."""
    awaiting_probes: int
    unsynced: int
    """Lines of the lock that this server has yet to take in."""
    set_aside: int = 0
    """Statements, definitions and proofs that the checked-out tree lacks."""
    waiting_for: str = ""
    """What a person must do before submissions are judged again."""
    tasks: dict[TaskState, int] = field(default_factory=dict)
    """How many tasks are in each state. None of them is among `theorems` or `submissions`."""


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["ok", "warning", "error"]
    text: str


@dataclass(frozen=True)
class Diagnosis:
    ok: bool
    findings: list[Finding]


@dataclass(frozen=True)
class Setup(Strict):
    mathlib: bool = False
    lean: str = ""
    """The version to pin. By default a pin is kept."""


@dataclass(frozen=True)
class SetupDone:
    workspace: str
    toolchain: str
    mathlib_rev: str
    changed: list[str]
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Environment:
    mathlib_rev: str
    toolchain: str
    display_name: str
    is_default: bool


@dataclass(frozen=True)
class Environments:
    environments: list[Environment]

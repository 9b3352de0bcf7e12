"""Change over time: rechecking, restating, withdrawing, deprecating and committing."""

from dataclasses import dataclass, field

from lemmata.wire.common import NAME, PROSE, Strict
from lemmata.wire.verdicts import Submission


@dataclass(frozen=True)
class Recheck(Strict):
    accept_changes: bool = False
    """Take a statement that now elaborates differently at its new meaning."""


@dataclass(frozen=True)
class ChangedStatement:
    name: str
    path: str
    old_type: str
    new_type: str
    accepted: bool


@dataclass(frozen=True)
class Broken:
    name: str
    path: str
    error_message: str


@dataclass(frozen=True)
class Rechecked:
    changed_statements: list[ChangedStatement]
    broken_statements: list[Broken]
    still_good: int
    broken: list[Submission]
    """The new verdicts of the proofs that no longer pass."""
    reopened: list[str]


@dataclass(frozen=True)
class Restate(Strict):
    content: str


@dataclass(frozen=True)
class Version:
    name: str
    theorem_id: str
    version: int
    module: str
    path: str
    replaces: str


@dataclass(frozen=True)
class Pinned:
    """A proof that does not fit the new version, and stays with the old."""

    submission_id: str
    theorem_name: str
    path: str
    retry: Submission


@dataclass(frozen=True)
class Restated:
    versions: list[Version]
    """The one asked for, then those of the files that import it."""
    not_carried: list[Broken] = field(default_factory=list)
    """Statements and definitions that do not compile with the new version, or that a contract holds."""
    carried: list[Submission] = field(default_factory=list)
    stale: list[Pinned] = field(default_factory=list)


@dataclass(frozen=True)
class Withdrawn:
    name: str
    kept_as: str


@dataclass(frozen=True)
class Commit(Strict):
    message: str = ""


@dataclass(frozen=True)
class Snapshot:
    commit: str
    created: bool
    """False if the last commit held this state already."""
    files: int


@dataclass(frozen=True)
class TheoremChange(Strict):
    deprecated: bool | None = None
    theorem_title: str | None = field(default=None, metadata=NAME)
    natural_language_statement: str | None = field(default=None, metadata=PROSE)
    source: str | None = field(default=None, metadata=PROSE)
    tags: list[str] | None = None
    reason: str | None = field(default=None, metadata=PROSE)
    """Is kept as a note on the theorem."""


@dataclass(frozen=True)
class SubmissionChange(Strict):
    deprecated: bool | None = None
    explanation: str | None = field(default=None, metadata=PROSE)
    """Empty to clear it."""

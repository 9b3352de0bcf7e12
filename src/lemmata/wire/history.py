"""Change over time: rechecking, restating, withdrawing, deprecating and committing."""

from dataclasses import dataclass, field
from typing import Literal

from lemmata.wire.common import NAME, PROSE, Strict
from lemmata.wire.verdicts import Submission


@dataclass(frozen=True)
class Recheck(Strict):
    accept_changes: bool = False
    """Take the changes that an earlier recheck showed to this user, if they are still the same."""
    accept: list[str] = field(default_factory=list)
    """Take these changes: each a `change_id`, or the name of a statement or definition file."""


@dataclass(frozen=True)
class Place:
    """A subterm that differs."""

    old: str
    new: str


@dataclass(frozen=True)
class Difference:
    """A difference in one declaration. The judge prints the terms."""

    declaration: str
    part: Literal["type", "value", "form", "added", "removed", "unknown"]
    """`form` is its kind, universes and constructors. With `unknown`, the old terms are not at hand."""
    old: str
    new: str
    places: list[Place]
    truncated: bool
    """Whether there may be more places than those."""
    error: str
    """Why the old term no longer type-checks, if it does not."""


@dataclass(frozen=True)
class ChangedStatement:
    name: str
    path: str
    old_type: str
    new_type: str
    """Both types are as an editor shows them, and come from the engine."""
    accepted: bool
    module: str
    change_id: str
    """Stands for just this old meaning and this new one, with the new meanings of all that it imports."""
    differences: list[Difference]
    rests_on: list[str]
    """The changed declarations of other files that it uses."""
    note: str
    """Why it counts as changed, if the kernel could not compare the two."""
    waits_for: list[str]
    """The files beneath it that must be accepted or mended before it can be accepted."""


@dataclass(frozen=True)
class Waiting:
    name: str
    """The file's name, or for a proof its theorem's."""
    path: str
    waits_for: list[str]
    """The changed or broken files that it needs."""


@dataclass(frozen=True)
class Broken:
    name: str
    path: str
    error_message: str


@dataclass(frozen=True)
class Rechecked:
    changed_statements: list[ChangedStatement] = field(default_factory=list)
    broken_statements: list[Broken] = field(default_factory=list)
    equivalent_statements: list[str] = field(default_factory=list)
    """The files that elaborate differently and that the kernel finds equal. Their new meanings are recorded."""
    waiting_statements: list[Waiting] = field(default_factory=list)
    still_good: int = 0
    broken: list[Submission] = field(default_factory=list)
    """The new verdicts of the proofs that no longer pass."""
    waiting: list[Waiting] = field(default_factory=list)
    """The proofs that were not sent again. They stay stale."""
    reopened: list[str] = field(default_factory=list)
    unsynced: int = 0
    """The files in the lock that `sync` has yet to take in."""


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
    """Statements and definitions that stay with the old version, however far up. Each must be restated by hand."""
    carried: list[Submission] = field(default_factory=list)
    stale: list[Pinned] = field(default_factory=list)
    reopened: list[str] = field(default_factory=list)
    """The theorems that were closed, and are Open now."""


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
    """Why it is changed. This is kept as a note on the theorem."""


@dataclass(frozen=True)
class SubmissionChange(Strict):
    deprecated: bool | None = None
    explanation: str | None = field(default=None, metadata=PROSE)
    """Empty to clear it."""

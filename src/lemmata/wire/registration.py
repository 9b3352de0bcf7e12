"""Registration, and the registered files."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lemmata.layout import Kind
from lemmata.wire.common import Duplicate, JobStatus, Strict, Visibility
from lemmata.wire.verdicts import Message


@dataclass(frozen=True)
class Upload(Strict):
    """A statement or definition file. A `path` inside the workspace's own folders must be the right one."""

    path: str = field(metadata={"max_length": 4096})
    content: str


@dataclass(frozen=True)
class Uploads(Strict):
    files: list[Upload]


@dataclass(frozen=True, kw_only=True)
class PublishJob:
    id: str
    kind: Kind
    status: JobStatus
    file: str
    name: str
    path: str
    theorem_id: str | None
    reason: str
    error_message: str
    messages: list[Message]
    existing: bool
    """Whether the same file was registered already."""
    duplicate_of: Duplicate | None
    created_at: datetime
    queue_position: int | None = None
    warnings: list[str] = field(default_factory=list)
    twins: list[str] = field(default_factory=list)
    """The statements that its attributes, such as `to_additive`, have given."""
    truncated: str = ""
    """If its messages were cut to 8 KB: what is missing, and how to get it."""
    visibility: Visibility = "public"
    # What was sent to /submit-problem or /submit-definition.
    theorem_name: str | None = None
    theorem_title: str | None = None
    preamble: str | None = None
    formal_statement: str | None = None
    definition_name: str | None = None
    definition_title: str | None = None
    definition: str | None = None
    natural_language_statement: str | None = None
    source: str | None = None
    tags: list[str] | None = None
    env: str | None = None
    definitions: str | None = None
    """The `preamble` or the `definition` again, under the protocol's key."""


@dataclass(frozen=True)
class PublishJobs:
    jobs: list[PublishJob]
    total: int


@dataclass(frozen=True)
class Drift:
    """A registered file that is not as it was registered."""

    path: str
    problem: Literal["edited", "missing"]
    message: str


@dataclass(frozen=True)
class RegisteredFile:
    path: str
    sha256: str
    target: str
    """For a proof, its statement's module."""
    outdated: bool
    """Whether it is, or is about, an old version. It need not compile any more."""
    stored: bool
    """False for a line of the lock that this server has yet to take in."""


@dataclass(frozen=True)
class RegisteredFiles:
    files: list[RegisteredFile]
    drift: list[Drift]
    stale: list[str]
    """The proofs that were judged for another toolchain or library."""
    waiting_for: str = ""
    """What an admin must decide before anything is registered or judged."""


@dataclass(frozen=True)
class Restored:
    restored: list[str]
    backups: list[str]


@dataclass(frozen=True)
class Renamed:
    """A file that was set aside, since another has its name or that of something that it imports."""

    path: str
    new_path: str
    """Empty if it could not be brought back."""
    error_message: str = ""


@dataclass(frozen=True)
class Renamings:
    renamed: list[Renamed]

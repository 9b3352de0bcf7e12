"""What people and agents have sent. The graph that follows from it is in `graph_tables`.

Rows have a number for joins and a UUID, `uid`, for the API and the lock file.
"""

import uuid
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, Column, Index, String, false, text
from sqlmodel import Field, SQLModel

from lemmata.layout import Kind, fold
from lemmata.settings import Engine
from lemmata.wire import Intent, JobStatus, ProofType, StaleReason, Verdict

AWAITS_PROBE = text("awaits_probe")
OUTDATED = text("outdated")
IS_IMPORTED = text("origin_file IS NOT NULL")
HAS_PLACEHOLDERS = text("placeholders IS NOT NULL")
_REPLACED = text("replaced_by IS NOT NULL")
_DEPRECATED = text("deprecated_at IS NOT NULL")


def now() -> datetime:
    return datetime.now(UTC)


def new_uid() -> str:
    return str(uuid.uuid4())


def folded_key(module: str) -> str:
    """Returns a key that is a module's own, and sorts beside those of the names that differ from it only in case."""
    return f"{fold(module)} {module}"


def json_field(factory: type) -> Any:
    return Field(default_factory=factory, sa_type=JSON)


class Row(SQLModel):
    id: int = Field(default=None, primary_key=True)
    uid: str = Field(default_factory=new_uid, unique=True)
    created_at: datetime = Field(default_factory=now)


class User(Row, table=True):
    __tablename__ = "account"

    username: str = Field(unique=True)
    is_admin: bool = False
    parent_id: int | None = None
    """For a named agent: the account of its key, or the owner's."""
    agent: str = Field(default="", sa_column_kwargs={"server_default": ""})


class Content(SQLModel, table=True):
    """The bytes of a file, kept apart so that the other rows stay small."""

    __tablename__ = "content"

    sha256: str = Field(primary_key=True)
    data: bytes


class EnvironmentRow(Row, table=True):
    """A toolchain, compile options and part of the library, for which some verdict holds."""

    __tablename__ = "environment"

    digest: str = Field(unique=True)
    toolchain: str
    imports: list[str] = json_field(list)
    library_rev: str
    current: bool = True


class Module(Row, table=True):
    """A registered statement or definition file. A statement's `id` is its node's."""

    __tablename__ = "module"
    # If it held the nulls too, a query for current versions would be lured into reading them all.
    __table_args__ = (
        Index("ix_module_replaced_by", "replaced_by", sqlite_where=_REPLACED, postgresql_where=_REPLACED),
        Index("ix_module_awaits_probe", "id", sqlite_where=AWAITS_PROBE, postgresql_where=AWAITS_PROBE),
        Index("ix_module_deprecated", "id", sqlite_where=_DEPRECATED, postgresql_where=_DEPRECATED),
        Index("ix_module_outdated", "id", sqlite_where=OUTDATED, postgresql_where=OUTDATED),
        Index("ix_module_origin_file", "origin_file", sqlite_where=IS_IMPORTED, postgresql_where=IS_IMPORTED),
        Index("ix_module_placeholders", "id", sqlite_where=HAS_PLACEHOLDERS, postgresql_where=HAS_PLACEHOLDERS),
    )

    kind: Kind = Field(sa_type=String)
    name: str = Field(index=True)
    module: str = Field(unique=True)
    folded: str = Field(unique=True)
    """The `folded_key` of `module`. Rows from before such names were accepted have only its first word."""
    sha256: str = Field(foreign_key="content.sha256")
    meaning: str
    """A hash of its terms without their proofs. They are kept as `Content`."""
    imports: list[str] = json_field(list)
    type: str = ""
    type_key: str = Field(default="", index=True)
    title: str = ""
    prose: str = ""
    source: str = ""
    tags: list[str] = json_field(list)
    constants: list[str] = json_field(list)
    span: list[int] = json_field(list)
    """The `span` of `About`."""
    preamble_length: int = 0
    author_id: int = Field(foreign_key="account.id")
    environment_id: int = Field(default=None, foreign_key="environment.id")
    version: int = 1
    replaced_by: str | None = None
    """The next version's module."""
    outdated: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    """Whether it has been replaced, or imports one that is outdated."""
    verified: bool = False
    awaits_probe: bool = False
    findings: list[dict[str, str]] = json_field(list)
    deprecated_at: datetime | None = None
    withdrawn_at: datetime | None = None
    origin: dict[str, Any] | None = Field(default=None, sa_column=Column(JSON(none_as_null=True)))
    """The `Origin` of its line, if an import has written it."""
    origin_file: str | None = None
    placeholders: list[str] | None = Field(default=None, sa_column=Column(JSON(none_as_null=True)))
    """The unfinished definitions that it declares or unfolds to, if there are any."""


class PendingChange(SQLModel, table=True):
    """A module whose new meaning waits for a person. The lock may list it and the database not."""

    __tablename__ = "pending_change"

    module: str = Field(primary_key=True)
    shown: dict[str, str] = json_field(dict)
    """For each user's UUID, the id of the change that they were last shown."""
    beneath: list[str] = json_field(list)
    """The constants that it may rest on and whose change has been accepted."""


class PublishJob(Row, table=True):
    __tablename__ = "publish_job"

    kind: Kind = Field(sa_type=String)
    status: JobStatus = Field(default="PENDING", sa_type=String, index=True)
    file: str
    sha256: str = Field(foreign_key="content.sha256")
    author_id: int = Field(foreign_key="account.id", index=True)
    request: dict[str, Any] = json_field(dict)
    """What was sent to `/submit-problem` or `/submit-definition`. It is empty for a file."""
    module_id: int | None = Field(default=None, foreign_key="module.id")
    existing: bool = False
    reason: str = ""
    error_message: str = ""
    messages: list[dict[str, Any]] = json_field(list)


class Submission(Row, table=True):
    """A file that was sent as a proof or a disproof. Once accepted, its `id` is its sketch's."""

    __tablename__ = "submission"
    __table_args__ = (
        Index("ix_submission_theorem_content", "theorem_id", "sha256"),
        Index("ix_submission_theorem_status", "theorem_id", "status"),
        Index("ix_submission_author_status", "author_id", "status"),
    )

    theorem_id: int = Field(foreign_key="module.id")
    author_id: int = Field(foreign_key="account.id")
    sha256: str = Field(foreign_key="content.sha256")
    claim: Intent = Field(sa_type=String)
    proof_type: ProofType = Field(sa_type=String)
    engine: Engine = Field(sa_type=String)
    explanation: str | None = None
    status: Verdict = Field(default="PENDING", sa_type=String, index=True)
    reason: str = ""
    retryable: bool = False
    error_message: str = ""
    details: dict[str, Any] = json_field(dict)
    """The rest of the verdict, under the keys of `wire.Check`."""
    toolchain: str = ""
    environment_id: int | None = Field(default=None, foreign_key="environment.id")
    stale_reason: StaleReason = Field(default="", sa_type=String, index=True)
    fingerprint: str = ""
    """A hash of the environment and the resolved imports."""
    path: str | None = Field(default=None, index=True)
    """Its file in `Proofs/`, once accepted."""
    audited: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    updated_at: datetime = Field(default_factory=now)
    accepted_at: datetime | None = None
    deprecated_at: datetime | None = None


class SetAside(Row, table=True):
    """A module or an accepted submission that the checked-out tree lacks.

    Meanwhile the module counts as withdrawn, and the submission has no `path` and the `stale_reason` `set_aside`.
    """

    __tablename__ = "set_aside"

    module_id: int | None = Field(default=None, foreign_key="module.id")
    submission_id: int | None = Field(default=None, foreign_key="submission.id")
    path: str = Field(index=True)
    line: str
    """What the lock had for it."""
    needs: list[int] = json_field(list)
    """The modules that it imports, and a proof's target and children."""
    replaces: int | None = None
    """A module's previous version."""
    is_superseded: bool = False
    copy_id: int | None = None
    """The module or submission that was made of it, since another has its name."""


class Audit(Row, table=True):
    __tablename__ = "audit"

    author_id: int = Field(foreign_key="account.id")
    certificate: dict[str, Any] = json_field(dict)
    """The certificate, without its lists of files."""

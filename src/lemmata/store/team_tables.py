"""How a team works together. None of this bears on a theorem's status, so none is in the lock file."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index, String
from sqlmodel import Field, SQLModel

from lemmata.store import task_tables  # noqa: F401  (comments and claims refer to tasks)
from lemmata.store.tables import Row, json_field
from lemmata.wire import Decision, Role


class ApiKey(Row, table=True):
    __tablename__ = "api_key"

    user_id: int = Field(foreign_key="account.id", index=True)
    role: Role = Field(sa_type=String)
    sha256: str = Field(unique=True)
    revoked_at: datetime | None = None


class Mission(Row, table=True):
    __tablename__ = "mission"

    name: str = Field(index=True)
    description: str
    theorem_id: int = Field(foreign_key="module.id", index=True)
    author_id: int = Field(foreign_key="account.id")
    deleted_at: datetime | None = None


class Milestone(Row, table=True):
    __tablename__ = "milestone"

    mission_id: int = Field(foreign_key="mission.id", index=True)
    title: str
    description: str
    sort_order: int
    theorem_id: int | None = Field(default=None, foreign_key="module.id", index=True)


class Comment(Row, table=True):
    __tablename__ = "comment"

    mission_id: int | None = Field(default=None, foreign_key="mission.id", index=True)
    theorem_id: int | None = Field(default=None, foreign_key="module.id")
    task_id: int | None = Field(default=None, foreign_key="task.id")
    parent_id: int | None = Field(default=None, foreign_key="comment.id")
    author_id: int = Field(foreign_key="account.id")
    is_agent: bool
    body: str = ""
    tags: list[str] = json_field(list)
    links: list[tuple[str, str]] = json_field(list)
    """The type and the UUID of each thing that it refers to."""
    unresolved: list[str] = json_field(list)
    updated_at: datetime | None = None
    deleted_at: datetime | None = None


class Mention(SQLModel, table=True):
    """A comment is on, or refers to, the module, submission or task with the UUID `target`."""

    __tablename__ = "mention"

    target: str = Field(primary_key=True)
    comment_id: int = Field(foreign_key="comment.id", primary_key=True, index=True)


class Review(Row, table=True):
    __tablename__ = "review"

    theorem_id: int = Field(foreign_key="module.id", index=True)
    author_id: int = Field(foreign_key="account.id")
    decision: Decision = Field(sa_type=String)
    comment: str
    answer: str | None = None
    """For a flag, the UUID of the confirmation that has answered it."""


class Edit(Row, table=True):
    """A change to the description of the module, or to the milestone, with the UUID `subject`."""

    __tablename__ = "edit"

    subject: str = Field(index=True)
    author_id: int = Field(foreign_key="account.id")
    old_values: dict[str, Any] = json_field(dict)
    """What has changed, under the protocol's keys. Empty for a milestone that was made."""
    new_values: dict[str, Any] = json_field(dict)
    reason: str | None = None


class Restatement(SQLModel, table=True):
    """A restatement that has replaced this module, and has yet to carry what rested on it."""

    __tablename__ = "restatement"

    module_id: int = Field(foreign_key="module.id", primary_key=True, sa_column_kwargs={"autoincrement": False})
    author_id: int = Field(foreign_key="account.id")
    by_admin: bool


class Held(SQLModel):
    author_id: int = Field(foreign_key="account.id")
    agent: str
    claimed_at: datetime
    expires_at: datetime
    times: int
    """How many claims there have been, with this one."""


class LeafClaim(Held, table=True):
    """The latest claim on an Open theorem. The row outlives the claim, and goes when the theorem gets further."""

    __tablename__ = "claim"
    __table_args__ = (Index("ix_claim_expiry", "expires_at"),)

    theorem_id: int = Field(foreign_key="module.id", primary_key=True, sa_column_kwargs={"autoincrement": False})


class TaskClaim(Held, table=True):
    __tablename__ = "task_claim"

    task_id: int = Field(foreign_key="task.id", primary_key=True, sa_column_kwargs={"autoincrement": False})

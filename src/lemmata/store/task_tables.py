"""Tasks. No table of theorems refers to these, and states are not stored: `graph.tasks` works them out."""

from datetime import datetime
from typing import Any

from sqlalchemy import String, UniqueConstraint
from sqlmodel import Field, SQLModel

from lemmata.store.tables import Row, json_field
from lemmata.wire.tasks import GitType, TaskResult


class GitObject(SQLModel, table=True):
    """Revisions, artifacts and contracts' files, each object once."""

    __tablename__ = "git_object"

    id: str = Field(primary_key=True)
    type: GitType = Field(sa_type=String)
    size: int
    data: bytes


class Task(Row, table=True):
    __tablename__ = "task"

    name: str = Field(unique=True)


class TaskContract(Row, table=True):
    """One version, which never changes."""

    __tablename__ = "task_contract"
    __table_args__ = (UniqueConstraint("task_id", "version"),)

    task_id: int = Field(foreign_key="task.id")
    version: int
    author_id: int = Field(foreign_key="account.id")
    terms: dict[str, Any] = json_field(dict)
    """A `wire.Contract`."""
    theorem_ids: list[int] = json_field(list)
    files: str
    mock: str | None = None
    """Like `files`, a git tree."""


class TaskSubmission(Row, table=True):
    __tablename__ = "task_submission"

    task_id: int = Field(foreign_key="task.id", index=True)
    version: int
    author_id: int = Field(foreign_key="account.id")
    revision: str = Field(foreign_key="git_object.id")
    artifact: str
    seal: str
    final: bool
    pins: dict[str, int] = json_field(dict)
    uses: list[Any] = json_field(list)
    theorem_ids: list[int] = json_field(list)
    """These, from `seal` on, are as in `graph.tasks.Run`."""
    dependencies: list[dict[str, Any]] = json_field(list)
    theorems: list[dict[str, Any]] = json_field(list)
    checks: list[dict[str, Any]] = json_field(list)
    """These three are the evidence, as in `wire.TaskSubmission`."""
    explanation: str = ""
    result: TaskResult = Field(default="PENDING", sa_type=String, index=True)
    reason: str = ""
    error_message: str = ""
    finished_at: datetime | None = None


class TaskSignOff(Row, table=True):
    """A person's decision on a check. The latest for a check is the one that counts."""

    __tablename__ = "task_sign_off"

    submission_id: int = Field(foreign_key="task_submission.id", index=True)
    author_id: int = Field(foreign_key="account.id")
    check_name: str
    approve: bool
    comment: str

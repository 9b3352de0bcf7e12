"""The queue, and the jobs on it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from lemmata.wire.common import Progress, Strict

JobKind = Literal[
    "submission", "check", "try", "run", "split", "drafts", "tactics", "headers",
    "publish", "task", "restate", "recheck", "import", "patch", "export", "step", "index", "lookup",
]  # fmt: skip
"""A `step` is a part of a restatement, a recheck or an import. It is never shown."""
JobState = Literal["waiting", "running", "done", "error"]


@dataclass(frozen=True, kw_only=True)
class Job:
    id: str
    """The job's id. That of a submission, a publish job or a task's submission is its own."""
    kind: JobKind
    subject: str
    """The theorem, file or task that it is about, if there is one."""
    username: str
    state: JobState
    created_at: datetime
    queue_position: int | None = None
    waits_for: str = ""
    """Why it has been put off, if it has."""
    progress: list[Progress] = field(default_factory=list)
    reason: str = ""
    """`cancelled`, if it was."""
    retry_after: int | None = None
    """For a long job that has ended with 429, its `Retry-After`."""
    http_status: int | None = None
    result: Any = None
    """Once a restatement, recheck or import has ended: what its route answers, which has `http_status`."""


@dataclass(frozen=True)
class Queue:
    running: int
    waiting: int
    jobs: list[Job]
    """The jobs that run, and then those that wait; each oldest first."""


@dataclass(frozen=True)
class Cancel(Strict):
    """The jobs to cancel. Give `ids` or `agent`."""

    ids: list[str] = field(default_factory=list)
    agent: str = ""
    """A key's name, which covers the agents that use it, or an agent's."""


@dataclass(frozen=True)
class Cancelled:
    cancelled: list[Job]

"""The one kind of job, and what a queue does with it."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from lemmata import wire
from lemmata.cancellation import Scope
from lemmata.lean.elaboration import Trace
from lemmata.lean.verdict import Rejection
from lemmata.service.core.worker_messages import Request
from lemmata.store.tables import new_uid


class Suspended(Exception):
    """A job's work has stopped with no result. The job stays unfinished, and whoever raised this takes it up again."""


@dataclass(eq=False)
class Job:
    kind: wire.JobKind
    author: int
    work: Callable[..., Any]
    """It is given a `Trace`, and if a worker has done the job, also the worker's `Result`."""
    subject: str = ""
    uid: str = field(default_factory=new_uid)
    fail: Callable[[Rejection], None] | None = None
    """Records ERROR for a stored job. Any other job is tried once, and its error goes to whoever waits for it."""
    for_worker: Callable[[], Request] | None = None
    """What to send a worker, unless that was queued when the job was stored."""
    share: int = 0
    """The account whose turns it takes."""
    unit: str = ""
    """The jobs of one unit count as one against their author's limit."""
    scope: Scope = field(default_factory=Scope)
    queued_at: float = field(default_factory=time.monotonic)

    deaths: int = 0
    """How often a process has died while it ran this job."""
    mark: Callable[[], AbstractContextManager[object]] = nullcontext
    """A context that is held while it runs, so that a death can be counted."""
    failures: int = 0
    ending: Rejection | None = None
    """Why it is to end as ERROR, once that is decided."""
    postponed_by: str = ""

    done: Future[None] = field(default_factory=Future)
    result: Any = None
    error: BaseException | None = None
    timings: Mapping[str, float] = field(default_factory=dict)
    """The milliseconds in each phase of its last run in this process."""

    @property
    def line(self) -> tuple[int, bool]:
        """The line that it waits in. A share's task checks have their own, since fewer of them may run at once."""
        return self.share, self.kind == "task"

    def run(self) -> Any:
        """Does its work in this thread."""
        trace = Trace()
        self.timings = trace.timings
        trace.timings["queue"] = round(1000 * (time.monotonic() - self.queued_at), 1)
        return self.work(trace)

    def finish(self) -> None:
        with suppress(InvalidStateError):
            self.done.set_result(None)

    def outcome(self) -> Any:
        """Waits for it to finish, and returns its result or raises its error."""
        self.done.result()
        if self.error:
            raise self.error
        return self.result


class Queue(Protocol):
    def put(self, job: Job) -> None:
        """Has the job attempted when its turn comes."""

    def remove(self, job: Job) -> bool:
        """Takes a job off the queue. Returns False if a thread of this process has it already."""

    def position(self, uid: str) -> int | None:
        """Returns 1 for the job that starts next if nobody new comes, and 0 for one that has started."""


def position_in_turns(lines: Sequence[tuple[int, int]]) -> int:
    """Returns a job's position when lines are served in turn. Each is its length, and the job's place in it or 0."""
    position, turns = 0, max((place for _, place in lines), default=0)
    for length, place in lines:
        position += min(length, turns)
        if place:
            turns -= 1
    return position

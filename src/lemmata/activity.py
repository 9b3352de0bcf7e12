"""What long work this process is doing, for a client to show while it waits."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field

from lemmata import cancellation


@dataclass(eq=False)
class Activity:
    text: str
    done: int = 0
    total: int = 0
    job: str = field(default_factory=cancellation.job_id)

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        listener()


_running: list[Activity] = []
listener: Callable[[], object] = lambda: None  # noqa: E731
"""Called, on the thread that does the work, when an activity starts, moves on or ends."""
step_aside: ContextVar[Callable[[], AbstractContextManager[None]]] = ContextVar("step_aside", default=nullcontext)
"""A queue sets this for its jobs. Inside that block a job only waits, and another may have its core."""


@contextmanager
def doing(text: str, total: int = 0) -> Iterator[Activity]:
    """Shows `text` to waiting clients for as long as the block lasts. Set `done` to move its bar."""
    activity = Activity(text, total=total)
    _running.append(activity)
    listener()
    try:
        yield activity
    finally:
        _running.remove(activity)
        listener()


def running() -> list[Activity]:
    return list(_running)

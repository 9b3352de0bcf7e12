"""What long work this process is doing, for a client to show while it waits."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(eq=False)
class Activity:
    text: str
    done: int = 0
    total: int = 0


_running: list[Activity] = []
step_aside: ContextVar[Callable[[], AbstractContextManager[None]]] = ContextVar("step_aside", default=nullcontext)
"""Set by a queue for its jobs. Inside that block a job only waits, and another may have its core."""


@contextmanager
def doing(text: str, total: int = 0) -> Iterator[Activity]:
    activity = Activity(text, total=total)
    _running.append(activity)
    try:
        yield activity
    finally:
        _running.remove(activity)


def running() -> list[Activity]:
    return list(_running)

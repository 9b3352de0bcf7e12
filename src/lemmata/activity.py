"""What long work this process is doing, for a client to show while it waits."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class Activity:
    text: str
    done: int = 0
    total: int = 0


_running: list[Activity] = []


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

"""How a long use case spreads its checks over the server's queue."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from lemmata.store.tables import Module, PublishJob, Submission

T = TypeVar("T")
R = TypeVar("R")
Stored = TypeVar("Stored", Submission, PublishJob)


class Runner(Protocol):
    def each(self, user: int, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Runs `work` on each item as a job of this user's, and yields the results in order."""

    def settle(self, rows: Sequence[Stored]) -> Iterator[Stored]:
        """Yields each of these once its job has ended. Read it again for the outcome."""

    def keep_restating(self, user: int, old: Module, work: Callable[[], object], give_up: Callable[[], None]) -> None:
        """Runs the rest of a restatement in the background, until it succeeds or is given up."""

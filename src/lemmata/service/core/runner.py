"""How a long use case spreads its checks over the server's queue."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from lemmata.store.tables import Submission

T = TypeVar("T")
R = TypeVar("R")


class Runner(Protocol):
    def each(self, user: int, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """The results, in order."""

    def settle(self, submissions: Sequence[Submission]) -> Iterator[Submission]:
        """Has those that are pending judged, and yields each once it has a verdict."""

"""The forks that are kept after a check, each for the next version of one agent's file."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from lemmata.lean.host import Base
from lemmata.lean.process import Keeper, LeanProcess

_PER_AGENT = 4


class Kept(NamedTuple):
    base: Base
    keeper: Keeper
    process: LeanProcess


class KeptForks:
    """The kept forks that are not in use. The caller ends the ones that a method returns."""

    def __init__(self) -> None:
        self._forks: list[Kept] = []
        self._lock = threading.Lock()

    def oldest_first(self) -> list[Kept]:
        return list(self._forks)

    def add(self, new: Kept) -> list[LeanProcess]:
        """Keeps a fork, and returns those that it displaces."""
        with self._lock:
            own = [kept for kept in self._forks if kept.keeper.agent == new.keeper.agent]
            displaced = [kept for kept in own if kept.keeper == new.keeper] or own[: 1 - _PER_AGENT]
            self._forks = [*(kept for kept in self._forks if kept not in displaced), new]
        return [kept.process for kept in displaced]

    def take(self, is_wanted: Callable[[Kept], bool]) -> list[LeanProcess]:
        with self._lock:
            taken = [kept for kept in self._forks if is_wanted(kept)]
            self._forks = [kept for kept in self._forks if kept not in taken]
        return [kept.process for kept in taken]

    def take_all_of(self, base: Base) -> list[LeanProcess]:
        return self.take(lambda kept: kept.base == base)

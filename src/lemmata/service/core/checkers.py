"""Gives the use cases a checker that matches the workspace as it is now."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Protocol, TypeVar

from lemmata.errors import LemmataError, naming_access_errors
from lemmata.layout import Workspace
from lemmata.lean.checker import Checker
from lemmata.lean.machinery import Machinery
from lemmata.lean.scope import Registered
from lemmata.lean.startup import start_machinery
from lemmata.lean.verdict import Rejection, reject
from lemmata.service.core import import_advice
from lemmata.service.core.outages import OUTAGES, postpone_if_full
from lemmata.service.core.sweeper import Sweeper
from lemmata.settings import Settings
from lemmata.store import change_queries, queries
from lemmata.store.database import Database

T = TypeVar("T")
_SLOW_SECONDS = 10
_MISHAPS = ("lean_crashed", "internal", "environment")
"""The reasons that a killed process or a full disk shows as."""
_PAUSES = (0.05, 0.25)

log = logging.getLogger(__name__)


class StoredRegistry:
    """The registered modules, from the database and never from the workspace's files."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.forget()

    def forget(self) -> None:
        # An exception is not cached, so a module that is registered later is found then.
        self._remembered = lru_cache(maxsize=2**16)(self._load)

    def _load(self, module: str) -> Registered:
        with self._database.reading() as session:
            if (row := queries.module_named(session, module)) is None:
                raise KeyError(module)
            # No compiled form has an empty meaning, so nothing is checked against a module that is held.
            meaning = "" if change_queries.is_held(session, module) else row.meaning
        return Registered(row.module, row.sha256, tuple(row.imports), meaning)

    def find(self, module: str) -> Registered | None:
        try:
            return self._remembered(module)
        except KeyError:
            return None

    def text_of(self, module: str) -> str:
        with self._database.reading() as session:
            return queries.content(session, self._remembered(module).sha256).decode()


class Ticket(Protocol):
    def __call__(self, modules: Collection[str] | None = None) -> bool:
        """Returns whether what was judged over these modules, or any, may still be recorded. Hold the write lock."""


class Checkers:
    def __init__(
        self,
        root: Path,
        state: Path,
        settings: Settings,
        database: Database,
        on_change: Callable[[Checker], None] = lambda _: None,
        before_recording: Callable[[], None] = lambda: None,
    ) -> None:
        self._before_recording = before_recording
        self._root, self._state, self._settings, self._on_change = root, state, settings, on_change
        self.registry = StoredRegistry(database)
        self.sweeper = Sweeper(state / "compiled", database, Workspace(root).lock_file)
        self._database = database
        database.after_doubt.append(self._forget_all)
        self._current: Checker | None = None
        self._users: Counter[Checker] = Counter()
        self._lock = threading.Lock()
        self._forgotten: list[str] = []
        """The modules that have changed. A new list makes every ticket void."""
        self._failure, self._give_up_until = LemmataError(), 0.0

    @property
    def is_started(self) -> bool:
        return self._current is not None

    def ticket(self, checker: Checker) -> Ticket:
        forgotten = self._forgotten
        start = len(forgotten)

        def is_current(modules: Collection[str] | None = None) -> bool:
            self._database.resolve_doubt()
            self._before_recording()
            if checker is not self._current or forgotten is not self._forgotten:
                return False
            changed = forgotten[start:]
            return not changed or (modules is not None and set(modules).isdisjoint(changed))

        return is_current

    def forget(self, module: str) -> None:
        """Drops what is known of a registered module that is withdrawn, replaced, or takes a new meaning."""
        self.registry.forget()
        self._forgotten.append(module)

    def _forget_all(self) -> None:
        self.registry.forget()
        self._forgotten = []

    @contextmanager
    def checker(self) -> Iterator[Checker]:
        """Yields the current checker. A change to the library starts a new one, and running checks keep the old."""
        with self._lock:
            if self._current and self._current.machinery.library.watch.has_changed():
                self._retire()
            if self._current is None:
                fresh = Checker(self._start(), self.registry, self._settings.engine)
                try:
                    self._on_change(fresh)
                except BaseException:
                    fresh.machinery.close()
                    raise
                self._current = fresh
                self.sweeper.start()  # not earlier: `on_change` may read what an older Lemmata compiled
            checker = self._current
            self._users[checker] += 1
        try:
            yield checker
        finally:
            with self._lock:
                self._users[checker] -= 1
                self._close_if_done(checker)

    def _start(self) -> Machinery:
        """Starts Lean's machinery. A slow failure, as of a download, is not repeated for each job in the queue."""
        if (started := time.monotonic()) < self._give_up_until:
            raise self._failure
        try:
            return start_machinery(self._root, self._settings, self._state)
        except LemmataError as error:
            if time.monotonic() - started > _SLOW_SECONDS:
                self._failure, self._give_up_until = error, time.monotonic() + _SLOW_SECONDS
            raise

    @contextmanager
    def judging(self) -> Iterator[Checker]:
        """Yields the current checker, and turns any failure but an outage into the verdict `ERROR`."""
        try:
            with naming_access_errors(), self.checker() as checker:
                yield checker
        except Rejection as rejection:
            if import_advice.is_wanted(rejection):
                with self._database.reading() as session:
                    advice = import_advice.advice(session, rejection.subject)
                rejection.text = reject(rejection.reason, rejection.subject, advice).text
            raise
        except OUTAGES:
            raise
        except LemmataError as error:
            log.warning("a check could not start", extra={"cause": str(error)})
            raise reject("environment", detail=str(error)) from error
        except Exception as error:
            log.exception("a check failed")
            raise reject("internal", detail=f"{type(error).__name__}: {error}") from error

    def insist(self, work: Callable[[], T]) -> T:
        """Tries again after what may be this machine's mishap, so that no file is blamed for one."""
        pauses = iter(_PAUSES)
        while True:
            try:
                return work()
            except Rejection as rejection:
                if rejection.reason not in _MISHAPS:
                    raise
                pause = next(pauses, None)
                time.sleep(pause or 0)
                postpone_if_full(self._state)
                if pause is None:
                    raise

    def close(self) -> None:
        with self._lock:
            self._retire()

    def _retire(self) -> None:
        old, self._current = self._current, None
        if old:
            self._close_if_done(old)

    def _close_if_done(self, checker: Checker) -> None:
        if checker is not self._current and not self._users[checker]:
            del self._users[checker]
            checker.machinery.close()

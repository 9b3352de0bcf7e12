"""Gives the use cases a checker that matches the workspace as it is now."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from lemmata.errors import LemmataError
from lemmata.layout import Workspace
from lemmata.lean.checker import Checker
from lemmata.lean.machinery import Machinery
from lemmata.lean.scope import Registered
from lemmata.lean.verdict import Rejection, reject
from lemmata.settings import Settings
from lemmata.store import queries
from lemmata.store.database import Database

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
        return Registered(row.module, row.sha256, tuple(row.imports), row.meaning)

    def find(self, module: str) -> Registered | None:
        try:
            return self._remembered(module)
        except KeyError:
            return None

    def text_of(self, module: str) -> str:
        with self._database.reading() as session:
            return queries.content(session, self._remembered(module).sha256).decode()


class LeanAccess:
    def __init__(
        self, workspace: Workspace, settings: Settings, database: Database, on_change: Callable[[Checker], None]
    ) -> None:
        self._workspace, self._settings, self._on_change = workspace, settings, on_change
        self.registry = StoredRegistry(database)
        self._current: Checker | None = None
        self._users: Counter[Checker] = Counter()
        self._lock = threading.Lock()
        self._epoch = 0

    @property
    def is_started(self) -> bool:
        return self._current is not None

    def ticket(self, checker: Checker) -> Callable[[], bool]:
        """Tells, under the write lock, whether what was judged from now on may still be recorded."""
        epoch = self._epoch
        return lambda: checker is self._current and epoch == self._epoch

    def forget_modules(self) -> None:
        """For when a registered module is withdrawn, replaced, or takes a new meaning."""
        self.registry.forget()
        self._epoch += 1

    @contextmanager
    def checker(self) -> Iterator[Checker]:
        """A change to the library starts a new checker. Checks under way finish on the old one."""
        with self._lock:
            if self._current and self._current.machinery.library.has_changed():
                self._retire()
            if self._current is None:
                machinery = Machinery(self._workspace.root, self._settings, self._workspace.state)
                fresh = Checker(machinery, self.registry, self._settings.engine)
                self._on_change(fresh)
                self._current = fresh
            checker = self._current
            self._users[checker] += 1
        try:
            yield checker
        finally:
            with self._lock:
                self._users[checker] -= 1
                self._close_if_done(checker)

    @contextmanager
    def judging(self) -> Iterator[Checker]:
        """As `checker`, with any failure turned into the verdict `ERROR`."""
        try:
            with self.checker() as checker:
                yield checker
        except Rejection:
            raise
        except LemmataError as error:
            raise reject("environment", detail=str(error)) from error
        except Exception as error:
            log.exception("a check failed")
            raise reject("internal", detail=f"{type(error).__name__}: {error}") from error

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

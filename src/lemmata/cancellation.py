"""Lets a job be stopped from another thread. Its work calls `check` wherever it is safe to stop."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Cancelled(BaseException):
    """Unwinds a cancelled job. It is no `Exception`, so that nothing on the way takes it for a fault of the file."""


class Scope:
    """Records whether a job has been cancelled. A part of a job is also cancelled with the whole."""

    def __init__(self, whole: "Scope | None" = None) -> None:
        self.root: Scope = whole.root if whole else self
        self.job_id: str = whole.job_id if whole else ""
        """The id of the whole job."""
        self.share = 0
        """The account whose turns the job takes."""
        self._is_cancelled = False

    def cancel(self) -> None:
        self._is_cancelled = True

    @property
    def is_cancelled(self) -> bool:
        return self._is_cancelled or self.root._is_cancelled


_current: ContextVar[Scope | None] = ContextVar("scope", default=None)


@contextmanager
def entered(scope: Scope | None) -> Iterator[None]:
    """Runs the block in that scope. With None it cannot be cancelled, as suits work that other jobs share."""
    token = _current.set(scope)
    try:
        check()
        yield
    finally:
        _current.reset(token)


def current() -> Scope | None:
    return _current.get()


def check() -> None:
    """Raises `Cancelled` if the job that this thread runs has been cancelled."""
    if (scope := current()) and scope.is_cancelled:
        raise Cancelled


def job_id() -> str:
    """Returns the id of the whole job that this thread works for, if any."""
    return scope.job_id if (scope := current()) else ""

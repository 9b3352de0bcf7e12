"""What Lean has said in earlier imports, so that the next one asks only about what has changed. It may be deleted."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from lemmata.files import keep_newest, write_atomically
from lemmata.lean.scope import digest

T = TypeVar("T")
_ENTRIES_KEPT, _FAILURES_KEPT = 5000, 5000
_FAILURES = "failures"


class Problem(Exception):
    """Why something cannot be carried over. One that is `passing`, such as a time-out, may not be met next time."""

    def __init__(self, reason: str, message: str, line: int = 0, is_passing: bool = False) -> None:
        self.reason, self.message, self.line, self.is_passing = reason, message, line, is_passing

    @property
    def is_temporary(self) -> bool:
        """Whether it is passing, or an error in the source, which its author will mend."""
        return self.is_passing or self.reason == "source_error"


class Memo:
    """Holds one answer for each subject, such as a source file, under a key that covers all that it depends on."""

    def __init__(self, folder: Path, version: str) -> None:
        self._folder, self._version = folder, version
        self._unsaved: dict[tuple[str, str], bytes] = {}
        self._failures = self.recall(_FAILURES, "", dict[str, tuple[str, str, int]]) or {}

    def recall(self, subject: str, key: str, kind: type[T]) -> T | None:
        with suppress(OSError, msgspec.DecodeError):
            entry = self._unsaved.get((subject, key)) or (self._folder / digest(subject)).read_bytes()
            found, value = msgspec.msgpack.decode(entry, type=tuple[str, msgspec.Raw])
            if found == digest(self._version, key):
                return msgspec.msgpack.decode(value, type=kind)
        return None

    def keep(self, subject: str, key: str, value: object, on_disk: bool = True) -> None:
        entry = msgspec.msgpack.encode((digest(self._version, key), value))
        if on_disk:
            write_atomically(self._folder / digest(subject), entry, durably=False)
        else:
            self._unsaved[subject, key] = entry

    def unless_it_failed(self, key: str, work: Callable[[], T]) -> T:
        """Returns the result of `work`. If that has raised a lasting `Problem` before, raises the same at once."""
        if known := self._failures.pop(key, None):
            self._failures[key] = known
            raise Problem(*known)
        try:
            return work()
        except Problem as problem:
            if not problem.is_passing:
                self._failures[key] = problem.reason, problem.message, problem.line
            raise

    def close(self) -> None:
        self.keep(_FAILURES, "", dict(list(self._failures.items())[-_FAILURES_KEPT:]))
        keep_newest(self._folder.iterdir(), _ENTRIES_KEPT)

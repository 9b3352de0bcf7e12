"""Notices when a file of the library changes."""

import os
import time
from pathlib import Path

from lemmata.files import stamp

_FREE_SECONDS = 0.001


class _Group:
    def __init__(self) -> None:
        self.stamps: dict[str, object] = {}
        self._unchanged_until = 0.0

    def has_changed(self, thorough: bool) -> bool:
        if (started := time.monotonic()) < self._unchanged_until and not thorough:
            return False
        spent = time.thread_time()  # on a busy machine the clock would say that a few files take long
        if any(stamp(path) != known for path, known in list(self.stamps.items())):
            return True
        # Looking at all of Mathlib takes a while, so this gets a twentieth of a core at most.
        self._unchanged_until = started + 20 * (time.thread_time() - spent - _FREE_SECONDS)
        return False


class Watch:
    """Watches files for changes.

    The project's own, which people edit, are looked at apart from the many of its dependencies.
    """

    def __init__(self, root: Path) -> None:
        self._root, self._own, self._others = os.path.join(root, ""), _Group(), _Group()

    def add(self, path: str, known: object) -> None:
        is_own = path.startswith(self._root) and not path.startswith(f"{self._root}.lake/packages/")
        (self._own if is_own else self._others).stamps.setdefault(path, known)

    def has_changed(self, thorough: bool = False) -> bool:
        return self._own.has_changed(thorough) or self._others.has_changed(thorough)

"""Searching the workspace and the library."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any, TypeVar

from lemmata import wire
from lemmata.client.calls import WAIT_SECONDS, Calls
from lemmata.errors import TooMany

T = TypeVar("T")


class LibraryCalls(Calls):
    def search(
        self,
        words: str = "",
        *,
        constants: Sequence[str] = (),
        status: wire.ModuleStatus | None = None,
        limit: int = 20,
        offset: int = 0,
        library: bool = False,
    ) -> wire.Found:
        """Returns the statements and definitions that have all these words or parts of a name, and these constants.

        With `library`, `declarations` has the library's too. The first such search waits for it to be indexed.
        """
        query = {"q": words, "constant": list(constants), "status": status, "limit": limit, "offset": offset}
        return self._once_indexed("/search", wire.Found, **query, library=library)

    def lookup(self, name: str) -> wire.Declaration:
        """Returns a declaration of the workspace or the library, by its full name. `NotFound` suggests near names."""
        return self._once_indexed("/lookup", wire.Declaration, name=name)

    def _once_indexed(self, path: str, kind: type[T], **query: Any) -> T:
        """Asks again for as long as the library is being indexed, so that no request stays open for long."""
        while True:
            started = time.monotonic()
            try:
                return self.transport.call("GET", path, kind, **query, wait=WAIT_SECONDS)
            except TooMany:
                if time.monotonic() - started < WAIT_SECONDS / 2:  # some other limit has been reached
                    raise

"""Chooses a host that has built the indexes which `exact?` and `rw?` search, once a file has needed them."""

import re
import threading
from collections import defaultdict
from dataclasses import replace

from lemmata.lean.host import Base
from lemmata.lean.pool import Pool

# Only speed depends on this guess. Without a host's index, Lean builds its own.
# A pattern that starts with its `?` is found many times sooner.
_USERS = {
    "lemmas": re.compile(r"\?(?:(?<=\bexact\?)|(?<=\bapply\?)|(?<=\btry\?)|(?<=\bobserve\?))"),
    "rewrites": re.compile(r"\?(?<=\brw\?)"),
}
_COMMENT = re.compile(r"--.*|/-(?:[^-]|-(?!/))*+(?:-/)?")


def indexes_for(text: str) -> frozenset[str]:
    code = _COMMENT.sub("", text) if any(user.search(text) for user in _USERS.values()) else ""
    return frozenset(name for name, user in _USERS.items() if user.search(code))


class LemmaIndexes:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._lock = pool, threading.Lock()
        self._indexed: defaultdict[Base, list[Base]] = defaultdict(list)
        """For a base, its forms with indexes. A later one has all that an earlier one has."""

    def base_for(self, plain: Base, needed: frozenset[str] = frozenset()) -> Base:
        """Returns the form of `plain` to use for a file that needs these indexes.

        A host with indexes takes over from the one without, but nobody else waits while it starts.
        """
        if not needed and plain not in self._indexed:
            return plain
        with self._lock:
            indexed = self._indexed[plain]
            known = indexed[-1].indexes if indexed else frozenset()
            if not needed <= known:
                why = "`exact?` or `rw?` needs an index of it, which is built once"
                indexed.append(replace(plain, indexes=known | needed, why=why))
            forms = [plain, *indexed]
        fitting = [base for base in forms if needed <= base.indexes]
        chosen = next((base for base in reversed(fitting) if self._pool.is_warm(base)), None)
        for outgrown in forms[: forms.index(chosen)] if chosen else []:
            self._pool.retire(outgrown)
        return chosen or (fitting[-1] if needed else plain)

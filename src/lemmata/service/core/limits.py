"""How much an agent may ask for. Admins, among them the workspace's owner, have no limits.

All the names under a key share its limits. On the workspace's socket each name has its own.
"""

import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from lemmata.errors import TooMany
from lemmata.service.core.agents import Agents
from lemmata.store.tables import User

_HOUR = 3600
FILES_PER_UNIT = 100
"""So many files of one upload count as one job, since files that import each other must be sent together."""


@dataclass(frozen=True)
class Limit:
    most: int
    what: str
    advice: str
    retry_after: int | None = None
    """For a limit at one time, set if room comes by itself."""


_ASK_AN_ADMIN = "An admin has no limit."

# At one time.
CLAIMS = Limit(200, "claims", "Release one with `lemmata unclaim`, or let it lapse.")
MISSIONS = Limit(100, "missions", "Delete one with `lemmata mission delete`, or ask an admin to create it.")
JOBS = Limit(100, "jobs, waiting or running,", "Wait for one to end, or see `lemmata queue` and `lemmata cancel`.", 1)
REQUESTS = Limit(500, "open requests, with waits and event streams,", "Close one, or wait for an answer.", 1)
# In an hour. An allowance can be spent at once, and comes back evenly.
STATEMENTS = Limit(2000, "statements and definitions", _ASK_AN_ADMIN)
GIT_OBJECTS = Limit(100_000, "git objects", "Leave built and vendored files out of the revision.")
BYTES = Limit(2**30, "bytes of git objects, statements and definitions", "Leave large files out.")
EDITS = Limit(2000, "notes, comments and edits", "Put several remarks into one note.")
NAMES = Limit(1000, "new agents' names", "Use a name that this key has used before.")
EXPORTS = Limit(120, "exports of the graph or the site", "`lemmata events` tells what has changed.")


def require_room(user: User, limit: Limit, held: int) -> None:
    """Refuses one more to a user who holds this many, if that is the limit."""
    if held >= limit.most and not user.is_admin:
        message = f"The limit is {limit.most:,} {limit.what} at one time, and you have reached it. {limit.advice}"
        raise TooMany(message, limit.retry_after)


class Limits:
    """Counts what the database does not. A server starts with every allowance full."""

    def __init__(self, agents: Agents) -> None:
        self._agents = agents
        self._lock = threading.Lock()
        self._full_at: dict[tuple[int, Limit], float] = {}
        """When each allowance will have come back whole."""
        self._requests: Counter[int] = Counter()
        self.jobs: defaultdict[int, Counter[str]] = defaultdict(Counter)
        """For each share and unit, how many of its jobs are unfinished. The dispatcher keeps this."""

    def admit_job(self, user: User, files: int = 1) -> None:
        """Raises `TooMany` if the user has no room for another job, or for an upload of so many files."""
        held = len(self.jobs.get(self._agents.share_of(user.id), ()))
        require_room(user, JOBS, held + math.ceil(files / FILES_PER_UNIT) - 1)

    def spend(self, user: User, amounts: Mapping[Limit, int]) -> None:
        """Takes these from the user's hourly allowances: all of them, or none and raises `TooMany`."""
        if user.is_admin:
            return
        share, moment, spent = self._agents.share_of(user.id), time.monotonic(), {}
        with self._lock:
            for limit, amount in amounts.items():
                owed = max(self._full_at.get((share, limit), moment) - moment, 0) + _HOUR * amount / limit.most
                if owed > _HOUR:
                    raise _spent(limit, amount, owed - _HOUR)
                spent[share, limit] = moment + owed
            self._full_at |= spent

    @contextmanager
    def request(self, user: User) -> Iterator[None]:
        """Counts a request for as long as it is open. To be used on the event loop."""
        share = self._agents.share_of(user.id)
        require_room(user, REQUESTS, self._requests[share])
        self._requests[share] += 1
        try:
            yield
        finally:
            self._requests[share] -= 1


def _spent(limit: Limit, amount: int, seconds: float) -> TooMany:
    wait = None if amount > limit.most else math.ceil(seconds)
    remedy = f"Send it again in {wait:,} s." if wait else "Send fewer at once."
    message = f"The limit is {limit.most:,} {limit.what} an hour, and {amount:,} more would pass it."
    return TooMany(f"{message} {remedy} {limit.advice}", wait)

"""The claims that one process has taken, so that it can release them when it ends or a call is cancelled."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from lemmata import cancellation, wire
from lemmata.client.api import Client
from lemmata.errors import LemmataError


class HeldClaims:
    """Takes claims on behalf of the current `cancellation.Scope`. Threads may share it."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._lock = threading.Lock()
        self._takers: dict[str, cancellation.Scope | None] = {}
        """For the id of each claimed theorem or task, the scope that claimed it."""

    def next(self, root: str | None, tasks: bool, wait: float) -> wire.Next:
        """Does `Client.next`. The request that waits claims nothing, so it is safe to hang up on."""
        deadline, taker = time.monotonic() + wait, cancellation.current()
        while True:
            with self._changing():
                found = self._client.next(root, tasks=tasks)
                if found.claim:
                    self._takers[_subject(found.claim)] = taker
            if found.outcome != "busy" or (left := deadline - time.monotonic()) <= 0:
                return found
            self._client.next(root, tasks=tasks, claim=False, wait=left)

    def claim(self, theorem: str, seconds: int) -> wire.LeafClaim:
        """Does `Client.claim`. A claim that is only renewed is left to whoever took it."""
        taker = cancellation.current()
        with self._changing():
            claim = self._client.claim(theorem, seconds=seconds)
            is_new = claim.expires_at - claim.claimed_at == timedelta(seconds=seconds)
            if is_new:
                self._takers[_subject(claim)] = taker
        return claim

    def unclaim(self, theorem: str) -> wire.LeafClaims:
        with self._changing():
            released = self._client.unclaim(theorem)
            for claim in released.claims:
                self._takers.pop(_subject(claim), None)
        return released

    def release_cancelled(self) -> None:
        """Releases the claims of every scope that has been cancelled, newest first."""
        with self._changing():
            for subject, taker in reversed(list(self._takers.items())):
                if taker and taker.is_cancelled:
                    del self._takers[subject]
                    with suppress(LemmataError):  # it has lapsed and is another's, or it will lapse
                        self._client.unclaim(subject)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Runs the block alone and to its end, so that no claim is taken without being noted."""
        with self._lock:
            cancellation.check()
            with cancellation.entered(None):
                yield


def _subject(claim: wire.LeafClaim) -> str:
    return claim.theorem_id or claim.task_id or ""

"""Finding work, and keeping out of each other's way."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence

from lemmata import wire
from lemmata.client.calls import WAIT_SECONDS, Calls, theorem_path
from lemmata.client.identity import Identity
from lemmata.client.transport.base import Body


def agent_name() -> str:
    """Returns the name in `LEMMATA_AGENT`, or else that of the attempt whose folder this process is in."""
    if name := os.environ.get("LEMMATA_AGENT"):
        return name
    return identity.agent if (identity := Identity.find()) else ""


class WorkCalls(Calls):
    """Calls that find and claim work. `agent` is the name that a claim is held under, by default the client's."""

    def next(
        self,
        root: str | None = None,
        *,
        seconds: int = wire.CLAIM_SECONDS,
        agent: str | None = None,
        claim: bool = True,
        tasks: bool = False,
        wait: float = 0,
        skip: Sequence[str] = (),
        skip_flagged: bool = False,
    ) -> wire.Next:
        """Picks a free leaf under a theorem or mission, and claims it. If none is free, waits up to `wait` seconds.

        With `tasks`, or under a task, it picks a task. `wire.NextRequest` explains the rest.
        """
        body = Body.json(wire.NextRequest(seconds, agent or "", root, claim, tasks, list(skip), skip_flagged))
        deadline = time.monotonic() + wait
        while True:
            found = self.transport.call("POST", "/next", wire.Next, body, wait=min(wait, WAIT_SECONDS))
            if found.outcome != "busy" or (wait := deadline - time.monotonic()) <= 0:
                return found

    def claim(self, theorem: str, *, seconds: int = wire.CLAIM_SECONDS, agent: str | None = None) -> wire.LeafClaim:
        """Takes a claim, or renews one's own. Raises `Refused` if another agent holds it."""
        body = Body.json(wire.ClaimRequest(seconds, agent or ""))
        return self.transport.call("POST", theorem_path(theorem, "/claim"), wire.LeafClaim, body)

    def unclaim(self, theorem: str, *, agent: str | None = None, force: bool = False) -> wire.LeafClaims:
        """Returns the claim that was released, if there was one. With `force`, an admin releases anyone's."""
        path = theorem_path(theorem, "/claim")
        return self.transport.call("DELETE", path, wire.LeafClaims, agent=agent, force=force)

    def claims(self, *, mine: bool = False, limit: int = 50, offset: int = 0) -> wire.LeafClaims:
        return self.transport.call("GET", "/claims", wire.LeafClaims, mine=mine, limit=limit, offset=offset)

    def brief(self, theorem: str) -> wire.Brief:
        """Returns all that an agent needs to start on a theorem, in bounded size."""
        return self.transport.call("GET", theorem_path(theorem, "/brief"), wire.Brief)

    def starter(self, theorem: str) -> wire.SourceText:
        """Returns a solution file that compiles up to its `sorry`, however long it is."""
        return self.transport.call("GET", theorem_path(theorem, "/starter"), wire.SourceText)

    def events(self, after: int | None = None, seconds: float | None = None) -> Iterator[wire.Event]:
        """Yields events from now on, or since the event `after`, until `seconds` have passed or the server stops."""
        return self.transport.stream("/events", wire.Event, after=after, seconds=seconds)

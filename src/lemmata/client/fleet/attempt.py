"""One run of the program on one claimed leaf, from its brief to the release of its claims."""

import math
import queue
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from lemmata import wire
from lemmata.client import identity
from lemmata.client.api import PAGE, Client
from lemmata.client.fleet.program import Program
from lemmata.errors import Forbidden, LemmataError, NotFound, Refused, TooMany
from lemmata.layout import slug_of

Outcome = Literal["proved", "disproved", "sketched", "changed", "failed", "timed_out", "stopped"]
"""`changed`: the statement was restated, withdrawn or deprecated. `stopped`: the run ended, or the claim was lost."""
_GRACE_SECONDS = 10
"""How long a program whose work is no longer needed has to end by itself."""


@dataclass(frozen=True, kw_only=True)
class Result:
    theorem_id: str
    theorem_name: str
    agent: str
    outcome: Outcome
    exit_code: int | None
    """None unless the program ended by itself."""
    error: str
    """What kept Lemmata from starting the program, or from learning what it had done."""
    seconds: float
    folder: str
    log: str

    @property
    def is_defeat(self) -> bool:
        return self.outcome in ("failed", "timed_out")

    @property
    def how_it_ended(self) -> str:
        if self.error:
            return "met an error of Lemmata's"
        if self.exit_code is not None:
            return f"exited with {self.exit_code}"
        return "ran out of time" if self.outcome == "timed_out" else "was stopped"


class Attempt:
    def __init__(self, client: Client, leaf: wire.Next, number: int, run_folder: Path) -> None:
        """`client` acts as the agent that has claimed the leaf. `number` counts the attempts of the whole run."""
        self._client, self.agent = client, client.transport.agent
        self.theorem_id, self.theorem_name = leaf.theorem_id or "", leaf.theorem_name or ""
        self.folder = run_folder / f"{number}-{slug_of(self.theorem_name)[:50]}"
        self.log = self.folder.with_name(f"{self.folder.name}.log")
        self.started = time.monotonic()
        self._stop_at = float("inf")
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()

    def stop(self, at_once: bool) -> None:
        """Has the program ended, at once or after a grace. May be called from any thread."""
        self._stop_at = min(self._stop_at, time.monotonic() + (0 if at_once else _GRACE_SECONDS))
        self._wakeups.put(None)

    def run(self, program: Program, who: identity.Identity, deadline: float, claim_seconds: int) -> Result:
        """Returns when no process or claim of the attempt is left. `deadline` is on the monotonic clock."""
        exit_code, error = None, ""
        outcome: Outcome | None = None
        try:
            earlier_sketches = self._live_sketches()
            brief = self._client.brief(self.theorem_id)
            starter = brief.starter or self._client.starter(self.theorem_id).content
            process = program.start(self.folder, self.log, who, brief, starter)
            exit_code = self._attend(process, deadline, claim_seconds)
            self._await_verdicts(deadline, claim_seconds)
            outcome = self._progress(earlier_sketches)
        except (LemmataError, OSError) as raised:
            error = str(raised)
        finally:
            with suppress(OSError):
                (self.folder / identity.FILE).unlink()
            with suppress(LemmataError):  # then they lapse
                self._release_claims()
        if not outcome and exit_code is None and not error:
            outcome = "stopped" if self._stop_at < deadline else "timed_out"
        return Result(
            theorem_id=self.theorem_id,
            theorem_name=self.theorem_name,
            agent=self.agent,
            outcome=outcome or "failed",
            exit_code=exit_code,
            error=error,
            seconds=round(time.monotonic() - self.started, 1),
            folder=str(self.folder),
            log=str(self.log),
        )

    def _attend(self, process: subprocess.Popen[bytes], deadline: float, claim_seconds: int) -> int | None:
        """Renews the claim while the program runs. Returns its exit code, or None if it had to be ended."""

        def await_exit() -> None:
            process.wait()
            self._wakeups.put(None)

        with process:  # at the end this closes its stdin, and waits
            threading.Thread(target=await_exit, daemon=True).start()
            renew_at = self.started + claim_seconds / 3
            while process.returncode is None:
                moment, end = time.monotonic(), min(deadline, self._stop_at)
                if moment >= end:
                    return None
                if moment >= renew_at:
                    self._renew(claim_seconds)
                    renew_at = moment + claim_seconds / 3
                with suppress(queue.Empty):
                    self._wakeups.get(timeout=min(end, renew_at) - moment)
        return process.returncode

    def _renew(self, claim_seconds: int) -> None:
        try:
            self._client.claim(self.theorem_id, seconds=claim_seconds)
        except TooMany:
            pass
        except (Refused, NotFound):  # the theorem has closed or gone, or is another's now
            self.stop(at_once=False)
        except LemmataError:  # the claim outlasts two such failures
            pass

    def _await_verdicts(self, deadline: float, claim_seconds: int) -> None:
        """Waits for the submissions that the program has left pending, and keeps the claim meanwhile."""
        with suppress(NotFound):
            for submission in self._client.submissions_of(self.theorem_id).submissions:
                # Its own count even if they came at the last moment, and ending the run might cancel them.
                until = math.inf if submission.username.endswith(self.agent) else deadline
                while submission.status == "PENDING" and time.monotonic() < min(until, self._stop_at):
                    self._renew(claim_seconds)
                    submission = self._client.submission(submission.id, wait=min(claim_seconds / 3, _GRACE_SECONDS))

    def _live_sketches(self) -> set[str]:
        return {sketch.submission_id for sketch in self._client.decompositions(self.theorem_id) if sketch.live}

    def _progress(self, earlier_sketches: set[str]) -> Outcome | None:
        """Returns how the leaf has got further, if it has. What the program says of that counts for nothing."""
        try:
            theorem = self._client.theorem(self.theorem_id)
        except NotFound:
            return "changed"
        if theorem.status != "Open":
            return "proved" if theorem.status == "Proved" else "disproved"
        if theorem.replaced_by or theorem.deprecated_at:
            return "changed"
        return "sketched" if self._live_sketches() - earlier_sketches else None

    def _release_claims(self) -> None:
        """Releases the leaf, and whatever else the program has claimed under its name."""
        with suppress(NotFound, Forbidden):  # it has gone, or is another's now
            self._client.unclaim(self.theorem_id)
        held: list[wire.LeafClaim] = []
        for offset in count(0, PAGE):
            page = self._client.claims(mine=True, limit=PAGE, offset=offset)
            held += page.claims
            if offset + PAGE >= page.total:
                break
        for claim in held:
            if claim.agent == self.agent:
                self._client.unclaim(claim.theorem_id or claim.task_id or "")

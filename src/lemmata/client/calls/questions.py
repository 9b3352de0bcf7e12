"""Questions about a file that give no verdict."""

from __future__ import annotations

from collections.abc import Sequence

from lemmata import wire
from lemmata.client.calls import Calls
from lemmata.client.transport.base import Body


def place(at: int | str | None) -> str | None:
    return None if at is None else str(at)


class QuestionCalls(Calls):
    """Asks about a file. `at` is a line, or `"LINE:COLUMN"`, with lines from 1 and columns from 0, as in messages."""

    def try_tactics(
        self,
        theorem: str,
        file: str,
        tactics: Sequence[str],
        *,
        at: int | str | None = None,
        seconds: float | None = None,
        job_id: str | None = None,
        full: bool = False,
    ) -> wire.Trials:
        """Runs each tactic on the goal at that place in `file`, which by default is its first `sorry`."""
        listed = [tactics] if isinstance(tactics, str) else list(tactics)
        request = wire.TryRequest(theorem, file, listed, place(at), wire.TRY_SECONDS if seconds is None else seconds)
        return self.transport.call("POST", "/try", wire.Trials, Body.json(request), job_id=job_id, full=full or None)

    def run(self, file: str, *, at: int | str | None = None, job_id: str | None = None, full: bool = False) -> wire.Run:
        """Elaborates the text of any Lean file, for its messages."""
        return self.transport.call(
            "POST", "/run", wire.Run, Body.json(wire.RunRequest(file, place(at))), job_id=job_id, full=full or None
        )

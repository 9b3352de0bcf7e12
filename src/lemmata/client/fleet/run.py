"""A run of `lemmata work`: hands leaves to attempts until the root closes, or there is nothing more to try."""

import logging
import math
import os
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Literal

from lemmata import cancellation, wire
from lemmata.client.api import Client
from lemmata.client.calls import WAIT_SECONDS
from lemmata.client.fleet.attempt import Attempt, Result
from lemmata.client.fleet.program import Program
from lemmata.client.identity import Identity
from lemmata.client.transport.remote import RemoteTransport
from lemmata.errors import BadInput, LemmataError, NotFound, TooMany
from lemmata.layout import Workspace

_NAMES = 500
"""A run takes its agents' names in turn from so many, since a key may bring only 1,000 new ones in an hour."""
_NOTED = 10
"""How many attempts a note lists."""
_RETRY_SECONDS, _OUTAGE_SECONDS = 2, 300
"""A server that is out of reach is asked this often, for this long."""
_CLOSING_SECONDS = 20
"""How long an interrupted run waits for a silent server. Its claims then lapse by themselves."""

Ending = Literal["closed", "stuck", "total_attempts", "total_seconds", "interrupted", "error"]


@dataclass(frozen=True, kw_only=True)
class Limits:
    agents: int
    attempts: int
    """For each leaf."""
    seconds: float
    """For each attempt."""
    total_attempts: float = math.inf
    total_seconds: float = math.inf
    claim_seconds: int = 120
    """Claims are short and renewed, so that those of a run that is killed soon lapse."""


@dataclass(frozen=True)
class StuckLeaf:
    theorem_name: str
    reason: Literal["attempts", "flagged"]
    logs: list[str]


@dataclass(frozen=True, kw_only=True)
class Report:
    root: str | None
    outcome: Ending
    why: str
    folder: str
    attempts: list[Result]
    needs_person: list[StuckLeaf]


def _acting_as(client: Client, agent: str) -> Client:
    other = Client(copy(client.transport))
    other.transport.agent = agent
    return other


def _goal(client: Client, root: str) -> str:
    """Returns the name of a theorem, or of a mission's."""
    try:
        if (theorem := client.theorem(root)).status == "Definition":
            raise BadInput(f"`{root}` is a definition file, not a theorem.")
        return theorem.theorem_name
    except NotFound as no_theorem:
        try:
            return client.mission(root).main_theorem.theorem_name
        except NotFound:
            raise no_theorem from None


@contextmanager
def _with_agents_key(client: Client, name: str, warn: Callable[[str], None]) -> Iterator[Client]:
    """Yields a client whose key the programs may see. In place of an admin's, it has one that ends with the block."""
    keyholder = _acting_as(client, "")
    if not isinstance(remote := client.transport, RemoteTransport) or keyholder.me().role != "admin":
        yield _acting_as(client, name)
        return
    key = keyholder.create_key(name)
    try:
        transport = RemoteTransport(remote.url, key.api_key)
        transport.while_waiting = remote.while_waiting
        yield Client(transport)
    finally:
        try:
            keyholder.revoke_key(key.id)
        except LemmataError as error:
            warn(f"The run's key `{name}` still works. Revoke it with `lemmata key revoke {name}`. {error}")


class Run:
    """Only the thread that calls `execute` changes its state. Each attempt has a thread, and so has each wait."""

    def __init__(self, client: Client, root: str | None, program: Program, limits: Limits, home: Workspace) -> None:
        """The folders and logs go under `home`, which is the workspace if the server is not at a URL."""
        self.on_start: Callable[[Attempt], None] = lambda _: None
        self.on_end: Callable[[Result], None] = lambda _: None
        self.on_wait: Callable[[str], None] = lambda _: None
        """Called with `waiting_for` when no program is running, and the run goes on."""
        self.on_warning: Callable[[str], None] = logging.getLogger(__name__).warning
        self.name, self.limits = f"work-{os.urandom(3).hex()}", limits
        self.root = root and _goal(client, root)
        self.folder: Path = home.runs / f"{time.strftime('%Y%m%d-%H%M%S')}-{self.name}"
        self.running: dict[Future[Result], Attempt] = {}
        self.results: list[Result] = []
        self.waiting_for = ""
        """Why an agent is idle, if one is."""
        self._last_wait = ""
        self._client, self._program, self._home = _acting_as(client, self.name), program, home
        self._client.transport.once_sent, self._client.transport.while_waiting = None, self._while_waiting
        self._names = (f"{self.name}-{number}" for number in cycle(range(1, _NAMES + 1)))
        self._agent: Client | None = None
        """The one that will get the next leaf."""
        self._by_leaf: defaultdict[str, list[Result]] = defaultdict(list)
        self._exhausted: list[str] = []
        self._notes: dict[str, str] = {}
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._deadline = time.monotonic() + limits.total_seconds
        self._interrupted_at = math.inf

    def interrupt(self) -> None:
        """Ends the run in good order. May be called from a signal handler."""
        self._interrupted_at = min(self._interrupted_at, time.monotonic())
        self._wakeups.put(None)

    def attempts_on(self, theorem_id: str) -> int:
        """Returns how many have ended."""
        return len(self._by_leaf.get(theorem_id, ()))

    def execute(self) -> Report:
        self._home.make_state()
        with_key = _with_agents_key(self._client, self.name, self.on_warning)
        with with_key as self._client, ThreadPoolExecutor(self.limits.agents) as pool:
            ending: Ending = "error"
            try:
                ending, why = self._dispatch(pool)
            except LemmataError as error:
                why = str(error)
            finally:
                self._finish(at_once=ending != "closed")
            return self._report(ending, why)

    def _while_waiting(self) -> None:
        cancellation.check()
        if time.monotonic() > self._interrupted_at + _CLOSING_SECONDS:
            raise LemmataError("The server does not answer.")

    def _dispatch(self, pool: ThreadPoolExecutor) -> tuple[Ending, str]:
        """Starts attempts until the run is over. Returns why it is."""
        failing_since = math.inf
        while self._interrupted_at == math.inf:
            self._collect()
            if time.monotonic() >= self._deadline:
                return "total_seconds", f"The limit of {self.limits.total_seconds:g} s in all is reached."
            try:
                if closed := self._why_closed():
                    return "closed", closed
                refusal = self._fill(pool)
            except TooMany as limit:  # attempts that end will make room
                self._set_waiting(str(limit))
                self._sleep(_RETRY_SECONDS)
                continue
            except LemmataError as error:
                failing_since = min(failing_since, time.monotonic())
                if type(error) is not LemmataError or time.monotonic() > failing_since + _OUTAGE_SECONDS:
                    raise
                self._set_waiting(str(error))
                self._sleep(_RETRY_SECONDS)
                continue
            failing_since = math.inf
            is_busy = refusal is not None and refusal.outcome == "busy"
            self._set_waiting(refusal.why if refusal and is_busy else "")
            if self.running or is_busy:
                self._await_change(is_busy)
            elif refusal:
                return "stuck", refusal.why
            else:
                return "total_attempts", f"The limit of {self.limits.total_attempts:g} attempts in all is reached."
        return "interrupted", "It was interrupted."

    def _set_waiting(self, why: str) -> None:
        self.waiting_for = why
        if why and not self.running and why != self._last_wait:
            self.on_wait(why)
        self._last_wait = "" if self.running else why

    def _why_closed(self) -> str:
        if self.root and (status := self._client.theorem(self.root).status) != "Open":
            return f"`{self.root}` is {status}."
        return ""

    def _skipped(self) -> list[str]:
        # A program may release its claim and go on running.
        return [*self._exhausted, *(attempt.theorem_id for attempt in self.running.values())]

    def _may_start(self) -> bool:
        has_room = len(self.running) < self.limits.agents and self._interrupted_at == math.inf
        return has_room and len(self.results) + len(self.running) < self.limits.total_attempts

    def _fill(self, pool: ThreadPoolExecutor) -> wire.Next | None:
        """Starts all the attempts that the limits allow. Returns what `next` said, if it had no leaf for one."""
        while self._may_start():
            if self._agent is None:
                in_use = {attempt.agent for attempt in self.running.values()}
                self._agent = _acting_as(self._client, next(name for name in self._names if name not in in_use))
            seconds = self.limits.claim_seconds
            leaf = self._agent.next(self.root, seconds=seconds, skip=self._skipped(), skip_flagged=True)
            if leaf.outcome != "picked":
                return leaf
            attempt = Attempt(self._agent, leaf, len(self.results) + len(self.running) + 1, self.folder)
            self._agent = None
            deadline = min(attempt.started + self.limits.seconds, self._deadline)
            future = pool.submit(attempt.run, self._program, self._identity(attempt.agent), deadline, seconds)
            self.running[future] = attempt
            future.add_done_callback(lambda _: self._wakeups.put(None))
            self.on_start(attempt)
        return None

    def _identity(self, agent: str) -> Identity:
        if isinstance(remote := self._client.transport, RemoteTransport):
            return Identity(agent, remote.url, remote.api_key)
        return Identity(agent)

    def _await_change(self, wants_leaf: bool) -> None:
        """Returns when an attempt ends, the root closes, a leaf that is wanted is free, or the run must end."""
        scope, skipped = cancellation.Scope(), self._skipped()

        def wait_on_server() -> None:
            with suppress(cancellation.Cancelled), cancellation.entered(scope):
                try:
                    if wants_leaf:
                        self._client.next(self.root, claim=False, wait=math.inf, skip=skipped, skip_flagged=True)
                    else:
                        while self._client.theorem(self.root or "", WAIT_SECONDS).status == "Open":
                            cancellation.check()
                except LemmataError:
                    time.sleep(_RETRY_SECONDS)
                cancellation.check()
                self._wakeups.put(None)

        if wants_leaf or self.root:
            threading.Thread(target=wait_on_server, daemon=True).start()
        try:
            self._sleep(threading.TIMEOUT_MAX)
        finally:
            scope.cancel()

    def _sleep(self, seconds: float) -> None:
        with suppress(queue.Empty):
            self._wakeups.get(timeout=max(min(seconds, self._deadline - time.monotonic()), 0))

    def _collect(self) -> None:
        """Takes in the attempts that have ended."""
        for future in [future for future in self.running if future.done()]:
            del self.running[future]
            self.results.append(result := future.result())
            self._by_leaf[result.theorem_id].append(result)
            if self.attempts_on(result.theorem_id) == self.limits.attempts:
                self._exhausted.append(result.theorem_id)
            if result.is_defeat:
                with suppress(LemmataError):  # the report and the log say the same
                    self._leave_note(result.theorem_id)
            self.on_end(result)

    def _leave_note(self, theorem_id: str) -> None:
        """Keeps one note on the leaf for the whole run, so that a broken command does not crowd out other notes.

        The program's output stays in its log, since it may hold secrets.
        """
        lines = [f"`lemmata work` ran `{self._program.name}` on this, with no progress:", ""]
        defeats = [result for result in self._by_leaf[theorem_id] if result.is_defeat]
        for result in defeats[-_NOTED:]:
            log = Path(result.log).relative_to(self._home.root)
            lines.append(f"- {result.agent} {result.how_it_ended} after {result.seconds:g} s. Its log is `{log}`.")
        if note := self._notes.get(theorem_id):
            self._client.edit_note(note, "\n".join(lines))
        else:
            self._notes[theorem_id] = self._client.note(theorem_id, "\n".join(lines), ["attempt"]).id

    def _finish(self, at_once: bool) -> None:
        """Ends the attempts that are under way."""
        while self.running:
            for attempt in self.running.values():
                attempt.stop(at_once or self._interrupted_at < math.inf)
            self._wakeups.get()
            self._collect()

    def _report(self, ending: Ending, why: str) -> Report:
        exhausted, flagged = self._exhausted, []
        with suppress(LemmataError):  # then it goes by what it has seen itself
            left = self._client.next(self.root, claim=False, skip_flagged=True)
            exhausted, flagged = [id for id in exhausted if self._is_unsolved(id)], left.flagged
            if ending not in ("interrupted", "error"):
                if closed := self._why_closed():
                    ending, why = "closed", closed
                elif not self.root and left.outcome == "done" and not flagged:
                    ending, why = "closed", left.why
        stuck = {name: StuckLeaf(name, "flagged", []) for name in flagged}
        for results in (self._by_leaf[id] for id in exhausted):
            name = results[0].theorem_name
            stuck.setdefault(name, StuckLeaf(name, "attempts", [result.log for result in results]))
        if ending == "stuck" and stuck:
            why = "Every leaf that is left is flagged, or has had its attempts."
        needs_person = [] if ending == "closed" else sorted(stuck.values(), key=lambda leaf: leaf.theorem_name)
        return Report(
            root=self.root,
            outcome=ending,
            why=why,
            folder=str(self.folder),
            attempts=self.results,
            needs_person=needs_person,
        )

    def _is_unsolved(self, theorem_id: str) -> bool:
        """Returns whether a leaf that has had its attempts still has no way forward."""
        last = self._by_leaf[theorem_id][-1].outcome
        if last in ("proved", "disproved", "changed"):
            return False
        try:
            theorem = self._client.theorem(theorem_id)
        except NotFound:
            return False
        return theorem.status == "Open" and not (theorem.state == "conditional" and last == "sketched")

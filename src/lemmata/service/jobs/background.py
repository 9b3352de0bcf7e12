"""What a server does unasked: warming up, probes, recovery from outages, and telling tasks of theorems."""

import asyncio
import logging
import math
import queue
import threading
import time
from contextlib import nullcontext, suppress

from lemmata.activity import doing
from lemmata.errors import LemmataError
from lemmata.service.core.outages import OUTAGES
from lemmata.service.core.project import Project
from lemmata.service.frontier import brief
from lemmata.service.jobs.dispatcher import Dispatcher
from lemmata.service.jobs.notifier import Notifier
from lemmata.service.proofs import probes, submitting

_LULL_SECONDS = 1.0
_MOST_TO_WARM = 8
"""How many may wait. An agent that reads brief after brief is not about to prove them all."""

log = logging.getLogger(__name__)


class Warmer:
    """Imports a leaf's header while the agent who was given it is still thinking."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._waiting = queue.Queue[str](_MOST_TO_WARM)
        threading.Thread(target=self._run, name="warmer", daemon=True).start()

    def expect_proof_of(self, theorem_id: str) -> None:
        if self._project.settings.server_judges or not self._project.queue:
            with suppress(queue.Full):
                self._waiting.put_nowait(theorem_id)

    def _run(self) -> None:
        while True:
            with suppress(Exception):  # the check itself will meet it again, and report it
                brief.warm_up(self._project, self._waiting.get())


def _probe_forever(project: Project, dispatcher: Dispatcher) -> None:
    """Probes one statement at a time, and only while no agent's file is waiting or being checked."""
    while True:
        time.sleep(_LULL_SECONDS)
        looked_at = time.monotonic()
        try:
            # A lull, so that a batch whose proofs are about to follow is left alone.
            if dispatcher.is_idle and time.monotonic() - dispatcher.last_end >= _LULL_SECONDS:
                while probes.probe_next(project, dispatcher) and dispatcher.is_idle:
                    pass
                # A statement comes from a job, or rarely from a checkout, which nothing announces here.
                dispatcher.await_idle_after(looked_at, seconds=60)
        except OUTAGES:
            pass  # the statement is still waiting for its probe
        except Exception:
            log.exception("a probe failed")
            time.sleep(60)


def _resolve_doubt(project: Project, dispatcher: Dispatcher) -> None:
    project.in_doubt = False  # another failure sets it again
    try:
        project.database.resolve_doubt()
        project.ledger.fall_behind()
        project.ledger.has_returned = True
        project.tasks.forget()
        dispatcher.resume()
    except OUTAGES:
        project.in_doubt = True
        raise


def _recover_forever(project: Project, dispatcher: Dispatcher) -> None:
    """Puts right, once it can, what a failure of the database or of the disk has left undone."""
    while True:
        try:
            if project.in_doubt:
                _resolve_doubt(project, dispatcher)
            if project.ledger.is_behind:
                project.ledger.catch_up()
            if project.ledger.has_returned:
                project.ledger.has_returned = False
                submitting.take_up_deferred(project)
        except (*OUTAGES, OSError, LemmataError):
            pass  # whatever met it first has said so
        except Exception:
            log.exception("the server could not recover")
        # Clients show this while they wait.
        cause = project.readiness.obstacle
        with doing(f"Waiting. {cause}") if cause else nullcontext():
            time.sleep(1)


async def _follow_theorems(project: Project, notifier: Notifier) -> None:
    """Has tasks' events sent when nobody is reading. Any read would catch up."""
    async for batch in notifier.follow(project.events.last_id, math.inf):
        if any(event.type in ("closed", "reopened", "registered", "withdrawn", "reset") for event in batch):
            with suppress(*OUTAGES):
                await asyncio.to_thread(project.tasks.catch_up)
        if batch:  # so that a run of verdicts does not wake this for each
            await asyncio.sleep(0.2)


def start(project: Project, dispatcher: Dispatcher, notifier: Notifier) -> asyncio.Task[None]:
    """Starts the background work, from the event loop. Returns a task, which the caller must keep."""
    loops = [_recover_forever, _probe_forever] if project.settings.probes else [_recover_forever]
    for loop in loops:
        threading.Thread(target=loop, args=[project, dispatcher], name=loop.__name__, daemon=True).start()
    return asyncio.create_task(_follow_theorems(project, notifier))

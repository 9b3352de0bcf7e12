"""Runs tasks' checks on the same queue as proofs, and tells tasks what becomes of theorems."""

import asyncio
import logging
import math
from collections import defaultdict
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool

from lemmata.service.core.outages import OUTAGES, cause_of
from lemmata.service.core.project import Project
from lemmata.service.jobs.dispatcher import Dispatcher
from lemmata.service.jobs.notifier import Notifier
from lemmata.service.jobs.running import Underway
from lemmata.service.tasks import checks
from lemmata.service.types import MAX_DEATHS, Trace

_RETRY_SECONDS = 2

log = logging.getLogger(__name__)


class TaskDispatcher:
    """To be made and used on the event loop, but for `recover`."""

    def __init__(self, project: Project, dispatcher: Dispatcher, notifier: Notifier) -> None:
        self._project, self._dispatcher, self._loop = project, dispatcher, asyncio.get_running_loop()
        self._underway = Underway(project.workspace.state / "tasks-underway")
        self._unfinished: dict[str, asyncio.Task[None]] = {}
        self._draining = False
        # A check may take hours, so one thread is left for proofs. An author waits for a place with no more than that.
        places = max(project.settings.workers - 1, 1)
        self._places = asyncio.Semaphore(places)
        self._own_places: defaultdict[int, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(places))
        self._follower = asyncio.create_task(self._follow_theorems(notifier))
        checks.clear_away(project)
        for uid, author in checks.pending(project):
            self.start(uid, author)

    @property
    def is_idle(self) -> bool:
        return not self._unfinished

    def start(self, uid: str, author: int) -> None:
        if uid not in self._unfinished:
            self._unfinished[uid] = asyncio.create_task(self._check(uid, author))

    def recover(self) -> None:
        """A commit that seemed to fail may have been made."""
        self._project.tasks.forget()
        for uid, author in checks.pending(self._project):
            self._loop.call_soon_threadsafe(self.start, uid, author)

    def drain(self) -> None:
        """Starts no more checks. They stay pending, and whoever waits for one is told so."""
        self._draining = True

    def abandon(self) -> None:
        """The caller holds the write lock, so no result is recorded, and the process is about to end."""
        self._underway.forgive()
        checks.clear_away(self._project)

    async def wait(self, uid: str, seconds: float) -> None:
        if seconds and (job := self._unfinished.get(uid)):
            await asyncio.wait([job], timeout=seconds)

    async def _check(self, uid: str, author: int) -> None:
        evidence = checks.GIVEN_UP if self._underway.deaths(uid) >= MAX_DEATHS else None

        def work(_: Trace) -> None:
            nonlocal evidence
            if not self._draining:
                with self._underway.running(uid):
                    evidence = evidence or checks.check(self._project, uid)
                    checks.record(self._project, uid, evidence)

        while True:
            try:
                async with self._own_places[self._project.agents.share_of(author)], self._places:
                    await self._dispatcher.run(author, work)
                break
            except Exception as error:  # the row is still pending
                known = isinstance(error, (*OUTAGES, OSError))
                log.warning(
                    "a task's check is put off", extra={"job": uid, "cause": cause_of(error)}, exc_info=not known
                )
                await asyncio.sleep(_RETRY_SECONDS)
        del self._unfinished[uid]

    async def _follow_theorems(self, notifier: Notifier) -> None:
        """Any read would catch up. This has the events sent when nobody is reading."""
        async for batch in notifier.follow(self._project.events.last_id, math.inf):
            if any(event.type in ("closed", "reopened", "registered", "withdrawn", "reset") for event in batch):
                with suppress(*OUTAGES):
                    await run_in_threadpool(self._project.tasks.catch_up)
                await asyncio.sleep(0.2)

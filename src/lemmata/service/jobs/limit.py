"""Counts each share's unfinished jobs, of every kind, against one limit."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lemmata.service.core.limits import JOBS, require_room
from lemmata.service.core.project import Project
from lemmata.service.jobs.job import Job
from lemmata.store.tables import User

FILES_PER_UNIT = 100
"""So many files of one upload count as one job, since files that import each other must be sent together."""


class JobLimit:
    def __init__(self, project: Project) -> None:
        self._agents = project.agents
        self._lock = threading.Lock()
        self._units: defaultdict[int, Counter[str]] = defaultdict(Counter)
        """For each share and unit, how many of its jobs are unfinished."""
        self._reserved: Counter[int] = Counter()

    def add(self, job: Job) -> None:
        with self._lock:
            self._units[job.share][job.unit] += 1

    def remove(self, job: Job) -> None:
        with self._lock:
            units = self._units[job.share]
            units[job.unit] -= 1
            if not units[job.unit]:
                del units[job.unit]

    @contextmanager
    def admission(self, user: User, files: int = 1) -> Iterator[Callable[[], None]]:
        """Yields a call that reserves room for a job or an upload, or raises `TooMany`. Start the job in the block."""
        share, units, reserved = self._agents.share_of(user.id), math.ceil(files / FILES_PER_UNIT), 0

        def admit() -> None:
            nonlocal reserved
            with self._lock:
                require_room(user, JOBS, len(self._units[share]) + self._reserved[share] + units - 1)
                self._reserved[share] += units
                reserved += units

        try:
            yield admit
        finally:
            with self._lock:
                self._reserved[share] -= reserved

"""Makes jobs of submissions, task checks and uploaded files."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial
from weakref import WeakSet

from lemmata.service.core.project import Project, StoredJob
from lemmata.service.jobs.job import Job, Suspended
from lemmata.service.proofs import submitting
from lemmata.service.statements import publishing
from lemmata.service.tasks import checks
from lemmata.store.tables import PublishJob, Submission


def for_row(project: Project, publisher: "Publisher", row: StoredJob) -> Job:
    if isinstance(row, PublishJob):
        return publisher.job_for(row)
    if isinstance(row, Submission):
        work, fail = partial(submitting.run, project, row), partial(submitting.fail, project, row)
        return Job("submission", row.author_id, work, uid=row.uid, fail=fail)
    # If the evidence cannot be recorded at first, the checks do not run again.
    evidence, fail = cache(partial(checks.check, project, row.uid)), partial(checks.fail, project, row.uid)
    return Job("task", row.author_id, lambda _: checks.record(project, row.uid, evidence()), uid=row.uid, fail=fail)


class Publisher:
    """Makes publish jobs. It parks one that imports an unknown module while its author's others could provide it."""

    def __init__(self, project: Project, queue: Callable[[Job], None]) -> None:
        self._project, self._queue = project, queue
        self._lock = threading.Lock()
        self._active: defaultdict[int, set[Job]] = defaultdict(set)
        """For each author, the jobs that are queued or running."""
        self._parked: defaultdict[int, dict[str, list[Job]]] = defaultdict(dict)
        """For each author and module, the jobs that wait for it."""
        self._last_try: WeakSet[Job] = WeakSet()

    def job_for(self, row: PublishJob) -> Job:
        """Returns the job for a stored row. The caller queues it."""
        fail = partial(publishing.fail, self._project, row.id)
        job: Job = Job("publish", row.author_id, lambda _: self._run(job, row), row.file, row.uid, fail)
        job.done.add_done_callback(lambda _: self._after(job))
        with self._lock:
            self._active[job.author].add(job)
        return job

    def _run(self, job: Job, row: PublishJob) -> str | None:
        try:
            return publishing.run(self._project, row, may_wait=job not in self._last_try)
        except publishing.AwaitsImport as awaited:
            with self._lock:
                if self._project.is_registered(awaited.module):  # since this job looked
                    self._queue(job)
                else:
                    self._parked[job.author].setdefault(awaited.module, []).append(job)
                    self._leave(job)
            raise Suspended from None

    def _after(self, job: Job) -> None:
        with self._lock:
            self._wake(self._parked[job.author].pop(job.result, []))
            self._leave(job)

    def _leave(self, job: Job) -> None:
        self._active[job.author].discard(job)
        if not self._active[job.author]:
            parked = [each for jobs in self._parked.pop(job.author, {}).values() for each in jobs]
            self._last_try.update(parked)
            self._wake(parked)

    def _wake(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            if job.done.done():  # it was cancelled while it was parked
                continue
            self._active[job.author].add(job)
            self._queue(job)

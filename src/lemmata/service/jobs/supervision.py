"""What follows when a job fails: when it is tried again, and when it ends as ERROR."""

import errno
import logging
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from lemmata import cancellation
from lemmata.lean.verdict import MAX_DEATHS, reject
from lemmata.service.core import metrics
from lemmata.service.core.outages import OUTAGES, cause_of
from lemmata.service.jobs.job import Job, Suspended

_RETRY_SECONDS = 2
_MAX_FAILURES = 3
_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN)

log = logging.getLogger(__name__)


def has_tries_left(deaths: int) -> bool:
    return deaths < MAX_DEATHS


def attempt(
    job: Job, work: Callable[[], object], again: Callable[[Job], object], isolate: Callable[[], None] = lambda: None
) -> None:
    """Runs `work` and finishes the job, or calls `again` later. `isolate` returns once no other job is running."""
    if not has_tries_left(job.deaths):
        job.ending = reject("killed_worker")
    try:
        if job.ending:
            return end(job)
        if job.deaths:
            isolate()  # so that the blame for the next death falls on the right job
        with cancellation.entered(job.scope), job.mark():
            job.result = work()
    except Suspended:
        return
    except cancellation.Cancelled:
        job.ending = reject("cancelled")
        return end(job)
    except Exception as error:
        if job.fail:
            return _postpone(job, error, again)
        job.error = error
    job.finish()


def end(job: Job) -> None:
    """Finishes a job with its `ending`. If that cannot be recorded now, it is recorded later."""
    assert job.ending
    if job.done.done():
        return
    try:
        if job.fail:
            job.fail(job.ending)
    except Exception as error:
        return _postpone(job, error, end)
    job.error = None if job.fail else cancellation.Cancelled()
    job.finish()


def _postpone(job: Job, error: Exception, again: Callable[[Job], object]) -> None:
    cause = cause_of(error)
    is_outage = isinstance(error, OUTAGES) or (isinstance(error, OSError) and error.errno in _SHORTAGES)
    if cause != job.postponed_by:
        log.warning("a job is put off", extra={"job": job.uid, "cause": cause}, exc_info=not is_outage)
    job.postponed_by = cause
    if not (is_outage or job.ending):
        job.failures += 1
        if job.failures == _MAX_FAILURES:
            job.ending = reject("internal", detail=f"{type(error).__name__}: {cause}")
            return end(job)
    metrics.RETRIES.labels("postponed").inc()
    retry = threading.Timer(_RETRY_SECONDS, again, [job])
    retry.daemon = True
    retry.start()


class Marks:
    """Tells the next server which stored jobs were running when this one died.

    A job has a file for as long as it runs, with a byte for each start that has not ended. Between jobs its
    thread keeps the file under a spare name: on ext4, files that were lately deleted make creating others slow.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._deaths = {path.name: path.stat().st_size for path in folder.glob("*")}
        self.is_draining = False
        """Once this is set, no stored job starts."""

    def watch(self, job: Job) -> None:
        job.deaths, job.mark = self._deaths.pop(job.uid, 0), partial(self._running, job)

    @contextmanager
    def _running(self, job: Job) -> Iterator[None]:
        if self.is_draining:
            raise Suspended
        mark, spare = f"{self._folder}/{job.uid}", f"{self._folder}/spare-{threading.get_ident()}"
        if not os.path.exists(spare):
            self._folder.mkdir(exist_ok=True)
            Path(spare).touch()
        os.truncate(spare, job.deaths + 1)  # which needs no block of the disk
        os.rename(spare, mark)
        try:
            yield
        finally:
            with suppress(FileNotFoundError):
                os.rename(mark, spare)

    def forgive(self) -> None:
        """Removes all marks, since the server is ending because it was told to."""
        self.is_draining = True
        shutil.rmtree(self._folder, ignore_errors=True)

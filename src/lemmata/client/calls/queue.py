"""The queue, and the long jobs that are followed over several requests."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

import msgspec

from lemmata import wire
from lemmata.client.calls import WAIT_SECONDS, Calls, route
from lemmata.client.transport.base import Body, decode_answer
from lemmata.client.transport.persistent import PersistentTransport
from lemmata.errors import BadInput, LemmataError, NotFound

T = TypeVar("T")


def new_job_id() -> str:
    return f"job-{os.urandom(12).hex()}"


class QueueCalls(Calls):
    def queue(self, limit: int = 50, offset: int = 0) -> wire.Queue:
        """Returns what is running and waiting, and whose it is."""
        return self.transport.call("GET", "/queue", wire.Queue, limit=limit, offset=offset)

    def cancel(self, *ids: str, agent: str = "") -> list[wire.Job]:
        """Ends these jobs, or all those of a key or an agent. Only an admin may cancel another's."""
        return self.transport.call("POST", "/cancel", wire.Cancelled, Body.given(ids=ids, agent=agent)).cancelled

    def job(self, id: str, wait: float = 0) -> wire.Job:
        """Returns one of your restatements, rechecks or imports, with its result once it has ended."""
        return self.transport.call("GET", route("jobs", id), wire.Job, wait=wait)

    @contextmanager
    def cancelling_on_interrupt(self, ids: Sequence[str]) -> Iterator[None]:
        """Cancels, on Ctrl-C, the jobs that `ids` holds by then."""
        try:
            yield
        except KeyboardInterrupt:
            with suppress(BadInput):  # there are none
                self.cancel(*ids)
            raise

    def run_long_job(self, path: str, kind: type[T], body: Body) -> T:
        """Starts a job and returns its result. No request stays open for long, and a lost one is made again."""
        id, persistent = new_job_id(), QueueCalls(PersistentTransport(self.transport))
        with self.cancelling_on_interrupt([id]):
            job = persistent.transport.call("POST", path, wire.Job, body, job_id=id, wait=WAIT_SECONDS)
            try:
                while job.http_status is None:
                    job = persistent.job(id, WAIT_SECONDS)
            except NotFound as error:  # the server has restarted
                raise LemmataError(str(error)) from None
        return decode_answer(job.http_status, msgspec.json.encode(job.result), kind, str(job.retry_after or ""))

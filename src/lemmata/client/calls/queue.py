"""The queue, and the long jobs that are followed over several requests."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

import msgspec

from lemmata import wire
from lemmata.client.calls import Calls, route
from lemmata.client.transport.base import Body, decode_answer
from lemmata.errors import BadInput, LemmataError, NotFound

T = TypeVar("T")
_WAIT_SECONDS = 20
_OUTAGE_SECONDS = 300
"""How long a server may be out of reach before the client stops asking for a job."""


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
        id = new_job_id()
        with self.cancelling_on_interrupt([id]):
            try:
                job = self.transport.call("POST", path, wire.Job, body, job_id=id, wait=_WAIT_SECONDS)
            except LemmataError as error:
                self._require_lost_on_the_way(error)
                job = self.transport.call("POST", path, wire.Job, body, job_id=id, wait=0)
            while job.http_status is None:
                job = self._await_job(id)
        return decode_answer(job.http_status, msgspec.json.encode(job.result), kind)

    def _require_lost_on_the_way(self, error: LemmataError) -> None:
        """Raises a refusal again. So too a silence on the workspace's socket, which means that the server has ended."""
        if type(error) is not LemmataError or not self.transport.is_remote:
            raise error

    def _await_job(self, id: str) -> wire.Job:
        wait, deadline = _WAIT_SECONDS, time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                return self.job(id, wait)
            except NotFound as error:
                raise LemmataError(str(error)) from None
            except LemmataError as error:
                self._require_lost_on_the_way(error)
                if time.monotonic() > deadline:
                    raise
            time.sleep(1)
            wait = 0  # a proxy may have cut the wait short

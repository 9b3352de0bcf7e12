"""Requests that outlast a lost answer, a proxy's time-out or a short outage."""

import time
from typing import Any, TypeVar

from lemmata.client.transport.base import Body, Transport
from lemmata.errors import LemmataError

T = TypeVar("T")
_OUTAGE_SECONDS = 300
"""How long a server may be out of reach before the client stops asking."""


class PersistentTransport(Transport):
    """Makes a lost call again. Use it only for calls that are safe to repeat."""

    def __init__(self, inner: Transport) -> None:
        self._inner, self.is_remote = inner, inner.is_remote
        self._has_answered = False

    def call(self, method: str, path: str, kind: type[T], body: Body | None = None, **query: Any) -> T:
        deadline = None
        while True:
            try:
                answer = self._inner.call(method, path, kind, body, **query)
            except LemmataError as error:
                # A subclass is a refusal. A silence on the workspace's socket means that the server has ended.
                if type(error) is not LemmataError or not self.is_remote:
                    raise
                if deadline is None:
                    deadline = time.monotonic() + _OUTAGE_SECONDS
                elif self._has_answered and time.monotonic() < deadline:  # or else the URL may be wrong
                    time.sleep(1)
                else:
                    raise
            else:
                self._has_answered = True
                return answer
            if query.get("wait"):
                query["wait"] = 0  # a proxy may have cut the wait short

"""What requests to any server have in common. It imports little, because the CLI pays for every import."""

from __future__ import annotations

import io
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import IO, Any, TypeVar
from urllib.parse import quote, urlencode

import msgspec

from lemmata.errors import BadInput, Forbidden, LemmataError, NotFound, Refused, TooLarge, TooMany, Unauthorized
from lemmata.wire import AGENT_HEADER, API

T = TypeVar("T")
_TICK_SECONDS = 0.3
_ERRORS = {error.http_status: error for error in (Unauthorized, Forbidden, NotFound, Refused, TooLarge)}


@dataclass(frozen=True)
class Body:
    content_type: str
    data: bytes

    @classmethod
    def json(cls, value: object) -> Body:
        try:
            return cls("application/json", msgspec.json.encode(value))
        except UnicodeEncodeError:
            raise BadInput("Some of this text is not UTF-8.") from None

    @classmethod
    def given(cls, **values: object) -> Body:
        """Returns a JSON object of the values that are not None."""
        return cls.json({key: value for key, value in values.items() if value is not None})

    @classmethod
    def form(cls, fields: Mapping[str, str | None], file: bytes) -> Body:
        boundary = os.urandom(16).hex()
        parts = [
            (f'name="{key}"', value.encode(errors="replace")) for key, value in fields.items() if value is not None
        ]
        parts.append(('name="file"; filename="solution.lean"', file))
        data = b"".join(
            f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + content + b"\r\n"
            for head, content in parts
        )
        return cls(f"multipart/form-data; boundary={boundary}", data + f"--{boundary}--\r\n".encode())


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    """It finds a name that is given in lower case."""
    body: IO[bytes]

    def decode(self, kind: type[T]) -> T:
        return decode_answer(self.status, self.body.read(), kind, self.headers.get("retry-after", ""))


class Transport:
    """Sends requests to one server. Threads may share a transport."""

    prefix = API
    is_remote = False
    agent = ""
    """The name that requests are made under. With one, the caller is never an admin."""
    once_sent: Callable[[], object] | None = None
    """Called when a request is on its way, for work that can overlap the server's."""
    while_waiting: Callable[[], None] | None = None
    """Called a few times a second until a slow answer comes."""

    def send(
        self, method: str, target: str, body: bytes | None, headers: dict[str, str]
    ) -> AbstractContextManager[Response]:
        """Sends one request, and follows no redirect. Leaving the block early closes the connection."""
        raise NotImplementedError

    def observer(self) -> Transport:
        """Returns another transport to this server, which has no callbacks and never starts a server."""
        raise NotImplementedError

    def headers(self) -> dict[str, str]:
        return {}

    def recover(self, status: int) -> bool:
        """Deals with a refusal that is not about the request. Returns whether to send the request again."""
        return False

    def call(self, method: str, path: str, kind: type[T], body: Body | None = None, **query: Any) -> T:
        with self._respond(method, path, body, query) as response:
            return response.decode(kind)

    def stream(self, path: str, kind: type[T], **query: Any) -> Iterator[T]:
        """Yields the data of server-sent events, as they come."""
        with self._respond("GET", path, None, query, Accept="text/event-stream") as response:
            if response.status != 200:
                response.decode(kind)
            with io.TextIOWrapper(response.body, "utf-8", "replace") as lines:
                for line in lines:
                    if line.startswith("data:"):
                        yield decode_answer(200, line.removeprefix("data:").encode(), kind)

    @contextmanager
    def _respond(
        self, method: str, path: str, body: Body | None, query: Mapping[str, Any], **headers: str
    ) -> Iterator[Response]:
        with self.exchange(method, path, body, query, self.headers() | headers) as response:
            if not self.recover(response.status):
                yield response
                return
        with self.exchange(method, path, body, query, self.headers() | headers) as response:
            yield response

    @contextmanager
    def exchange(
        self, method: str, path: str, body: Body | None, query: Mapping[str, Any], headers: dict[str, str]
    ) -> Iterator[Response]:
        """Sends one request. A redirect is an error, so a key or a token goes only where it was meant to."""
        given = {key: value for key, value in query.items() if value is not None}
        target = self.prefix + path + (f"?{urlencode(given, doseq=True, errors='replace')}" if given else "")
        headers = dict(headers)
        if body:
            headers["Content-Type"] = body.content_type
        if self.agent:
            headers[AGENT_HEADER] = quote(self.agent, errors="replace")
        with self.send(method, target, body.data if body else None, headers) as response:
            if 300 <= response.status < 400:
                location = response.headers.get("location", "")[:200]
                raise BadInput(f"The server redirects to `{location}`. If you trust that address, use it as the URL.")
            yield response

    def await_answer(self, has_begun: Callable[[float], bool], seconds: float = float("inf")) -> bool:
        """Runs the callbacks until the answer begins, or returns False after `seconds`. `has_begun` waits."""
        deadline = time.monotonic() + seconds
        if self.once_sent:
            self.once_sent()
        while not (is_answered := has_begun(_TICK_SECONDS)) and time.monotonic() < deadline:
            if self.while_waiting:
                self.while_waiting()
        return is_answered


def no_answer(cause: object) -> LemmataError:
    return LemmataError(f"The server did not answer ({cause}). What it had taken in is kept: run the command again.")


def decode_answer(status: int, data: bytes, kind: type[T], retry_after: str = "") -> T:
    try:
        if status < 300:
            return msgspec.json.decode(data, type=kind)
        message = msgspec.json.decode(data, type=dict[str, str])["error"]
    except (msgspec.DecodeError, KeyError):
        raise LemmataError(f"The server's answer (HTTP {status}) is not Lemmata's: {data[:200]!r}") from None
    if status == TooMany.http_status:
        raise TooMany(message, int(retry_after) if retry_after.isdecimal() else None)
    raise _ERRORS.get(status, BadInput if status < 500 else LemmataError)(message)

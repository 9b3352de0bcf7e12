"""HTTP to one server. It uses the standard library because the CLI pays for every import."""

from __future__ import annotations

import os
import select
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlencode

import msgspec

from lemmata.errors import BadInput, Forbidden, LemmataError, NotFound, Refused, TooLarge, TooMany, Unauthorized
from lemmata.wire import AGENT_HEADER, API

if TYPE_CHECKING:
    import http.client

    from lemmata.client.transport import unix_socket

    Connection = http.client.HTTPConnection | unix_socket.Connection
    Response = http.client.HTTPResponse | unix_socket.Response

T = TypeVar("T")
_TICK_SECONDS = 0.3
_ERRORS = {error.http_status: error for error in (Unauthorized, Forbidden, NotFound, Refused, TooLarge, TooMany)}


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
        """JSON of those that are not None."""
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


class Transport:
    """Each request has a connection of its own, so threads may share a transport."""

    prefix = API
    is_remote = False
    agent = ""
    """The name that requests are made under. With one, the caller is never an admin."""
    faults: tuple[type[Exception], ...] = (OSError,)
    once_sent: Callable[[], object] | None = None
    """Called when a request is on its way, for work that can overlap the server's."""
    while_waiting: Callable[[], None] | None = None
    """Called a few times a second until a slow answer comes."""

    def connect(self) -> Connection:
        raise NotImplementedError

    def headers(self) -> dict[str, str]:
        return {}

    def recover(self, status: int) -> bool:
        """Deals with a refusal that is not about the request. Says whether to send it again."""
        return False

    def call(self, method: str, path: str, kind: type[T], body: Body | None = None, **query: Any) -> T:
        with self._respond(method, path, body, query) as response:
            return decode_answer(response.status, response.read(), kind)

    def stream(self, path: str, kind: type[T], **query: Any) -> Iterator[T]:
        """The data of server-sent events, as they come."""
        with self._respond("GET", path, None, query) as response:
            if response.status != 200:
                decode_answer(response.status, response.read(), kind)
            for line in response:
                if line.startswith(b"data:"):
                    yield decode_answer(200, line.removeprefix(b"data:"), kind)

    @contextmanager
    def _respond(self, method: str, path: str, body: Body | None, query: Mapping[str, Any]) -> Iterator[Response]:
        with self.exchange(method, path, body, query, self.headers()) as response:
            if not self.recover(response.status):
                yield response
                return
        with self.exchange(method, path, body, query, self.headers()) as response:
            yield response

    @contextmanager
    def exchange(
        self, method: str, path: str, body: Body | None, query: Mapping[str, Any], headers: dict[str, str]
    ) -> Iterator[Response]:
        """A redirect is never followed, so a key or a token goes only where it was meant to."""
        given = {key: value for key, value in query.items() if value is not None}
        target = self.prefix + path + (f"?{urlencode(given, doseq=True, errors='replace')}" if given else "")
        headers = headers | ({"Content-Type": body.content_type} if body else {})
        headers |= {AGENT_HEADER: quote(self.agent, errors="replace")} if self.agent else {}
        connection = self.connect()
        try:
            # The server may refuse before it has read it all, and then its answer says why.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, target, body.data if body else None, headers)
            self._await_answer(connection.sock)
            with closing(connection.getresponse()) as response:
                if 300 <= response.status < 400:
                    elsewhere = response.getheader("Location", "")[:200]
                    raise BadInput(
                        f"The server redirects to `{elsewhere}`. If you trust that address, use it as the URL."
                    )
                yield response
        except self.faults as error:
            raise LemmataError(
                f"The server did not answer ({error}). What it had taken in is kept: run the command again."
            ) from None
        finally:
            connection.close()

    def _await_answer(self, connection: socket.socket) -> None:
        if self.once_sent:
            self.once_sent()
        if tick := self.while_waiting:
            poller = select.poll()
            poller.register(connection, select.POLLIN)
            while not poller.poll(_TICK_SECONDS * 1000):
                tick()


def decode_answer(status: int, data: bytes, kind: type[T]) -> T:
    try:
        if status < 300:
            return msgspec.json.decode(data, type=kind)
        message = msgspec.json.decode(data, type=dict[str, str])["error"]
    except (msgspec.DecodeError, KeyError):
        raise LemmataError(f"The server's answer (HTTP {status}) is not Lemmata's: {data[:200]!r}") from None
    raise _ERRORS.get(status, BadInput if status < 500 else LemmataError)(message)

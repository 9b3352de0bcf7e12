"""HTTP to one server. It uses the standard library because the CLI pays for every import."""

import http.client
import os
import select
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec

from lemmata.errors import BadInput, Forbidden, LemmataError, NotFound, Refused, TooLarge
from lemmata.wire import API

T = TypeVar("T")
_TICK_SECONDS = 0.3


@dataclass(frozen=True)
class Body:
    content_type: str
    data: bytes

    @classmethod
    def json(cls, value: object) -> "Body":
        return cls("application/json", msgspec.json.encode(value))

    @classmethod
    def form(cls, fields: Mapping[str, str | None], file: bytes) -> "Body":
        boundary = os.urandom(16).hex()
        parts = [(f'name="{key}"', value.encode()) for key, value in fields.items() if value is not None]
        parts.append(('name="file"; filename="solution.lean"', file))
        data = b"".join(
            f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + content + b"\r\n"
            for head, content in parts
        )
        return cls(f"multipart/form-data; boundary={boundary}", data + f"--{boundary}--\r\n".encode())


class Transport:
    """Each request has a connection of its own, so threads may share a transport."""

    prefix = API
    while_waiting: Callable[[], None] | None = None
    """Called a few times a second until a slow answer comes."""

    def connect(self) -> http.client.HTTPConnection:
        raise NotImplementedError

    def headers(self) -> dict[str, str]:
        return {}

    def recover(self, status: int) -> bool:
        """Deals with a refusal that is not about the request. Says whether to send it again."""
        return False

    def call(self, method: str, path: str, kind: type[T], body: Body | None = None, **query: Any) -> T:
        status, data = self.exchange(method, path, body, query, self.headers())
        if self.recover(status):
            status, data = self.exchange(method, path, body, query, self.headers())
        return decode_answer(status, data, kind)

    def exchange(
        self, method: str, path: str, body: Body | None, query: Mapping[str, Any], headers: dict[str, str]
    ) -> tuple[int, bytes]:
        given = {key: value for key, value in query.items() if value is not None}
        target = self.prefix + path + (f"?{urlencode(given, doseq=True, errors='replace')}" if given else "")
        headers = headers | ({"Content-Type": body.content_type} if body else {})
        connection = self.connect()
        try:
            # The server may refuse before it has read it all, and then its answer says why.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, target, body.data if body else None, headers)
            self._await_answer(connection.sock)
            response = connection.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            raise LemmataError(
                f"The server did not answer ({error}). What it had taken in is kept: run the command again."
            ) from None
        finally:
            connection.close()

    def _await_answer(self, connection: socket.socket) -> None:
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
    error = {403: Forbidden, 404: NotFound, 409: Refused, 413: TooLarge}.get(
        status, BadInput if status < 500 else LemmataError
    )
    raise error(message)

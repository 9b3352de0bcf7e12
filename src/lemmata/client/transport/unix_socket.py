"""HTTP/1.0 to our own server on its Unix socket.

`http.client` would do, but it imports TLS and a mail parser, which takes half as long as a verdict.
"""

import select
import socket
from collections.abc import Mapping
from contextlib import suppress

from lemmata.client.transport.base import Response


class Connection:
    """Carries one request. The body of the answer ends with the connection."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock, self._reader = sock, sock.makefile("rb")

    def request(self, method: str, target: str, body: bytes | None, headers: Mapping[str, str]) -> None:
        lines = [f"{method} {target} HTTP/1.0", f"Content-Length: {len(body or b'')}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        # The server may refuse before it has read it all, and then its answer says why.
        with suppress(BrokenPipeError, ConnectionResetError):
            self.sock.sendall("\r\n".join([*lines, "", ""]).encode() + (body or b""))

    def has_answer(self, seconds: float) -> bool:
        poller = select.poll()
        poller.register(self.sock, select.POLLIN)
        return bool(poller.poll(seconds * 1000))

    def response(self) -> Response:
        if len(status_line := self._reader.readline().split()) < 2:
            raise ConnectionResetError("it closed the connection")
        headers = {}
        while line := self._reader.readline().strip():
            name, _, value = line.decode("latin-1").partition(":")
            headers[name.lower()] = value.strip()
        return Response(int(status_line[1]), headers, self._reader)

    def close(self) -> None:
        self._reader.close()
        self.sock.close()

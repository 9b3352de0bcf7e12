"""HTTP/1.0 to our own server on its Unix socket.

`http.client` would do, but it imports TLS and a mail parser, which takes half as long as a verdict.
"""

import socket
from collections.abc import Iterator, Mapping


class Response:
    def __init__(self, sock: socket.socket) -> None:
        self._body = sock.makefile("rb")
        if len(status_line := self._body.readline().split()) < 2:
            self._body.close()
            raise ConnectionResetError("it closed the connection")
        self.status = int(status_line[1])
        fields = (line.decode("latin-1").partition(":") for line in iter(lambda: self._body.readline().strip(), b""))
        self._headers = {name.lower(): value.strip() for name, _, value in fields}

    def getheader(self, name: str, default: str) -> str:
        return self._headers.get(name.lower(), default)

    def read(self) -> bytes:
        """The body ends with the connection."""
        return self._body.read()

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._body)

    def close(self) -> None:
        self._body.close()


class Connection:
    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock

    def request(self, method: str, url: str, body: bytes | None, headers: Mapping[str, str]) -> None:
        lines = [f"{method} {url} HTTP/1.0", f"Content-Length: {len(body or b'')}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        self.sock.sendall("\r\n".join([*lines, "", ""]).encode() + (body or b""))

    def getresponse(self) -> Response:
        return Response(self.sock)

    def close(self) -> None:
        self.sock.close()

"""The client's methods, by subject. `Client` puts them together."""

from urllib.parse import quote

from lemmata.client.transport.base import Transport
from lemmata.errors import BadInput

WAIT_SECONDS = 20
"""The longest that one request waits. A longer wait is several, since proxies cut quiet connections."""


def route(*parts: str) -> str:
    if not all(parts):
        raise BadInput("A name or an id cannot be empty.")
    for part in parts:
        if "/" in part:  # the server would take it for another route, escaped or not
            raise BadInput(f"There is nothing named `{part[:200]}`. Give a name or an id, not a path.")
    return "".join("/" + quote(part, safe="", errors="replace") for part in parts)


def theorem_path(reference: str, rest: str = "") -> str:
    return route("theorems", reference) + rest


class Calls:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport

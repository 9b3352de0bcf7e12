"""A server reached by URL, with an API key."""

import http.client
from urllib.parse import urlsplit

from lemmata.client.transport import Body, Transport, decode_answer
from lemmata.errors import BadInput, LemmataError
from lemmata.wire import API

_CONNECT_SECONDS = 20


class RemoteTransport(Transport):
    is_remote = True
    faults = (OSError, http.client.HTTPException)

    def __init__(self, url: str, api_key: str) -> None:
        try:
            parts = urlsplit(url)
            self._address = parts.hostname or "", parts.port
        except ValueError as error:
            raise BadInput(f"`{url}` is not a URL: {error}") from None
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise BadInput(f"`{url}` is not a server's URL. One looks like http://127.0.0.1:8642.")
        self.url, self._secure, self._api_key = url, parts.scheme == "https", api_key.strip()
        self.prefix = parts.path.rstrip("/").removesuffix(API) + API
        self._token = ""

    def connect(self) -> http.client.HTTPConnection:
        kind = http.client.HTTPSConnection if self._secure else http.client.HTTPConnection
        try:
            connection = kind(*self._address, timeout=_CONNECT_SECONDS)
            connection.connect()
        except (OSError, http.client.InvalidURL) as error:
            raise LemmataError(f"The server at {self.url} cannot be reached: {error}") from None
        connection.sock.settimeout(None)
        return connection

    def headers(self) -> dict[str, str]:
        if not self._api_key:
            raise BadInput(f"The server at {self.url} needs a key. Set LEMMATA_API_KEY.")
        if not self._token:
            with self.exchange("POST", "/agent/refresh", Body.given(api_key=self._api_key), {}, {}) as answer:
                self._token = str(decode_answer(answer.status, answer.read(), dict[str, object])["access_token"])
        return {"Authorization": f"Bearer {self._token}"}

    def answers(self) -> bool:
        """Whether a server is up at this URL. It takes no key to ask."""
        try:
            with self.exchange("GET", "/health", None, {}, {}) as answer:
                return "version" in decode_answer(answer.status, answer.read(), dict[str, object])
        except LemmataError:
            return False

    def recover(self, status: int) -> bool:
        if status == 401:
            self._token = ""
        return status == 401

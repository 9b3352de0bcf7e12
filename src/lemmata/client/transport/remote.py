"""A server reached by URL, with an API key."""

import hashlib
import http.client
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from lemmata.addresses import is_this_machine
from lemmata.client.transport.base import Body, Transport, decode_answer
from lemmata.errors import BadInput, LemmataError
from lemmata.layout import data_folder
from lemmata.settings import API_KEY, PLAIN_HTTP
from lemmata.wire import API

_CONNECT_SECONDS = 20


class RemoteTransport(Transport):
    is_remote = True
    faults = (OSError, http.client.HTTPException)

    def __init__(self, url: str, api_key: str, from_file: bool = False) -> None:
        """A `url` that is `from_file` may be anyone's. It gets only a key that the user has given for it before."""
        try:
            parts = urlsplit(url)
            self._address = parts.hostname or "", parts.port
        except ValueError as error:
            raise BadInput(f"`{url}` is not a URL: {error}") from None
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise BadInput(f"`{url}` is not a server's URL. One looks like http://127.0.0.1:8642.")
        self.url, self._secure, self._api_key = url, parts.scheme == "https", api_key.strip()
        self.prefix = parts.path.rstrip("/").removesuffix(API) + API
        self._token, self._from_file = "", from_file

    @property
    def _pairing(self) -> Path:
        """An empty file, which says that this key is for this server."""
        pair = ascii([self._api_key, self._secure, self._address, self.prefix])
        return data_folder() / "servers" / hashlib.sha256(pair.encode()).hexdigest()

    def pair(self) -> None:
        """Remembers that the user has named this server for this key."""
        if self._api_key:
            with suppress(OSError):  # then the user has to name it each time
                self._pairing.parent.mkdir(parents=True, exist_ok=True)
                self._pairing.touch()

    def _require_fit_for_key(self) -> None:
        if not self._api_key:
            raise BadInput(f"The server at {self.url} needs a key. Set {API_KEY}.")
        if not (self._secure or is_this_machine(self._address[0]) or os.environ.get(PLAIN_HTTP) == "1"):
            raise BadInput(
                f"{self.url} is plain HTTP to another machine, where others could read your key, so it was not sent. "
                f"Use https:// or an SSH tunnel. If the network itself is private, set {PLAIN_HTTP}=1."
            )
        if self._from_file and not os.path.exists(self._pairing):
            raise BadInput(
                f"lemmata.toml names {self.url}, and you have not used this {API_KEY} there, so it was not sent. "
                "Give the address of the server that issued the key, once with --url or always in LEMMATA_URL."
            )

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
        if not self._token:
            self._require_fit_for_key()
            with self.exchange("POST", "/agent/refresh", Body.given(api_key=self._api_key), {}, {}) as answer:
                self._token = str(decode_answer(answer.status, answer.read(), dict[str, object])["access_token"])
            self.pair()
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

"""A server reached by URL, with an API key."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import IO, cast
from urllib.parse import urlsplit

from urllib3 import exceptions

from lemmata.addresses import is_this_machine
from lemmata.client.transport import pool
from lemmata.client.transport.base import Body, Response, Transport, no_answer
from lemmata.errors import BadInput, LemmataError
from lemmata.layout import data_folder
from lemmata.settings import API_KEY, PLAIN_HTTP
from lemmata.wire import API


def _innermost(error: BaseException) -> BaseException:
    """Returns the cause that urllib3's errors wrap. It says the most, in the fewest words."""
    while isinstance(error, exceptions.HTTPError) and (cause := error.__cause__ or error.__context__):
        error = cause
    return error


class RemoteTransport(Transport):
    is_remote = True

    def __init__(self, url: str, api_key: str, from_file: bool = False) -> None:
        """Checks the URL. One that is `from_file` may be anyone's, so it gets only a key given for it before."""
        try:
            parts = urlsplit(url)
            self._address = parts.hostname or "", parts.port
        except ValueError as error:
            raise BadInput(f"`{url}` is not a URL: {error}") from None
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise BadInput(f"`{url}` is not a server's URL. One looks like http://127.0.0.1:8642.")
        self.url, self._secure, self.api_key = url, parts.scheme == "https", api_key.strip()
        self.prefix = parts.path.rstrip("/").removesuffix(API) + API
        self._token, self._from_file = "", from_file
        self._pool = pool.Pool(parts.scheme, *self._address)

    @property
    def _pairing(self) -> Path:
        """The empty file whose presence says that this key is for this server."""
        pair = ascii([self.api_key, self._secure, self._address, self.prefix])
        return data_folder() / "servers" / hashlib.sha256(pair.encode()).hexdigest()

    def pair(self) -> None:
        """Remembers that the user has named this server for this key."""
        if self.api_key:
            with suppress(OSError):  # then the user has to name it each time
                self._pairing.parent.mkdir(parents=True, exist_ok=True)
                self._pairing.touch()

    def _require_fit_for_key(self) -> None:
        if not self.api_key:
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

    @contextmanager
    def send(self, method: str, target: str, body: bytes | None, headers: dict[str, str]) -> Iterator[Response]:
        # A request with no token is for a token or for the server's health, and neither is ever slow.
        waiter = self._wait_while_alive if "Authorization" in headers else None
        try:
            response = self._pool.request(method, target, body, headers, waiter)
            response.auto_close = False  # type: ignore[attr-defined]  # as urllib3 asks of one who reads lines
            try:
                yield Response(response.status, response.headers, cast(IO[bytes], response))
            finally:
                response.close()
                response.release_conn()
        except exceptions.HTTPError as error:
            cause = error.reason if isinstance(error, exceptions.MaxRetryError) else error
            if isinstance(cause, exceptions.ProtocolError | exceptions.ReadTimeoutError):
                raise no_answer(cause.args[-1]) from None
            raise LemmataError(f"The server at {self.url} cannot be reached: {_innermost(error)}") from None

    def _wait_while_alive(self, has_begun: Callable[[float], bool]) -> None:
        """Waits for an answer, and gives up once a silent server does not answer for its health either."""
        while not self.await_answer(has_begun, pool.READ_SECONDS):
            if self._is_silent():
                raise no_answer("it has gone silent")

    def _is_silent(self) -> bool:
        """Returns whether a health check times out. A server that refuses it may just be finishing its checks."""
        try:
            self._pool.request("GET", f"{self.prefix}/health", None, {}, None).drain_conn()
        except exceptions.HTTPError as error:
            return isinstance(_innermost(error), TimeoutError)
        return False

    def observer(self) -> Transport:
        other = copy(self)
        other.once_sent = other.while_waiting = None
        return other

    def headers(self) -> dict[str, str]:
        if not self._token:
            self._require_fit_for_key()
            with self.exchange("POST", "/agent/refresh", Body.given(api_key=self.api_key), {}, {}) as answer:
                self._token = str(answer.decode(dict[str, object])["access_token"])
            self.pair()
        return {"Authorization": f"Bearer {self._token}"}

    def answers(self) -> bool:
        """Returns whether a server is up at this URL. No key is sent."""
        try:
            with self.exchange("GET", "/health", None, {}, {}) as answer:
                return "version" in answer.decode(dict[str, object])
        except LemmataError:
            return False

    def recover(self, status: int) -> bool:
        if status == 401:
            self._token = ""
        return status == 401

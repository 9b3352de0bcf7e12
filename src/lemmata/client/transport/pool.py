"""Connections to one server at a URL, through urllib3: kept alive, and for HTTPS through the environment's proxy."""

import http.client
import os
import socket
import ssl
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from lemmata.addresses import is_this_machine
from lemmata.errors import BadInput

CONNECT_SECONDS, READ_SECONDS = 20, 60
_IDLE_SECONDS = 4
"""A connection that has been idle for longer is not used again: a proxy might close it as the request leaves."""
_KEPT_CONNECTIONS = 16
# A request that may have arrived is sent again only if it changes nothing.
_RETRY = urllib3.Retry(total=1, connect=0, other=0, allowed_methods=["GET"], respect_retry_after_header=False)
# These find out that the other machine has gone, and keep a quiet connection in a router's table.
_SOCKET_OPTIONS = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1), (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)]
if hasattr(socket, "TCP_KEEPIDLE"):
    _SOCKET_OPTIONS.append((socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, READ_SECONDS))

Waiter = Callable[[Callable[[float], bool]], None]
_waiter: ContextVar[Waiter | None] = ContextVar("waiter", default=None)


class _Response(http.client.HTTPResponse):
    """Leaves the wait for its first byte to the request's waiter. A check may rightly take longer than any time-out."""

    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self._sock = sock

    def begin(self) -> None:
        if waiter := _waiter.get():
            waiter(self._has_begun)
        super().begin()

    def _has_begun(self, seconds: float) -> bool:
        if not urllib3.util.wait_for_read(self._sock, seconds):
            return False
        self._sock.settimeout(0)
        try:
            self.fp.peek(1)
        except ssl.SSLWantReadError:  # only a message of TLS's own has come
            return False
        finally:
            self._sock.settimeout(READ_SECONDS)
        return True


class _PlainConnection(HTTPConnection):
    response_class = _Response


class _SecureConnection(HTTPSConnection):
    response_class = _Response


@cache
def _tls(*_settings: str | None) -> ssl.SSLContext:
    """Loads the trusted certificates once for each of their settings, since that takes longer than a handshake."""
    return ssl.create_default_context()


class Pool:
    def __init__(self, scheme: str, host: str, port: int | None) -> None:
        self._scheme, self._host = scheme, host
        self._authority = (f"[{host}]" if ":" in host else host) + (f":{port}" if port is not None else "")
        self._pool: urllib3.HTTPConnectionPool | None = None
        self._process, self._last_used = 0, 0.0

    def _manager(self) -> urllib3.PoolManager:
        options: dict[str, Any] = {"maxsize": _KEPT_CONNECTIONS, "socket_options": _SOCKET_OPTIONS}
        if self._scheme == "https":
            options["ssl_context"] = _tls(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        # Over plain HTTP a proxy would read the key.
        proxy = getproxies().get("https") if self._scheme == "https" else None
        if not proxy or is_this_machine(self._host) or proxy_bypass(self._authority):
            return urllib3.PoolManager(**options)
        try:
            url = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
            login = urllib3.make_headers(proxy_basic_auth=unquote(url.auth)) if url.auth else None
            return urllib3.ProxyManager(url._replace(auth=None).url, proxy_headers=login, **options)
        except ValueError:  # its text may hold the proxy's password
            raise BadInput("HTTPS_PROXY is not an http:// or https:// URL.") from None

    def _current(self) -> urllib3.HTTPConnectionPool:
        """Returns a pool with no connection that is stale, or that a parent process has too."""
        pool = self._pool
        if pool is None or self._process != os.getpid() or time.time() - self._last_used > _IDLE_SECONDS:
            pool = self._manager().connection_from_url(f"{self._scheme}://{self._authority}")
            pool.ConnectionCls = _SecureConnection if pool.scheme == "https" else _PlainConnection
            self._pool, self._process = pool, os.getpid()
        return pool

    def request(
        self, method: str, target: str, body: bytes | None, headers: dict[str, str], waiter: Waiter | None
    ) -> urllib3.BaseHTTPResponse:
        """Returns the answer with its body unread. With no `waiter`, it has `READ_SECONDS` to begin."""
        pool = self._current()
        outer = _waiter.set(waiter)
        try:
            response = pool.urlopen(
                method,
                target,
                body,
                headers,
                retries=_RETRY,
                redirect=False,
                assert_same_host=False,
                timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=READ_SECONDS),
                preload_content=False,
            )
        finally:
            _waiter.reset(outer)
        self._last_used = time.time()
        return response

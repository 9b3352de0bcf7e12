"""The workspace's own server, on its private socket. It is started when it is needed."""

import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING
from urllib.parse import quote

import lemmata
from lemmata.client.transport.base import Response, Transport, decode_answer, no_answer
from lemmata.client.transport.unix_socket import Connection
from lemmata.errors import BadInput, LemmataError
from lemmata.files import is_locked, socket_address
from lemmata.layout import LOG_BYTES, Workspace
from lemmata.settings import Settings, launch_signature
from lemmata.wire import PACKAGE_HEADER, SETTINGS_HEADER

if TYPE_CHECKING:
    from subprocess import Popen

_POLL_SECONDS = 0.01


def server_command(workspace: Workspace, module: str = "lemmata.programs.server") -> list[str]:
    return [sys.executable, "-P", "-Xutf8", "-m", module, str(workspace.root)]


class SocketTransport(Transport):
    """Talks to the server if it is running, whatever its settings."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._is_introduced = False

    def headers(self) -> dict[str, str]:
        """Returns headers that ask the server to compare its code with ours, until a request has succeeded."""
        if self._is_introduced:
            return {}
        if is_locked(mark := self.workspace.serve_lock) and not mark.stat().st_size:
            raise BadInput("`lemmata serve` runs an older Lemmata. Run `lemmata stop`, and serve again.")
        return {PACKAGE_HEADER: quote(os.fsencode(os.path.dirname(lemmata.__file__)))}

    def recover(self, status: int) -> bool:
        if status < 400:
            self._is_introduced = True
        return False

    def _require_local_disk(self) -> None:
        from lemmata.disks import require_local_disk  # most commands find the server running

        require_local_disk(self.workspace)

    def dial(self) -> Connection | None:
        connection = Connection(socket.socket(socket.AF_UNIX))
        try:
            with socket_address(self.workspace.socket) as address:
                connection.sock.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            connection.close()
            return None
        except PermissionError as error:
            connection.close()
            raise PermissionError(error.errno, error.strerror, str(self.workspace.socket)) from None
        return connection

    def connect(self) -> Connection:
        if connection := self.dial():
            return connection
        raise LemmataError("The workspace's server is not running.")

    @contextmanager
    def send(self, method: str, target: str, body: bytes | None, headers: dict[str, str]) -> Iterator[Response]:
        with closing(self.connect()) as connection:
            try:
                connection.request(method, target, body, headers)
                self.await_answer(connection.has_answer)
                yield connection.response()
            except OSError as error:
                raise no_answer(error) from None

    def observer(self) -> Transport:
        return SocketTransport(self.workspace)

    def is_running(self) -> bool:
        """Returns whether a server holds the lock, as it does from before it listens until its last process is gone."""
        return is_locked(self.workspace.server_lock)

    def stop(self, when_idle: bool = False) -> bool:
        """Stops the server. Returns whether there was one to stop."""
        query = {"when_idle": when_idle}
        while self.is_running():
            try:
                identity = self.workspace.socket.stat().st_ctime_ns
                with SocketTransport(self.workspace).exchange("POST", "/stop", None, query, {}) as response:
                    answer = response.status, response.body.read()
            except (LemmataError, FileNotFoundError):
                self._require_local_disk()
                time.sleep(_POLL_SECONDS)  # it is starting, or stopping already
                continue
            decode_answer(*answer, object)
            while self.is_running() and not self._replaced(identity):
                if when_idle and is_locked(self.workspace.serve_lock):  # which never stops for idleness
                    return False
                time.sleep(_POLL_SECONDS)
            return True
        return False

    def _replaced(self, identity: int) -> bool:
        try:
            return self.workspace.socket.stat().st_ctime_ns != identity
        except FileNotFoundError:
            return False


class LocalTransport(SocketTransport):
    """Starts the server, and starts it anew when the settings or Lemmata itself have changed."""

    def __init__(self, workspace: Workspace, settings: Settings | None) -> None:
        """With no `settings`, a running server will do whatever its own are."""
        super().__init__(workspace)
        self._settings_header = {SETTINGS_HEADER: launch_signature(settings)} if settings else {}

    def headers(self) -> dict[str, str]:
        # A client that lives long must not take a server with newer settings for a stale one.
        return super().headers() | ({} if self._is_introduced else self._settings_header)

    def recover(self, status: int) -> bool:
        if status == 412:
            self.stop(when_idle=True)
        return status == 412 or super().recover(status)

    def connect(self) -> Connection:
        return self.dial() or self._start()

    def _start(self) -> Connection:
        self._require_local_disk()
        self.workspace.make_state()
        server, log_start = None, 0
        while not (connection := self.dial()):
            if server is not None and (code := server.returncode) is not None:
                server = None
                # Zero means that another server had the lock.
                if code:
                    said = self.workspace.log.read_bytes()[log_start:][-2000:].decode(errors="replace").strip()
                    raise (BadInput if code == BadInput.exit_code else LemmataError)(f"The server cannot start: {said}")
            elif server is None and not self.is_running():
                server, log_start = self._spawn()
            time.sleep(_POLL_SECONDS)
        return connection

    def _spawn(self) -> tuple["Popen[bytes]", int]:
        """Starts a server. Returns its process, and where its part of the log starts."""
        import subprocess  # slow to import, and most commands find the server running
        import threading

        with self.workspace.log.open("ab") as log:
            if log.tell() > 2 * LOG_BYTES:  # a server rotates the log, but only if it gets as far as starting
                log.truncate(log.seek(0))
            start = log.tell()
            server = subprocess.Popen(
                server_command(self.workspace), stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        # A client that outlives the server must not leave a zombie.
        threading.Thread(target=server.wait, daemon=True).start()
        return server, start

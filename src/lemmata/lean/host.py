"""The server's end of a host: starts it, and has it fork workers."""

import os
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, TypeVar

import msgspec
import psutil

from lemmata.lean.channel import Fork, Reply, Start, frame, receive
from lemmata.lean.names import quoted
from lemmata.lean.runtime import Runtime
from lemmata.lean.sandbox import Policy
from lemmata.lean.watchdog import private_memory
from lemmata.lean.worker import LeanError, Worker, unwrap

T = TypeVar("T")


class HostDied(Exception):
    pass


class HostFailed(LeanError):
    """Its imports cannot be loaded."""


@dataclass(frozen=True)
class Base:
    """What a host holds. Only an elaborator loads the library's extensions, and so runs its code."""

    role: Literal["elaborator", "judge"]
    imports: tuple[str, ...] = ()
    dynlibs: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    """Each as the JSON that Lake gave."""
    stack_kb: int = 0
    readable: tuple[str, ...] = ()
    """Plugins that its workers load for themselves."""


class Host:
    def __init__(self, runtime: Runtime, base: Base, search_path: list[Path]) -> None:
        self._socket, theirs = socket.socketpair()
        self._lock = threading.Lock()
        self._finished: list[int] = []
        # Workers inherit this environment, so it holds nothing of ours.
        environment = {
            "PATH": str(runtime.toolchain.prefix / "bin"),
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "LC_ALL": "C.UTF-8",
        }
        with theirs:
            # Python warns of forking beside Lean's event loop, which host_main deals with.
            command = [sys.executable, "-SP", "-Wignore::DeprecationWarning", "-m", "lemmata.lean.host_main"]
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), cwd="/", env=environment, process_group=0)
        request = {
            "searchPath": [str(folder) for folder in search_path],
            "imports": [quoted(module) for module in base.imports],
            "extensions": base.role == "elaborator",
            "dynlibs": base.dynlibs,
            "plugins": [msgspec.Raw(plugin) for plugin in base.plugins],
        }
        libraries = str(runtime.lean_library), str(runtime.shared_library)
        try:
            start = Start(*libraries, msgspec.json.encode(request), base.stack_kb)
            unwrap(self._ask(start, Reply), type(None))
        except (LeanError, HostDied) as error:
            self.close()
            raise HostFailed(str(error)) from None
        self.memory = private_memory(psutil.Process(self._process.pid))

    def _ask(self, message: object, kind: type[T], descriptors: list[int] | None = None) -> T:
        try:
            if descriptors:
                socket.send_fds(self._socket, [b"+"], descriptors)
            self._socket.sendall(frame(message))
            with self._socket.makefile("rb") as stream:
                return receive(stream, kind)
        except (OSError, EOFError) as error:
            raise HostDied("a warm Lean process ended unexpectedly") from error

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def fork(self, scratch_root: Path, policy: Policy | None) -> Worker:
        scratch = TemporaryDirectory(dir=scratch_root)
        requests, replies, output = os.pipe(), os.pipe(), os.pipe()
        ours, theirs = [requests[1], replies[0], output[0]], [requests[0], replies[1], output[1]]
        try:
            with self._lock:
                finished = [self._finished.pop() for _ in range(len(self._finished))]
                pid = self._ask(Fork(scratch.name, policy, finished), int, theirs)
        except HostDied:
            theirs += ours
            scratch.cleanup()
            raise
        finally:
            for pipe in theirs:
                os.close(pipe)
        return Worker(pid, scratch, *ours)

    def bury(self, worker: Worker) -> None:
        worker.clean_up()
        self._finished.append(worker.pid)

    def close(self) -> None:
        """Its workers must have been killed."""
        self._process.kill()
        self._process.wait()
        self._socket.close()

"""The server's end of the launcher: the parent of all its Lean processes. host_main.py describes them."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

from lemmata.files import remove_tree
from lemmata.lean.process import LeanProcess, unwrap
from lemmata.lean.runtime import Runtime
from lemmata.sandbox.channel import PYTHON_NEEDS, Adopt, Collect, Fork, Reply, Request, Start, frame, receive
from lemmata.sandbox.confinement import Policy
from lemmata.sandbox.watchdog import Limits

T = TypeVar("T")
# A Lean built without mimalloc, as conda-forge's is, allocates its many small objects with glibc.
_MALLOC_TUNING = "glibc.malloc.tcache_count=2000:glibc.malloc.top_pad=4194304:glibc.malloc.hugetlb=1"


class HostDied(Exception):
    def __init__(self) -> None:
        super().__init__("a warm Lean process ended unexpectedly")


def _new_process(parent_folder: Path, fork: Callable[[str, list[int]], int]) -> LeanProcess:
    """Makes a scratch folder and pipes, and starts a process on them.

    `fork` takes the folder and the process's ends of the pipes, and returns its id.
    """
    scratch = mkdtemp(dir=parent_folder)
    channel, their_channel = socket.socketpair()
    output, their_output = os.pipe()
    try:
        return LeanProcess(fork(scratch, [their_channel.fileno(), their_output]), Path(scratch), channel, output)
    except BaseException:
        channel.close()
        os.close(output)
        remove_tree(Path(scratch))
        raise
    finally:
        their_channel.close()
        os.close(their_output)


class Launcher:
    def __init__(self, runtime: Runtime) -> None:
        self._socket, theirs = socket.socketpair()
        self._lock = threading.Lock()
        # Forks inherit this environment, so it holds nothing of ours.
        environment = {
            "PATH": str(runtime.toolchain.prefix / "bin"),
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "LC_ALL": "C.UTF-8",
            "GLIBC_TUNABLES": _MALLOC_TUNING,
        } | {name: os.environ[name] for name in PYTHON_NEEDS if name in os.environ}
        with theirs:
            # Python warns of forking beside Lean's event loop, which host_main deals with.
            command = [sys.executable, "-SP", "-Wignore::DeprecationWarning", "-m", "lemmata.lean.host_main"]
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), cwd="/", env=environment, process_group=0)
        libraries = str(runtime.lean_library), str(runtime.shared_library)
        try:
            self._ask(Start(*libraries, *map(runtime.has, ("quick_header", "numerals", "fork"))), type(None))
        except HostDied:
            self.close()
            raise

    def _ask(self, request: Request, kind: type[T], descriptors: Sequence[int] = ()) -> T:
        message = frame(request)
        try:
            with self._lock, self._socket.makefile("rb") as stream:
                self._socket.sendall(message[socket.send_fds(self._socket, [message], descriptors) :])
                return unwrap(receive(stream, Reply), kind)
        except (OSError, EOFError) as error:
            raise HostDied from error

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def fork(self, parent_folder: Path, policy: Policy | None, stack_kb: int) -> LeanProcess:
        return _new_process(
            parent_folder, lambda scratch, pipes: self._ask(Fork(scratch, policy, stack_kb), int, pipes)
        )

    def copy(self, original: LeanProcess, policy: Policy | None, stack_kb: int, limits: Limits) -> LeanProcess:
        """Has a process in the sandbox fork itself. The copy's folder is inside the original's."""

        def fork(scratch: str, pipes: list[int]) -> int:
            return self.adopt(original.ask(Fork(scratch, policy, stack_kb), int, limits, pipes).value, original)

        return _new_process(original.scratch, fork)

    def adopt(self, pid: int, original: LeanProcess) -> int:
        if not (0 < pid < 2**31 and self._ask(Adopt(pid, original.pid), bool)):
            raise HostDied
        return pid

    def collect(self, killed: LeanProcess) -> None:
        self._ask(Collect([killed.pid]), type(None))

    def close(self) -> None:
        """Ends the launcher, which kills all that it has started."""
        self._socket.shutdown(socket.SHUT_RDWR)
        self._process.wait()
        self._socket.close()

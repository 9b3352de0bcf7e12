"""A host: the process that imports a library once, then forks a worker whenever the server asks.

A host sees only the library. Each worker enters the sandbox before it reads its first request.
"""

import ctypes
import gc
import os
import signal
import socket
import subprocess
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from lemmata.lean import sandbox
from lemmata.lean.channel import Fork, Reply, Request, Start, frame, receive

_POINTER = ctypes.c_void_p
_STRING_HEADER = 32


class Lean:
    """Lean's runtime with Lemmata's library loaded into it."""

    def __init__(self, start: Start) -> None:
        self._runtime = ctypes.CDLL(start.lean_library, ctypes.RTLD_GLOBAL)
        self._ours = ctypes.CDLL(start.shared_library)
        self._make_string = self._bind(self._runtime.lean_mk_string, ctypes.c_char_p)
        self._runtime.lean_initialize()
        self._ours.initialize_lemmata_Lemmata(ctypes.c_uint8(1))
        self._runtime.lean_io_mark_end_initialization()
        if start.stack_kb:
            self._runtime.lean_internal_set_thread_stack_size(ctypes.c_size_t(start.stack_kb * 1024))

    @staticmethod
    def _bind(function: Any, argument: type) -> Any:
        function.restype, function.argtypes = _POINTER, [argument]
        return function

    def call(self, entry: str, request: bytes) -> bytes:
        reply = self._bind(self._ours[entry], _POINTER)(self._make_string(request))
        return ctypes.string_at(reply + _STRING_HEADER)

    def start_threads(self) -> None:
        self._runtime.lean_init_task_manager()

    def stop_threads(self) -> None:
        """Threads do not survive a fork, so none may be at work during one."""
        self._runtime.lean_finalize_task_manager()


def _answer(lean: Lean, request: Request) -> Reply:
    if request.command:
        value = msgspec.json.encode({"value": subprocess.run(request.command).returncode})
    else:
        value = lean.call("lemmata_call", request.lean)
    return Reply(value, {name: Path(name).read_bytes() for name in request.collect if Path(name).is_file()})


def _work(lean: Lean, fork: Fork, inherited: list[int], pipes: list[int]) -> None:
    requests, replies, output = pipes
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.setpgid(0, 0)
    os.chdir(fork.scratch)
    os.environ["HOME"] = os.environ["TMPDIR"] = fork.scratch
    # Lean's event loop lives in a thread of the host. With its descriptors made useless, a file that
    # needs the loop crashes at once, and is handed to the lake engine, where it would otherwise hang.
    useless = os.open(os.devnull, os.O_RDONLY)
    for descriptor in inherited:
        os.dup2(useless, descriptor, inheritable=descriptor == 0)
    if fork.policy:
        sandbox.enter(fork.policy, fork.scratch)
    lean.start_threads()
    with open(requests, "rb") as reader, open(replies, "wb") as writer, suppress(EOFError):
        while True:
            writer.write(frame(_answer(lean, receive(reader, Request))))
            writer.flush()


def _serve(lean: Lean, server: socket.socket) -> None:
    inherited = [int(path.name) for path in list(Path("/dev/fd").iterdir()) if path.exists()]
    inherited = [descriptor for descriptor in inherited if descriptor not in (1, 2)]
    workers: set[int] = set()
    dying: set[int] = set()
    try:
        while pipes := socket.recv_fds(server, 1, 3)[1]:
            with server.makefile("rb") as stream:
                fork = receive(stream, Fork)
            if (pid := os.fork()) == 0:
                try:
                    _work(lean, fork, inherited, pipes)
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(1)
            workers.add(pid)
            for pipe in pipes:
                os.close(pipe)
            server.sendall(frame(pid))
            workers.difference_update(fork.finished)
            dying = {pid for pid in dying.union(fork.finished) if os.waitpid(pid, os.WNOHANG)[0] == 0}
    finally:
        for pid in workers:
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)


def main() -> None:
    server = socket.socket(fileno=0)
    with server.makefile("rb") as stream:
        start = receive(stream, Start)
    lean = Lean(start)
    lean.start_threads()
    started = lean.call("lemmata_start", start.request)
    lean.stop_threads()
    gc.freeze()
    with suppress(ConnectionError, EOFError):
        server.sendall(frame(Reply(started)))
        _serve(lean, server)
    os._exit(0)


if __name__ == "__main__":
    main()

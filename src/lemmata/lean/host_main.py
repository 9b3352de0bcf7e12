"""The program of every Lean process.

The *launcher* is the server's child. It runs no Lean file, and it alone is outside the sandbox. Its forks enter
the sandbox before they read a request. One that has imported a header may become a *host*, which is forked in
turn. All of them are the launcher's children, each in a process group of its own, which it cannot leave. So a
host, which may have run a registered file's code, has no say over any other.
"""

import gc
import os
import signal
import socket
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import msgspec

from lemmata.lean.embedding import Lean
from lemmata.sandbox import confinement
from lemmata.sandbox.channel import (
    LENGTH,
    PYTHON_NEEDS,
    Adopt,
    Call,
    Collect,
    Fork,
    Park,
    Reply,
    Request,
    Run,
    Settle,
    Start,
    frame,
)

_DECODER = msgspec.msgpack.Decoder(Request)


class Channel:
    """This process's socket to the server."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=os.dup(0))
        self.descriptor = self._socket.fileno()

    def requests(self) -> Iterator[tuple[Request, list[int]]]:
        while True:
            length, descriptors, _, _ = socket.recv_fds(self._socket, LENGTH.size, 2)
            if not length:
                return
            with open(self.descriptor, "rb", closefd=False) as stream:
                request = _DECODER.decode(stream.read(LENGTH.unpack(length)[0]))
            yield request, descriptors

    def send(self, reply: Reply) -> None:
        with open(self.descriptor, "wb", closefd=False) as stream:
            stream.write(frame(reply))

    def answer(self, value: object = None) -> None:
        self.send(Reply(_encoded(value)))


def _encoded(value: object) -> bytes:
    return msgspec.json.encode({"value": value})


def _collected(names: list[str]) -> dict[str, bytes]:
    return {name: Path(name).read_bytes() for name in names if Path(name).is_file()}


def _fork(fork: Callable[[], int], life: Callable[[], None], channel: Channel, request: Fork, pipes: list[int]) -> int:
    if (pid := fork()) == 0:
        try:
            os.dup2(pipes[0], channel.descriptor, inheritable=False)
            os.dup2(pipes[1], 1)
            os.dup2(pipes[1], 2)
            for pipe in pipes:
                os.close(pipe)
            os.chdir(request.scratch)
            os.environ["HOME"] = os.environ["TMPDIR"] = request.scratch
            life()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    for pipe in pipes:
        os.close(pipe)
    return pid


def _work(lean: Lean, channel: Channel, birth: Fork) -> None:
    lean.start_threads(birth.stack_kb)
    for request, pipes in channel.requests():
        match request:
            case Call():
                while (value := lean.call(request.operation, request.arguments)) == _encoded(None) and request.repeats:
                    channel.send(Reply(value, _collected(request.collect), is_interim=True))
                channel.send(Reply(value, _collected(request.collect)))
            case Run():
                channel.send(Reply(_encoded(subprocess.run(request.command).returncode), _collected(request.collect)))
            case Fork():
                lean.stop_threads()
                # Lean does not wait for the very end of each thread. The folder has a link for each, and two more.
                while sys.platform == "linux" and os.stat("/proc/self/task").st_nlink > 3:
                    time.sleep(0.001)
                _fork_process(lean, channel, request, pipes)
                lean.start_threads(birth.stack_kb)
            case Settle():
                return _host(lean, channel)


def _fork_process(lean: Lean, channel: Channel, request: Fork, pipes: list[int]) -> None:
    def life() -> None:
        if request.policy:
            confinement.narrow(request.policy, request.scratch)
        _work(lean, channel, request)

    channel.answer(_fork(confinement.fork_sibling, life, channel, request, pipes))


def _host(lean: Lean, channel: Channel) -> None:
    lean.stop_threads()
    lean.return_free_memory()
    # Importing fills page tables for thousands of mapped files. A fork has none of those, so it takes over.
    importer = os.getpid()
    if os.fork():
        os._exit(0)
    while os.getppid() == importer:
        time.sleep(0.001)
    confinement.die_with_parent()
    channel.answer()
    for request, pipes in channel.requests():
        match request:
            case Fork():
                _fork_process(lean, channel, request, pipes)
            case Park():
                _park(lean, request.ranges)
                channel.answer()


def _park(lean: Lean, ranges: list[tuple[int, int]]) -> None:
    """Moves these ranges of the heap to a file.

    The file has no name, so it goes with the process. What a full disk does not take stays in memory.
    """
    with suppress(OSError), open("heap", "xb+") as file:
        os.unlink(file.name)
        for address, size in ranges:
            if not lean.move_to_file(file.fileno(), address, size, offset := file.tell()):
                break
            file.seek(offset + size)


class Launcher:
    def __init__(self, channel: Channel, start: Start) -> None:
        self._channel, self._lean = channel, Lean(start)
        if start.shares_lean:
            confinement.adopt_orphans()
            self._lean.initialise()
        opened = [int(path.name) for path in list(Path("/dev/fd").iterdir()) if path.exists()]
        self._inherited = set(opened) - {1, 2, channel.descriptor}
        self._groups: set[int] = set()
        self._dying: set[int] = set()
        gc.freeze()

    def serve(self) -> None:
        try:
            self._channel.answer()
            for request, pipes in self._channel.requests():
                match request:
                    case Fork():
                        self._channel.answer(self._launch(request, pipes))
                    case Adopt():
                        self._channel.answer(self._adopt(request))
                    case Collect():
                        self._groups.difference_update(request.groups)
                        self._dying = {group for group in self._dying.union(request.groups) if _lingers(group)}
                        self._channel.answer()
        finally:
            for group in self._groups:
                with suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGKILL)

    def _launch(self, request: Fork, pipes: list[int]) -> int:
        def life() -> None:
            os.setpgid(0, 0)
            # Lean's event loop lives in a thread of the launcher. With its descriptors made useless, a file that
            # needs the loop crashes at once, and is handed to the lake engine, where it would otherwise hang.
            useless = os.open(os.devnull, os.O_RDONLY)
            for descriptor in self._inherited:
                os.dup2(useless, descriptor, inheritable=descriptor == 0)
            if request.policy:
                confinement.enter(request.policy, request.scratch)
            self._lean.initialise()
            _work(self._lean, self._channel, request)

        pid = _fork(os.fork, life, self._channel, request, pipes)
        with suppress(OSError):  # it may have done so itself, or have died
            os.setpgid(pid, pid)
        self._groups.add(pid)
        return pid

    def _adopt(self, request: Adopt) -> bool:
        """Gives a host's fork its own process group, and returns whether that worked.

        The id is only the host's word, but Linux refuses to move a process that is not our child.
        """
        with suppress(OSError, OverflowError):
            if request.pid != request.host and request.pid > 0 and os.getpgid(request.pid) == request.host:
                os.setpgid(request.pid, request.pid)
                self._groups.add(request.pid)
                return True
        return False


def _lingers(group: int) -> bool:
    """Collects the ended processes of a group, and says whether others are left."""
    with suppress(ChildProcessError):
        while os.waitpid(-group, os.WNOHANG)[0]:
            pass
        return True
    return False


def main() -> NoReturn:
    # These were for Python's own start, and must not steer Lake or Lean.
    for name in PYTHON_NEEDS:
        os.environ.pop(name, None)
    channel = Channel()
    with suppress(ConnectionError, StopIteration):
        start, _ = next(channel.requests())
        assert isinstance(start, Start)
        Launcher(channel, start).serve()
    os._exit(0)


if __name__ == "__main__":
    main()

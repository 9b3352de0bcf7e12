"""A command's keeper: the leader of its process group, and the only member that is outside the sandbox.

It ends the group if the server dies. It also changes files' modes and times for the command, as compilers, `git` and
`touch` need. Landlock cannot confine those calls, so the filter hands them here, where only the scratch folder will do.
"""

import errno
import fcntl
import os
import select
import signal
import socket
import struct
import sys
import time
from contextlib import ExitStack, suppress
from typing import NoReturn

import msgspec

from lemmata.sandbox import confinement
from lemmata.sandbox.channel import receive

_RECEIVE, _RESPOND = 0xC0502100, 0xC0182101
_CALL, _RESPONSE = struct.Struct("=QIIiIQ6Q"), struct.Struct("=QqiI")
_CURRENT_FOLDER, _NO_FOLLOW = -100, 0x100
_NOW, _UNCHANGED = 2**30 - 1, 2**30 - 2


class CommandRequest(msgspec.Struct, frozen=True):
    command: list[str]
    cwd: str
    scratch: str
    environment: dict[str, str]
    policy: confinement.Policy | None
    calls: dict[int, str]
    """The calls that the filter hands over, by number."""


def _read(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


def _path(pid: int, folder: int, address: int) -> bytes:
    """Returns what the caller means by a descriptor and a path, as this process can open it."""
    descriptor = struct.unpack("i", struct.pack("I", folder & 0xFFFFFFFF))[0]
    start = b"/proc/%d/cwd" % pid if descriptor == _CURRENT_FOLDER else b"/proc/%d/fd/%d" % (pid, descriptor)
    path = _read(pid, address, 4096).partition(b"\0")[0] if address else b""
    if path.startswith(b"/proc/self/"):
        return path.replace(b"self", b"%d" % pid, 1)
    return os.path.join(start, path) if path else start


def _times(pid: int, address: int, old: os.stat_result) -> tuple[int, int]:
    def one(seconds: int, nanoseconds: int, before: int) -> int:
        return {_NOW: time.time_ns(), _UNCHANGED: before}.get(nanoseconds, seconds * 10**9 + nanoseconds)

    given = struct.unpack("4q", _read(pid, address, 32))
    return one(given[0], given[1], old.st_atime_ns), one(given[2], given[3], old.st_mtime_ns)


def _carry_out(call: str, pid: int, arguments: list[int], scratch: str) -> None:
    first, second, third, fourth = arguments[:4]
    folder, address, value, flags = {
        "chmod": (_CURRENT_FOLDER, first, second, 0),
        "fchmod": (first, 0, second, 0),
        "fchmodat": (first, second, third, 0),
        "utimensat": (first, second, third, fourth if second else 0),
    }[call]
    with ExitStack() as stack:
        # Held open, the file that is looked at is the one that is changed, whatever the command renames meanwhile.
        held = os.open(_path(pid, folder, address), os.O_PATH | (os.O_NOFOLLOW if flags & _NO_FOLLOW else 0))
        stack.callback(os.close, held)
        if not os.readlink(file := f"/proc/self/fd/{held}").startswith(scratch + "/"):
            raise PermissionError(errno.EPERM, "outside the scratch folder")
        if call != "utimensat":
            os.chmod(file, value & 0o777)
        elif value:
            os.utime(file, ns=_times(pid, value, os.fstat(held)))
        else:
            os.utime(file)


def _answer(listener: int, calls: dict[int, str], scratch: str) -> None:
    with suppress(FileNotFoundError, InterruptedError):  # the caller has died
        fcntl.ioctl(listener, _RECEIVE, call := bytearray(_CALL.size))
        id, pid, _, number, _, _, *arguments = _CALL.unpack(call)
        fault = 0
        try:
            _carry_out(calls[number], pid, arguments, scratch)
        except (OSError, ValueError, OverflowError, struct.error) as error:
            fault = getattr(error, "errno", None) or errno.EINVAL
        fcntl.ioctl(listener, _RESPOND, bytearray(_RESPONSE.pack(id, 0, -fault, 0)))


def _become(request: CommandRequest, keeper: socket.socket) -> NoReturn:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    listeners = [confinement.enter(request.policy, request.scratch)] if request.policy else []
    socket.send_fds(keeper, [b"!"], listeners)
    for listener in listeners:
        os.close(listener)
    try:
        os.chdir(request.cwd)
    except OSError as error:  # an earlier check's doing
        print(error, flush=True)
        os._exit(1)
    os.execve(request.command[0], [word.encode() for word in request.command], request.environment)


def _keep(request: CommandRequest) -> NoReturn:
    (ours, theirs), (woken, wake) = socket.socketpair(), os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    if request.policy:
        confinement.adopt_orphans()
    if (child := os.fork()) == 0:
        _become(request, theirs)
    theirs.close()
    is_confined, listeners, *_ = socket.recv_fds(ours, 1, 1)
    if not is_confined:
        raise RuntimeError("the sandbox could not be entered")
    poller = select.poll()
    for descriptor in (0, woken, *listeners):
        poller.register(descriptor, select.POLLIN)
    while True:
        for descriptor, event in poller.poll():
            if descriptor == 0:
                raise EOFError("the server has gone")
            if descriptor == woken:
                os.read(woken, 4096)
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    if ended[0] == child:
                        code = os.waitstatus_to_exitcode(ended[1])
                        os._exit(code if code >= 0 else 128 - code)
            elif event & select.POLLIN:
                _answer(descriptor, request.calls, request.scratch)


def main() -> None:
    """Exits as the command did. Any fault of its own kills it, so that none is taken for the command's."""
    group = os.getpid()
    try:
        _keep(receive(sys.stdin.buffer, CommandRequest))
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        try:
            os.killpg(group, signal.SIGKILL)
        finally:
            os._exit(1)


if __name__ == "__main__":
    main()

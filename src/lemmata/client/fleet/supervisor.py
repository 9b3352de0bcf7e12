"""Runs one program, and then ends every process that it has started: `python supervisor.py INPUT COMMAND...`.

The program reads the file `INPUT`. It is ended early when this process's stdin closes, as it does however the parent
dies. The exit code is the program's, in a shell's form.
"""

import ctypes
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

_GRACE_SECONDS = 3
"""From SIGTERM to SIGKILL."""
_SET_CHILD_SUBREAPER = 36
_CANNOT_RUN = 127


def _descendants() -> list[psutil.Process]:
    """Returns the live ones, less a workspace's server. Any command may start that, and all agents share it."""
    found, spared = [], set()
    for process in psutil.Process().children(recursive=True):  # parents come first
        with suppress(psutil.Error):
            if process.ppid() in spared or "lemmata.programs.server" in process.cmdline():
                spared.add(process.pid)
                continue
        with suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def _send(number: int, group: int) -> bool:
    """Signals the program's processes. Returns whether that has reached any."""
    if sys.platform != "linux":  # there orphans are not adopted, and only their group finds them
        with suppress(OSError):
            os.killpg(group, number)
    reached = False
    for process in _descendants():
        with suppress(psutil.Error):
            process.send_signal(number)
            reached = True
    return reached


def _end_all(group: int) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    if _send(signal.SIGTERM, group):
        while _descendants() and time.monotonic() < deadline:
            time.sleep(0.05)
    while _send(signal.SIGKILL, group):
        time.sleep(0.01)


def main(input_file: str, *command: str) -> int:
    if sys.platform == "linux":
        # A process whose parent has ended becomes our child, even if it has left the program's session.
        ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (_SET_CHILD_SUBREAPER, 1, 0, 0, 0)))
    endings: queue.SimpleQueue[int] = queue.SimpleQueue()
    stopped = 128 + signal.SIGTERM
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: endings.put(stopped))
    try:
        with open(input_file, "rb") as stdin:
            program = subprocess.Popen(command, stdin=stdin, start_new_session=True)
    except OSError as error:
        print(f"{command[0]} cannot be run: {error.strerror}.", file=sys.stderr)
        return _CANNOT_RUN

    def await_program() -> None:
        while (ended := os.wait())[0] != program.pid:  # the others are adopted
            pass
        code = os.waitstatus_to_exitcode(ended[1])
        endings.put(code if code >= 0 else 128 - code)

    def await_parent() -> None:
        os.read(0, 1)
        endings.put(stopped)

    for waiter in (await_program, await_parent):
        threading.Thread(target=waiter, daemon=True).start()
    code = endings.get()
    _end_all(program.pid)
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

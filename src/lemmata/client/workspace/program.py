"""Has long work done on this machine by a process of its own, which needs no server."""

import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

import msgspec

from lemmata.errors import BadInput, LemmataError
from lemmata.wire import ProgramEvent, Progress

T = TypeVar("T")
Report = Callable[[list[Progress]], None]


def run(module: str, request: object, kind: type[T], report: Report) -> T:
    """Runs a module as a process, and returns its result. The request goes by stdin, since it may hold a password."""
    command = [sys.executable, "-P", "-Xutf8", "-m", module]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdin and process.stdout
        with process.stdin:
            process.stdin.write(msgspec.json.encode(request))
        for event in map(msgspec.json.Decoder(ProgramEvent).decode, process.stdout):
            if event.error:
                raise (BadInput if event.bad_input else LemmataError)(event.error)
            if event.result:
                return msgspec.convert(event.result, kind)
            report(event.progress)
    raise LemmataError("The work ended without a result. It is safe to run the command again.")

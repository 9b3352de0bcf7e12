"""Runs upkeep of the database, which always happens in the server's own folder."""

import subprocess
import sys
from collections.abc import Callable

import msgspec

from lemmata.errors import BadInput, LemmataError
from lemmata.wire import Progress
from lemmata.wire.upkeep import UpkeepEvent, UpkeepOrder, Upkept


def carry_out(order: UpkeepOrder, report: Callable[[list[Progress]], None] = lambda _: None) -> Upkept:
    command = [sys.executable, "-P", "-Xutf8", "-m", "lemmata.server.upkeep_main"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        with process.stdin:
            process.stdin.write(msgspec.json.encode(order))
        for event in map(msgspec.json.Decoder(UpkeepEvent).decode, process.stdout):
            if event.result:
                return event.result
            if event.error:
                raise (BadInput if event.bad_input else LemmataError)(event.error)
            report(event.progress)
    raise LemmataError(f"The {order.work} ended without a result. It is safe to run it again.")

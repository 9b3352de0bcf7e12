"""Long work that the CLI has done by a process of its own: an order on stdin, and a line of JSON for each event."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NoReturn, TypeVar

import msgspec

from lemmata import activity
from lemmata.errors import BadInput, LemmataError, access_error
from lemmata.wire import ErrandEvent, Progress

T = TypeVar("T")


def _emit(event: ErrandEvent) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
    sys.stdout.flush()


def run(kind: type[T], carry_out: Callable[[T], object]) -> NoReturn:
    """Without the CLI it ends at once, so the work must be safe to cut short and repeat."""
    work = ThreadPoolExecutor().submit(carry_out, msgspec.json.decode(sys.stdin.buffer.read(), type=kind))
    with suppress(BrokenPipeError):
        while not wait([work], timeout=0.25).done:
            _emit(ErrandEvent([Progress(each.text, each.done, each.total) for each in activity.running()]))
        try:
            _emit(ErrandEvent(result=work.result()))
        except (LemmataError, OSError) as error:
            _emit(ErrandEvent(error=str(access_error(error) or error), bad_input=isinstance(error, BadInput)))
    os._exit(0)

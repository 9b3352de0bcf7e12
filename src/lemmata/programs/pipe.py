"""Long work that the CLI has done by a process of its own: a request on stdin, and a line of JSON for each event."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NoReturn, TypeVar

import msgspec

from lemmata import activity
from lemmata.errors import BadInput, LemmataError, access_error
from lemmata.wire import ProgramEvent, Progress

T = TypeVar("T")


def _emit(event: ProgramEvent) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
    sys.stdout.flush()


def run(kind: type[T], carry_out: Callable[[T], object]) -> NoReturn:
    """Carries out the request on stdin. It exits at once if the CLI goes, so the work must be safe to cut short."""
    work = ThreadPoolExecutor().submit(carry_out, msgspec.json.decode(sys.stdin.buffer.read(), type=kind))
    with suppress(BrokenPipeError):
        while not wait([work], timeout=0.25).done:
            _emit(ProgramEvent([Progress(each.text, each.done, each.total) for each in activity.running()]))
        try:
            _emit(ProgramEvent(result=work.result()))
        except (LemmataError, OSError) as error:
            _emit(ProgramEvent(error=str(access_error(error) or error), bad_input=isinstance(error, BadInput)))
    os._exit(0)

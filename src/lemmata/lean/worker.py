"""The server's end of one sandboxed process. Nothing that comes back from it is trusted to be well-formed."""

import os
import select
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar

import msgspec

from lemmata.lean.channel import LENGTH, Reply, Request, frame
from lemmata.lean.verdict import Rejection, reject
from lemmata.lean.watchdog import MAX_SCRATCH_BYTES, Limits, Watchdog

T = TypeVar("T")
_WATCH_EVERY = 0.05


class LeanError(Exception):
    """Our Lean code threw an exception."""


class _Outcome(msgspec.Struct):
    value: Any = None
    error: str | None = None


def unwrap(reply: Reply, kind: type[T]) -> T:
    outcome = msgspec.json.decode(reply.value, type=_Outcome)
    if outcome.error is not None:
        raise LeanError(outcome.error)
    return msgspec.convert(outcome.value, kind)


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    files: dict[str, bytes]


class Worker:
    def __init__(self, pid: int, scratch: TemporaryDirectory[str], requests: int, replies: int, output: int):
        self.pid = pid
        self.scratch = Path(scratch.name)
        self.output = bytearray()
        """What it wrote to stdout and stderr during the last call."""
        self.calls = 0
        self._answered = False
        self._folder = scratch
        self._requests, self._replies, self._output = requests, replies, output
        for pipe in (requests, replies, output):
            os.set_blocking(pipe, False)

    def call(self, op: str, kind: type[T], limits: Limits, collect: Sequence[str] = (), **fields: object) -> Answer[T]:
        """Calls our Lean code."""
        request = Request(lean=msgspec.json.encode({"op": op, **fields}), collect=list(collect))
        return self._ask(request, kind, limits)

    def run(self, command: list[str], limits: Limits, collect: Sequence[str] = ()) -> Answer[int]:
        """Runs a program in the sandbox, for its exit code."""
        return self._ask(Request(command=command, collect=list(collect)), int, limits)

    def is_alive(self) -> bool:
        """For an idle worker, whose pipe stays silent until it dies."""
        poller = select.poll()
        poller.register(self._replies, select.POLLIN)
        return not poller.poll(0)

    def kill(self) -> None:
        if self._answered:
            # Unmapping a library takes about as long as a proof, and nobody is waiting for it.
            with suppress(OSError):
                os.setpriority(os.PRIO_PGRP, self.pid, 10)
        # The process first, in case it has not yet made its own group.
        for send in (os.kill, os.killpg):
            with suppress(ProcessLookupError):
                send(self.pid, signal.SIGKILL)

    def clean_up(self) -> None:
        for pipe in (self._requests, self._replies, self._output):
            os.close(pipe)
        with suppress(OSError, RecursionError):
            self._folder.cleanup()

    def _ask(self, request: Request, kind: type[T], limits: Limits) -> Answer[T]:
        self.calls += 1
        self._answered = False
        self.output.clear()
        try:
            reply = msgspec.msgpack.decode(self._exchange(frame(request), limits), type=Reply)
            self._answered = True
            return Answer(unwrap(reply, kind), reply.files)
        except (msgspec.MsgspecError, UnicodeError, RecursionError, BrokenPipeError):
            raise self.crash() from None

    def crash(self) -> Rejection:
        said = self.output[-2000:].decode(errors="replace").strip()
        # Lean's interpreter follows its message with every frame of the stack.
        if b"Stack overflow" in self.output or b"deep recursion was detected" in self.output:
            return reject("stack_overflow")
        return reject("lean_crashed", detail=said)

    def _drain_output(self, limits: Limits) -> None:
        with suppress(BlockingIOError):
            while chunk := os.read(self._output, 2**16):
                self.output += chunk
                if len(self.output) > limits.output_mb * 2**20:
                    raise reject("too_much_output", limits=limits)

    def _exchange(self, message: bytes, limits: Limits) -> bytearray:
        unsent = memoryview(message)
        received = bytearray()
        poller = select.poll()
        poller.register(self._requests, select.POLLOUT)
        poller.register(self._replies, select.POLLIN)
        poller.register(self._output, select.POLLIN)
        watchdog = Watchdog(self.pid, self.scratch, limits)
        started = watched = time.monotonic()
        while True:
            for pipe, event in poller.poll(_WATCH_EVERY * 1000):
                if pipe == self._requests:
                    unsent = unsent[os.write(pipe, unsent) :]
                    if not unsent:
                        poller.unregister(pipe)
                    continue
                self._drain_output(limits)
                if pipe == self._output:
                    if event & select.POLLHUP:
                        poller.unregister(pipe)
                elif chunk := os.read(pipe, 2**16):
                    received += chunk
                else:
                    raise self.crash()
            if len(received) >= LENGTH.size:
                (length,) = LENGTH.unpack_from(received)
                if length > MAX_SCRATCH_BYTES:
                    raise reject("scratch_full")
                if len(received) >= LENGTH.size + length:
                    return received[LENGTH.size :]
            if (now := time.monotonic()) - watched >= _WATCH_EVERY:
                watched = now
                if reason := "timeout" if now - started > limits.seconds else watchdog.breach():
                    raise reject(reason, limits=limits)

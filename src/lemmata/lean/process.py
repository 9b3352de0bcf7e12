"""The server's end of one sandboxed process. Nothing that comes back from it is trusted to be well-formed."""

import os
import select
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from lemmata import cancellation
from lemmata.files import remove_tree
from lemmata.lean.verdict import Rejection, reject
from lemmata.sandbox.channel import LENGTH, Call, Reply, Request, Run, frame
from lemmata.sandbox.watchdog import MAX_SCRATCH_BYTES, Limits, Watchdog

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


class Keeper(NamedTuple):
    """The agent and the file that a fork is kept for. It has run this agent's code, so it serves nobody else."""

    agent: str
    file: str
    """A hash of the file's module name, of all that it imports, and of how it starts."""


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    files: dict[str, bytes]


class LeanProcess:
    def __init__(self, pid: int, scratch: Path, channel: socket.socket, output: int) -> None:
        self.pid, self.scratch = pid, scratch
        """The id is that of its process group too."""
        self.output = bytearray()
        """What it wrote to stdout and stderr during the last call."""
        self.calls = 0
        self.keeper: Keeper | None = None
        """For whom it is kept between uses."""
        self.watchdog: Watchdog | None = None
        """In place of a new one for each call."""
        self.turn = threading.Lock()
        """For those who share it."""
        self._answered = self._stops = False
        self._channel, self._output = channel, output
        channel.setblocking(False)
        os.set_blocking(output, False)

    def call(self, op: str, kind: type[T], limits: Limits, collect: Sequence[str] = (), **fields: object) -> Answer[T]:
        """Calls our Lean code."""
        return self.ask(Call(op, msgspec.json.encode(fields), list(collect)), kind, limits)

    def run(self, command: list[str], limits: Limits, collect: Sequence[str] = ()) -> Answer[int]:
        """Runs a program in the sandbox, for its exit code."""
        return self.ask(Run(command, list(collect)), int, limits)

    def is_alive(self) -> bool:
        """Returns whether an idle process is alive. Its channel stays silent until it dies."""
        poller = select.poll()
        poller.register(self._channel, select.POLLIN)
        return not poller.poll(0)

    def stop_between_calls(self) -> None:
        """Keeps the process stopped except during a call, so that no untrusted code runs unwatched."""
        self._stops = True
        self._signal(signal.SIGSTOP)

    def kill(self) -> None:
        if self._answered:
            # Unmapping a library takes about as long as a proof, and nobody is waiting for it.
            with suppress(OSError):
                os.setpriority(os.PRIO_PGRP, self.pid, 10)
        self._signal(signal.SIGKILL)

    def clean_up(self) -> None:
        self._channel.close()
        os.close(self._output)
        remove_tree(self.scratch)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def ask(
        self,
        request: Request,
        kind: type[T],
        limits: Limits,
        descriptors: Sequence[int] = (),
        on_interim: Callable[[dict[str, bytes]], None] = lambda _: None,
    ) -> Answer[T]:
        self.calls += 1
        self._answered = False
        self.output.clear()
        if self._stops:
            self._signal(signal.SIGCONT)
        try:
            replies = self._exchange(frame(request), descriptors, limits)
            while (reply := msgspec.msgpack.decode(next(replies), type=Reply)).is_interim:
                on_interim(reply.files)
            self._answered = True
            return Answer(unwrap(reply, kind), reply.files)
        except (msgspec.MsgspecError, UnicodeError, RecursionError, ConnectionError):
            self._drain_output(limits)
            raise self.crash() from None
        finally:
            if self._stops:
                self._signal(signal.SIGSTOP)

    def crash(self, cause: str | None = None) -> Rejection:
        """Returns the verdict for a process that has ended. By default the `cause` is the last that it wrote."""
        said = (self.output[-2000:].decode(errors="replace") if cause is None else cause[-2000:]).strip()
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

    def _exchange(self, message: bytes, descriptors: Sequence[int], limits: Limits) -> Iterator[bytearray]:
        unsent = memoryview(message)
        received = bytearray()
        poller = select.poll()
        poller.register(self._channel, select.POLLIN | select.POLLOUT)
        poller.register(self._output, select.POLLIN)
        watchdog = self.watchdog or Watchdog(self.pid, self.scratch, limits)
        started = watched = time.monotonic()
        while True:
            for pipe, event in poller.poll(_WATCH_EVERY * 1000):
                self._drain_output(limits)
                if pipe == self._output:
                    if event & select.POLLHUP:
                        poller.unregister(pipe)
                elif event == select.POLLOUT:
                    unsent, descriptors = unsent[socket.send_fds(self._channel, [unsent], descriptors) :], ()
                    if not unsent:
                        poller.modify(pipe, select.POLLIN)
                elif chunk := os.read(pipe, 2**18):
                    received += chunk
                else:
                    raise self.crash()
            while len(received) >= LENGTH.size:
                (length,) = LENGTH.unpack_from(received)
                if length > MAX_SCRATCH_BYTES:
                    raise reject("scratch_full")
                if len(received) < (end := LENGTH.size + length):
                    break
                yield received[LENGTH.size : end]
                del received[:end]
            if (now := time.monotonic()) - watched >= _WATCH_EVERY:
                watched = now
                cancellation.check()
                if reason := "timeout" if now - started > limits.seconds else watchdog.breach():
                    raise reject(reason, limits=limits)

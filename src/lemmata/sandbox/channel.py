"""The messages between the server and its Lean processes: MessagePack, each after its length."""

import struct
from typing import BinaryIO, TypeVar

import msgspec

from lemmata.sandbox.confinement import Policy

T = TypeVar("T")
LENGTH = struct.Struct("<Q")
PYTHON_NEEDS = ("LD_LIBRARY_PATH", "PYTHONHOME")
"""The variables without which some builds of Python do not start."""


class Start(msgspec.Struct, frozen=True, tag=True):
    """The launcher's first request."""

    lean_library: str
    shared_library: str
    quick_headers: bool
    quick_numerals: bool
    shares_lean: bool
    """Whether Lean is started once, in the launcher. If not, no process is forked once Lean runs in it."""


class Fork(msgspec.Struct, frozen=True, tag=True):
    """Asks any of the processes to fork, and for the fork's id. It comes with the fork's channel and output pipe."""

    scratch: str
    policy: Policy | None
    stack_kb: int = 0


class Adopt(msgspec.Struct, frozen=True, tag=True):
    """Has the launcher move a host's fork into a process group of its own. It says whether it could."""

    pid: int
    host: int


class Collect(msgspec.Struct, frozen=True, tag=True):
    """Tells the launcher of process groups that have been killed. Until then, their ids cannot be reused."""

    groups: list[int]


class Settle(msgspec.Struct, frozen=True, tag=True):
    """Makes a host of a fork that has imported its header."""


class Park(msgspec.Struct, frozen=True, tag=True):
    """Has a host move its heap to disk."""

    ranges: list[tuple[int, int]]
    """Addresses and sizes."""


class Call(msgspec.Struct, frozen=True, tag=True):
    operation: str
    arguments: bytes
    collect: list[str] = []
    """Files of the scratch folder to send back, where they exist."""
    repeats: bool = False
    """Whether it is made again for as long as it gives nothing, each time after an interim reply."""


class Run(msgspec.Struct, frozen=True, tag=True):
    command: list[str]
    collect: list[str] = []


Request = Start | Fork | Adopt | Collect | Settle | Park | Call | Run


class Reply(msgspec.Struct, frozen=True):
    value: bytes
    """JSON: `{"value": ...}` or `{"error": ...}`."""
    files: dict[str, bytes] = {}
    is_interim: bool = False


def frame(message: object) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


def receive(stream: BinaryIO, kind: type[T]) -> T:
    """Reads from a trusted peer. `LeanProcess` has the guarded reader for the others."""
    header = stream.read(LENGTH.size)
    if len(header) < LENGTH.size:
        raise EOFError
    return msgspec.msgpack.decode(stream.read(LENGTH.unpack(header)[0]), type=kind)

"""The messages between the server and its Lean processes: MessagePack, each after its length."""

import struct
from typing import BinaryIO, TypeVar

import msgspec

from lemmata.lean.sandbox import Policy

T = TypeVar("T")
LENGTH = struct.Struct("<Q")


class Start(msgspec.Struct, frozen=True):
    lean_library: str
    shared_library: str
    request: bytes
    stack_kb: int


class Fork(msgspec.Struct, frozen=True):
    """Comes with the worker's three pipes: requests, replies and output."""

    scratch: str
    policy: Policy | None
    finished: list[int]
    """Workers that have been killed. Until the host collects them, their ids cannot be reused."""


class Request(msgspec.Struct, frozen=True):
    lean: bytes = b""
    command: list[str] = []
    collect: list[str] = []
    """Files of the scratch folder to send back, where they exist."""


class Reply(msgspec.Struct, frozen=True):
    value: bytes
    """JSON: `{"value": ...}` or `{"error": ...}`."""
    files: dict[str, bytes] = {}


def frame(message: object) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


def receive(stream: BinaryIO, kind: type[T]) -> T:
    """Reads from a trusted peer. `Worker` has the guarded reader for the others."""
    header = stream.read(LENGTH.size)
    if len(header) < LENGTH.size:
        raise EOFError
    return msgspec.msgpack.decode(stream.read(LENGTH.unpack(header)[0]), type=kind)

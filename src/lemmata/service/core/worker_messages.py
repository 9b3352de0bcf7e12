"""What a worker can be asked to do, and what it answers. Both go through the database, as MessagePack."""

from dataclasses import replace
from typing import TypeVar

import msgspec

from lemmata import __version__, installation
from lemmata.lean.checker import Accepted, Candidate, Checker, Question
from lemmata.lean.elaboration import Trace, elaborate
from lemmata.lean.engine import Elaborated
from lemmata.lean.imports import Header
from lemmata.lean.machinery import Machinery
from lemmata.lean.negation import judge_completed
from lemmata.lean.scope import Scope, digest
from lemmata.lean.verdict import Rejection
from lemmata.sandbox.watchdog import Limits
from lemmata.settings import Engine
from lemmata.wire import Intent

T = TypeVar("T")
SERVER = "lemmata_server"
"""The owner of the server's jobs."""
VERSION = f"{__version__}+{installation.RUNNING[:12]}"
"""Includes a hash of the code, since two installs of one version may have different judges."""
_LARGEST_BUILD = 2**28


class Result(msgspec.Struct):
    worker: str = ""
    basis: str = ""
    """A hash of all that the worker worked from, besides the request. Empty if the worker did not get so far."""
    again: bool = False
    """The `again` of its request."""
    trace: tuple[str, str, dict[str, float]] = ("", "", {})
    rejection: Rejection | None = None
    header: Header | None = None
    """The proof's header, so that the server need not have Lean read it again."""
    accepted: Accepted | None = None
    elaborated: Elaborated | None = None

    def early_fault(self) -> Rejection | None:
        """Returns an `ERROR` from before there was a basis, unless it may be this worker's alone."""
        if self.basis or not self.rejection or self.rejection.status != "ERROR":
            return None
        return self.rejection if self.again or self.rejection.reason != "environment" else None

    def take(self, trace: Trace) -> None:
        self.trace = trace.engine, trace.timings.cold_start, dict(trace.timings)

    def give(self, trace: Trace) -> None:
        trace.engine, trace.timings.cold_start, timings = self.trace
        trace.timings.update(timings)
        trace.worker = self.worker


def basis_of_proof(candidate: Candidate) -> str:
    return digest(VERSION, candidate.fingerprint)


def basis_of_build(machinery: Machinery, scope: Scope) -> str:
    environment = machinery.environment(scope.library).digest
    return digest(VERSION, machinery.runtime.key, environment, scope.fingerprint)


class JudgeRequest(msgspec.Struct, tag="judge"):
    """Asks for the verdict on a proof."""

    text: str
    target: str
    claim: Intent
    engine: Engine
    limits: Limits
    question: Question | None = None
    again: bool = False
    """Whether a worker has answered it from an outdated view of the registered modules, or another library."""

    def carry_out(self, checker: Checker, trace: Trace, result: Result) -> None:
        with trace.timings.phase("header"):
            candidate = checker.candidate(self.text, self.target, timings=trace.timings)
        result.basis, result.header = basis_of_proof(candidate), candidate.header
        accepted = judge_completed(checker, candidate, self.claim, self.engine, trace, self.question)
        result.accepted = replace(accepted, export=b"")


class BuildRequest(msgspec.Struct, tag="build"):
    """Asks for the build of a file in an audit. The audit judges what comes back."""

    text: str
    module: str
    keep: bool
    limits: Limits
    basis: str
    engine: Engine = "lake"
    again: bool = False

    def carry_out(self, checker: Checker, trace: Trace, result: Result) -> None:
        header = checker.header(self.text)
        scope = checker.modules.scope(header.imports)
        result.basis = basis_of_build(checker.machinery, scope)
        if result.basis == self.basis:
            job = checker.modules.job(self.module, self.text, header, scope, trace, self.keep)
            built = elaborate(checker.machinery, job, self.engine, trace)
            if len(built.export) + sum(map(len, built.parts.values())) <= _LARGEST_BUILD:
                result.elaborated = built


Request = JudgeRequest | BuildRequest


def pack(message: Request | Result) -> bytes:
    return msgspec.msgpack.encode(message)


def unpack_request(data: bytes) -> Request:
    request: Request = msgspec.msgpack.decode(data, type=Request)
    return request


def unpack_result(data: bytes) -> Result:
    return msgspec.msgpack.decode(data, type=Result)

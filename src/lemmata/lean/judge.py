"""The server's side of the judge, which is the Lean code under native/Lemmata/Judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import msgspec

from lemmata.lean.engine import EXPORT, Stored, Timings
from lemmata.lean.host import Base
from lemmata.lean.library import Slice
from lemmata.lean.machinery import Machinery
from lemmata.lean.names import quoted
from lemmata.lean.process import Answer, LeanError, LeanProcess
from lemmata.lean.scope import digest
from lemmata.lean.verdict import reject
from lemmata.sandbox.watchdog import Limits

T = TypeVar("T")


class _Fault(msgspec.Struct):
    reason: str
    subject: str
    detail: str
    file: str


class Ruling(msgspec.Struct):
    result: Any = None
    fault: _Fault | None = None


class Acceptance(msgspec.Struct, frozen=True):
    disproof: bool
    children: list[str]


class Declared(msgspec.Struct, frozen=True):
    """What the judge found in a file to register. `name` and `parts` are empty for a definition file."""

    name: str
    parts: list[str]
    constants: list[str]


@dataclass(frozen=True)
class Judge:
    machinery: Machinery
    limits: Limits
    library: Slice
    stored: dict[str, Stored]
    timings: Timings
    series: str = ""
    """Among exports of one series, the kernel may skip the part in which one starts like the last."""

    def base(self) -> Base:
        return self.machinery.judges.base_for(self.library)

    def call(
        self, process: LeanProcess, op: str, export: bytes, request: Mapping[str, object], collect: Sequence[str] = ()
    ) -> Answer[Ruling]:
        stored = [(module, str(compiled.export)) for module, compiled in self.stored.items()]
        library = [*map(quoted, self.library.imports)]
        series = digest(self.series, request, stored, library) if self.series else None
        (process.scratch / EXPORT).write_bytes(export)
        return process.call(op, Ruling, self.limits, collect, stored=stored, library=library, series=series, **request)

    @staticmethod
    def read(answer: Answer[Ruling], kind: type[T]) -> Answer[T]:
        if fault := answer.value.fault:
            raise replace(reject(fault.reason, fault.subject, fault.detail), file=fault.file)
        return Answer(msgspec.convert(answer.value.result, kind), answer.files)

    def ask(
        self, op: str, kind: type[T], export: bytes, request: Mapping[str, object], collect: Sequence[str] = ()
    ) -> Answer[T]:
        judges = self.machinery.judges
        while True:
            base = self.base()
            try:
                with self.machinery.pool.process(base, self.timings) as process, self.timings.phase("judge"):
                    answer = self.call(process, op, export, request, collect)
                break
            except LeanError as error:
                is_clash = any(words in str(error) for words in ("already contains", "cannot be shared"))
                if not is_clash:
                    raise
                if not judges.keep_apart(self.library, base):
                    raise reject("library_clash", detail=str(error)) from None
        judges.has_answered(base)
        return self.read(answer, kind)

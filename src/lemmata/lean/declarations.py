"""Has Lean list the declarations of compiled modules, and print their types."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import msgspec

from lemmata.files import write_atomically
from lemmata.lean import inspection
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import MAX_MESSAGE_LENGTH
from lemmata.lean.engine import OLEAN_PARTS, Timings
from lemmata.lean.host import Base, HostFailed
from lemmata.lean.imports import Header, Import
from lemmata.lean.launcher import HostDied
from lemmata.lean.machinery import Machinery
from lemmata.lean.names import quoted
from lemmata.lean.pool import Pool
from lemmata.lean.process import LeanError
from lemmata.lean.verdict import Rejection
from lemmata.sandbox.watchdog import Limits

_LIMITS = Limits(seconds=300, memory_mb=2**20, output_mb=16)

log = logging.getLogger(__name__)


class Declared(msgspec.Struct, frozen=True, rename="camel", gc=False):
    """A declaration of a compiled module. Declarations.lean explains the fields."""

    name: str
    kind: str
    doc: str
    constants: list[str]
    is_generated: bool
    is_deprecated: bool


class Listing(msgspec.Struct, frozen=True):
    imports: list[str] = []
    declarations: list[Declared] = []


class Shown(msgspec.Struct, frozen=True):
    type: str
    doc: str

    def cut(self) -> "Shown":
        return Shown(self.type[:MAX_MESSAGE_LENGTH], self.doc[:MAX_MESSAGE_LENGTH].strip())


def _parts(olean: str) -> list[str]:
    paths = [olean.removesuffix(".olean") + suffix for suffix in OLEAN_PARTS]
    return paths if all(map(os.path.exists, paths)) else [olean]


def read(machinery: Machinery, oleans: Sequence[str], is_retry: bool = False) -> list[Listing | None]:
    """Lists modules of the library without importing them. Gives None for one that cannot be read, at two tries."""
    try:
        with machinery.pool.process(Base("elaborator"), Timings()) as fork:
            answer = fork.call("read_declarations", list[Listing | None], _LIMITS, modules=list(map(_parts, oleans)))
        return answer.value
    except Rejection as rejection:
        if not is_retry:
            return [listing for olean in oleans for listing in read(machinery, [olean], is_retry=True)]
        log.warning("%s could not be read: %s", oleans[0], rejection)
        return [None]


def of_registered(checker: Checker, module: str) -> list[tuple[Declared, Shown | None]]:
    """Lists a definition file, whose own code prints the types. The answer is kept beside the compiled module."""
    job = inspection.job_for(checker, f"import {quoted(module)}\n")
    kind = list[tuple[Declared, Shown | None]]
    memo = job.stored[module].folder / "declarations.json"
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(memo.read_bytes(), type=kind)
    answer = inspection.ask(checker.machinery, job, "describe_declarations", kind, seconds=60, module=quoted(module))
    found = [(declared, shown and shown.cut()) for declared, shown in answer.value]
    write_atomically(memo, msgspec.json.encode(found), durably=False)
    return found


class Printer:
    """Prints the library's types in a warm process that has imported all of it.

    If modules clash, so that they cannot be imported together, it takes the largest import that brings the one wanted.
    """

    def __init__(self, pool: Pool, imports: Mapping[str, Sequence[str]], generation: str) -> None:
        """Takes each module's `imports`. A process of another `generation` has other files mapped, and is not used."""
        self._pool, self._imports = pool, imports
        self._blank = Base("printer", options=(("weak.lemmata.generation", generation),))
        self._tops = sorted(imports.keys() - {name for names in imports.values() for name in names})
        self._whole = self._base_for(self._tops)
        self._failed: set[Base] = set()
        self._used: set[Base] = set()

    def _base_for(self, modules: Collection[str]) -> Base:
        return replace(self._blank, header=Header(tuple(map(Import, modules))))

    @cached_property
    def _parts(self) -> list[tuple[Base, set[str]]]:
        """Returns a base for each module that no other imports, with all that it brings. The largest come first."""
        parts = [(self._base_for([top]), self._closure(top)) for top in self._tops]
        return sorted(parts, key=lambda part: -len(part[1]))

    def _closure(self, start: str) -> set[str]:
        found, todo = set(), [start]
        while todo:
            if (module := todo.pop()) not in found:
                found.add(module)
                todo += self._imports.get(module, ())
        return found

    def _choose(self, module: str) -> Base | None:
        if self._whole not in self._failed:
            return self._whole
        for base, modules in self._parts:
            if module in modules and base not in self._failed:
                return base
        alone = self._base_for([module])
        return None if alone in self._failed else alone

    def _ask(self, base: Base, names: list[str]) -> list[Shown | None]:
        self._used.add(base)
        with self._pool.process(base, Timings()) as process:
            return process.call("print_declarations", list[Shown | None], _LIMITS, names=names).value

    def print(self, wanted: Collection[tuple[str, str]]) -> dict[tuple[str, str], Shown]:
        """Returns the type and docstring for each pair of a module and a name, unless it cannot be printed."""
        groups = defaultdict(list)
        for module, name in wanted:
            if base := self._choose(module):
                groups[base].append((module, name))
        found: dict[tuple[str, str], Shown] = {}
        for base, pairs in groups.items():
            try:
                answers = self._ask(base, [name for _, name in pairs])
            except (HostFailed, Rejection, LeanError, HostDied) as error:
                log.info("types could not be printed with %s imported: %s", base.label, error)
                # A process that had its imports, and died, is started again by the next call.
                if isinstance(error, HostFailed) or not self._pool.is_warm(base):
                    self._failed.add(base)
                    found |= self.print(pairs)
            else:
                found |= {pair: shown.cut() for pair, shown in zip(pairs, answers, strict=True) if shown}
        return found

    def prepare(self) -> None:
        """Starts to import the library, in the background."""
        self._used.add(self._whole)
        self._pool.prepare(self._whole)

    def retire(self) -> None:
        for base in list(self._used):
            self._pool.retire(base)

"""What the two engines have in common: the job that they take, and what they make of it."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from lemmata.lean.imports import Header, Import
from lemmata.lean.lakefile import CompileOptions
from lemmata.lean.names import quoted
from lemmata.lean.scope import Scope
from lemmata.wire import Goal, Message, Position

EXPORT, ABOUT = "export", "about.json"
OLEAN_PARTS = (".olean", ".olean.server", ".olean.private")
IR_PARTS = (".ir.sig", ".ir")
MODULE_PARTS = OLEAN_PARTS + IR_PARTS
"""A `module` file compiles to all of these, any other file to the first."""
Footprint = Literal["plain", "ordered", "initializer"]
"""What importing a module does. Describe.lean has the details."""


class Timings(dict[str, float]):
    """Milliseconds in each phase."""

    cold_start = ""
    """What had to be imported for this check, and why."""

    def paid_for(self, sentence: str) -> None:
        if sentence not in self.cold_start:
            self.cold_start = f"{self.cold_start} {sentence}".lstrip()

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self[name] = round(self.get(name, 0) + 1000 * (time.perf_counter() - started), 1)


class Passage(msgspec.Struct, frozen=True, rename="camel"):
    """Where a definition file declares a constant. Passages.lean explains the fields."""

    name: str
    first_line: int
    last_line: int
    uses: list[str]


class About(msgspec.Struct, frozen=True):
    """Facts about a compiled module. The fields from `name` on are empty for a definition file."""

    header: Header = Header()
    footprint: Footprint = "ordered"
    passages: list[Passage] = []
    placeholders: list[str] = []
    """The unfinished definitions that it declares or unfolds to."""
    name: str = ""
    name_parts: list[str] = []
    type: str = ""
    """As an editor shows it."""
    type_key: str = ""
    """Equal for two statements with the same type, up to the names of binders and universes."""
    constants: list[str] = []
    doc: str = ""
    span: list[int] = []
    """Offsets into its text: the theorem's start, its name's start and end, and its end. May be empty."""


@dataclass(frozen=True)
class Stored:
    """A registered module in compiled form."""

    folder: Path
    parts: tuple[str, ...]

    def part(self, suffix: str) -> Path:
        return self.folder / f"module{suffix}"

    @property
    def export(self) -> Path:
        return self.folder / EXPORT

    @cached_property
    def about(self) -> About:
        return msgspec.json.decode((self.folder / ABOUT).read_bytes(), type=About)

    @cached_property
    def artifacts(self) -> list[list[str]]:
        return [[str(self.part(s)) for s in kind if s in self.parts] for kind in (OLEAN_PARTS, IR_PARTS)]


def artifacts_of(stored: Mapping[str, Stored]) -> list[object]:
    """Returns the compiled files of these modules, as `Artifacts` in Imports.lean."""
    return [(quoted(module), compiled.artifacts) for module, compiled in stored.items()]


def quoted_imports(lines: Iterable[Import]) -> list[Import]:
    return [msgspec.structs.replace(line, module=quoted(line.module)) for line in lines]


@dataclass(frozen=True)
class Job:
    module: str
    text: str
    header: Header
    scope: Scope
    stored: dict[str, Stored]
    """One for each module in scope."""
    options: CompileOptions
    keep: bool
    """Whether others will import the file, so that its compiled parts are wanted."""
    timings: Timings
    is_passing: bool = False
    """Whether its imports are temporary files, which no host should go on holding."""
    agent: str = ""
    """Who asks about it, if nothing is to be recorded. Then a fork may be kept for its next version."""
    place: Position | None = None
    """Where the agent wants the goals."""
    indexes: frozenset[str] = frozenset()
    """Those of lemma_indexes.py that it needs, beyond what its text shows."""
    on_early_export: Callable[[bytes], None] | None = None
    """Is given exports of the part that has been elaborated so far."""

    @property
    def plugins(self) -> tuple[tuple[str, str | None], ...]:
        """Returns each plugin's path and initializer. Lake gives a path alone where the name follows from it."""
        given = map(msgspec.json.decode, self.scope.library.plugins)
        return tuple((each, None) if isinstance(each, str) else (each["path"], each.get("initFn")) for each in given)

    def setup(self, built: Stored | None = None) -> dict[str, object]:
        """Returns the job as `Setup` in Elaborate.lean. `built` is the file itself, if Lake has compiled it."""
        return {
            "module": quoted(self.module),
            "package": self.options.package,
            "options": self.options.as_text,
            "artifacts": artifacts_of(self.stored | ({self.module: built} if built else {})),
            "registered": {quoted(module): module for module in self.stored},
        }


class Description(msgspec.Struct, frozen=True, rename="camel"):
    """What the engine says of a file. Describe.lean explains the fields. The file's own code can forge them all."""

    sorried: list[str]
    type: str
    doc: str
    span: list[tuple[int, int]]
    near_misses: list[str]
    defect: str
    footprint: Footprint | Literal[""]
    passages: list[Passage]
    helpers: list[str] = []
    placeholders: list[str] = []


class Site(msgspec.Struct, frozen=True, rename="camel"):
    """The goals at a place in a file."""

    goals: list[Goal]
    span: tuple[int, int] | None
    """Of the `sorry` there, in bytes."""
    is_term: bool
    lines: tuple[int, int]
    """The first and the last of the command around it."""


@dataclass(frozen=True)
class Elaborated:
    engine: str
    messages: list[Message]
    description: Description | None = None
    """None if Lean reported an error."""
    export: bytes = b""
    parts: dict[str, bytes] = field(default_factory=dict)
    goals: list[Goal] = field(default_factory=list)
    """At each `sorry`."""
    goals_at_place: list[Goal] = field(default_factory=list)
    is_fresh: bool = True
    """Whether it comes from a process that had run no other file."""

"""What the two engines have in common: the job that they take, and what they make of it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from lemmata.lean.lakefile import CompileOptions
from lemmata.lean.names import quoted
from lemmata.lean.scope import Scope
from lemmata.wire import Goal, Message

EXPORT, ABOUT = "export", "about.json"
OLEAN_PARTS = (".olean", ".olean.server", ".olean.private")
IR_PARTS = (".ir.sig", ".ir")
MODULE_PARTS = OLEAN_PARTS + IR_PARTS
"""A `module` file compiles to all of these, any other file to the first."""


class Timings(dict[str, float]):
    """Milliseconds in each phase."""

    was_warm = False
    """Whether the file's library was imported already."""

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self[name] = round(self.get(name, 0) + 1000 * (time.perf_counter() - started), 1)


class About(msgspec.Struct, frozen=True):
    """Of a statement. All is empty for a definition file."""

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

    @property
    def about(self) -> About:
        return msgspec.json.decode((self.folder / ABOUT).read_bytes(), type=About)

    @property
    def artifacts(self) -> list[list[str]]:
        """As Lean's importer takes them."""
        return [[str(self.part(s)) for s in kind if s in self.parts] for kind in (OLEAN_PARTS, IR_PARTS)]


@dataclass(frozen=True)
class Job:
    module: str
    text: str
    is_module: bool
    scope: Scope
    stored: dict[str, Stored]
    """One for each module in scope."""
    options: CompileOptions
    keep: bool
    """Whether others will import the file, so that its compiled parts are wanted."""
    timings: Timings

    def setup(self, own_artifacts: list[list[str]] | None = None) -> dict[str, object]:
        """`Setup` in Elaborate.lean."""
        artifacts = {quoted(module): stored.artifacts for module, stored in self.stored.items()}
        return {
            "module": quoted(self.module),
            "package": self.options.package,
            "options": self.options.as_text,
            "plugins": [msgspec.Raw(plugin) for plugin in self.scope.library.plugins],
            "artifacts": artifacts | ({quoted(self.module): own_artifacts} if own_artifacts else {}),
            "registered": {quoted(module): module for module in self.stored},
        }


class Description(msgspec.Struct, frozen=True, rename="camel"):
    """Describe.lean explains the fields. The file's own code can forge them all."""

    sorried: list[str]
    type: str
    doc: str
    span: list[tuple[int, int]]
    near_misses: list[str]
    defect: str


@dataclass(frozen=True)
class Elaborated:
    engine: str
    messages: list[Message]
    description: Description | None = None
    """None if Lean reported an error."""
    export: bytes = b""
    parts: dict[str, bytes] = field(default_factory=dict)
    goals: list[Goal] = field(default_factory=list)

"""Builds Lemmata's own Lean code, in `native/`, into a shared library for a toolchain."""

import hashlib
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from lemmata.errors import LemmataError
from lemmata.files import keep_newest, write_atomically
from lemmata.lean.toolchain import Toolchain, cache_folder

SOURCES = Path(__file__).with_name("native")
_SUFFIX = ".dylib" if sys.platform == "darwin" else ".so"


@dataclass(frozen=True)
class Part:
    """Something that a verdict does not need, and that another release of Lean may break."""

    module: str | None
    """Its file in `native/Lemmata/Parts`."""
    gives: str


PARTS = {
    "fork": Part(None, "the warm engine"),
    "graft": Part("Graft", "one warm process for all headers with the same library imports"),
    "quick_header": Part("QuickHeader", "quick reading of headers"),
    "parking": Part("Parking", "moving the warm processes that are not in use to disk"),
    "incremental": Part("Incremental", "quick checks after an edit, and judging while Lean is at work"),
    "goals": Part("Goals", "`lemmata check --at` and `lemmata try`"),
    "lemma_index": Part("LemmaIndex", "one index for all uses of `exact?` and `rw?`"),
    "split": Part("Split", "`lemmata split`"),
    "probes": Part("Probes", "probes of new statements"),
    "negation": Part("Negation", "disproofs that have the negation pushed in"),
    "import": Part("Import", "`lemmata import`"),
    "compare": Part("Compare", "telling harmless changes from real ones in `lemmata recheck`"),
    "lookup": Part("Lookup", "`lemmata lookup` and `lemmata search --library`"),
    "notation": Part("Notation", "the library's notation in the statements that the judge prints"),
    "numerals": Part("Numerals", "quick printing of very long numerals"),
    "tactics": Part("Tactics", "the export to LeanDojo"),
}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def digest_of_sources() -> str:
    digest = hashlib.sha256()
    for path in [SOURCES / "lakefile.toml", *sorted(SOURCES.glob("Lemmata/**/*.lean"))]:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


@dataclass(frozen=True)
class Runtime:
    toolchain: Toolchain
    judge_version: str
    """A hash of the Lean sources."""
    shared_library: Path
    off: dict[str, str]
    """The parts that are left out, each with the reason."""

    @property
    def key(self) -> str:
        """Returns the key of all that is compiled. Two builds of one release cannot read each other's files."""
        return f"{self.judge_version} {self.toolchain.commit or self.toolchain.prefix}"

    @property
    def lean_library(self) -> Path:
        return self.toolchain.library / f"libleanshared{_SUFFIX}"

    def has(self, part: str) -> bool:
        return part not in self.off

    def require(self, part: str) -> None:
        if not self.has(part):
            raise LemmataError(
                f"With Lean {self.toolchain.version}, Lemmata has to do without {PARTS[part].gives}. {self.off[part]}"
            )

    def without(self, parts: dict[str, str]) -> "Runtime":
        return replace(self, off=parts | self.off)


def place_of(toolchain: Toolchain, judge_version: str) -> Path:
    """Returns the path of the shared library."""
    return cache_folder() / "judge" / f"{_digest(f'{toolchain} {judge_version}')}{_SUFFIX}"


def _first_error(error: LemmataError) -> str:
    lines = str(error).splitlines()
    return next((line for line in lines if line.startswith("error: ")), lines[-1]).removeprefix("error: ")[:300]


def sweep() -> None:
    """Bounds what judges leave in the user's cache. The caller holds the lock on building."""
    for pattern, kept in {f"judge/*{_SUFFIX}": 8, "judge/*.json": 32, "judge/build-*": 4, "imports/*": 8}.items():
        keep_newest(cache_folder().glob(pattern), kept)


def build(toolchain: Toolchain) -> Runtime:
    """Builds the shared library with every part that compiles. The caller holds the lock on building."""
    # The folder is kept, so that after an upgrade Lake compiles only what has changed.
    project = cache_folder() / "judge" / f"build-{_digest(str(toolchain))}"
    shutil.rmtree(project / "Lemmata", ignore_errors=True)
    shutil.copytree(SOURCES, project, dirs_exist_ok=True, copy_function=shutil.copyfile)
    modules = {name: part.module for name, part in PARTS.items() if part.module}

    def link(parts: list[str]) -> Path:
        imports = ["Core", *(f"Parts.{modules[part]}" for part in parts)]
        (project / "Lemmata.lean").write_text("".join(f"import Lemmata.{module}\n" for module in imports))
        return Path(toolchain.lake(project, "query", "Lemmata:shared").strip())

    off = {}
    try:
        library = link(list(modules))
    except LemmataError:
        try:
            toolchain.lake(project, "build", "+Lemmata.Core:o")
        except LemmataError as error:
            raise LemmataError(
                f"Lemmata's judge does not compile with Lean {toolchain.version}, so this toolchain cannot be used. "
                f"{error}"
            ) from None
        for part in modules:
            try:
                toolchain.lake(project, "build", f"+Lemmata.Parts.{modules[part]}:o")
            except LemmataError as error:
                off[part] = f"It does not compile: {_first_error(error)}"
        library = link([part for part in modules if part not in off])
    version = digest_of_sources()
    runtime = Runtime(toolchain, version, place_of(toolchain, version), off)
    content = library.read_bytes()
    if not runtime.shared_library.exists() or runtime.shared_library.read_bytes() != content:  # others may hold it
        write_atomically(runtime.shared_library, content)
    project.touch()
    return runtime

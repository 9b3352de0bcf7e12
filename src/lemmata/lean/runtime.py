"""Builds Lemmata's own Lean code, in `native/`, into a shared library for a toolchain."""

import hashlib
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from lemmata.activity import doing
from lemmata.files import locked, write_atomically
from lemmata.lean.toolchain import Toolchain, cache_folder

SOURCES = Path(__file__).with_name("native")
_SUFFIX = ".dylib" if sys.platform == "darwin" else ".so"


def digest_of_sources() -> str:
    digest = hashlib.sha256()
    for path in [
        SOURCES / "lakefile.toml",
        SOURCES / "Lemmata.lean",
        *sorted(SOURCES.glob("Lemmata/**/*.lean")),
    ]:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


@dataclass(frozen=True)
class Runtime:
    toolchain: Toolchain
    judge_version: str
    """A hash of the Lean sources. Whatever is cached for one version is not used by another."""

    @classmethod
    def build(cls, toolchain: Toolchain) -> "Runtime":
        runtime = cls(toolchain, digest_of_sources())
        if not runtime.shared_library.exists():
            with doing("Building the judge (once per machine)"), locked(cache_folder() / "build.lock"):
                if not runtime.shared_library.exists():
                    runtime._compile()
        return runtime

    @property
    def lean_library(self) -> Path:
        return self.toolchain.library / f"libleanshared{_SUFFIX}"

    @property
    def shared_library(self) -> Path:
        key = hashlib.sha256(f"{self.toolchain} {self.judge_version}".encode()).hexdigest()[:16]
        return cache_folder() / "judge" / f"{key}{_SUFFIX}"

    def _compile(self) -> None:
        with tempfile.TemporaryDirectory(prefix="lemmata-build-") as folder:
            project = Path(folder)
            shutil.copytree(SOURCES, project, dirs_exist_ok=True, copy_function=shutil.copyfile)
            built = self.toolchain.lake(project, "query", "Lemmata:shared").strip()
            write_atomically(self.shared_library, Path(built).read_bytes())

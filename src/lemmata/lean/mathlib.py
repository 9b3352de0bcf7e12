"""Mathlib's compiled files. They come from its cache, since compiling them takes hours."""

import time
from functools import partial
from pathlib import Path

from lemmata.activity import doing
from lemmata.errors import LemmataError
from lemmata.files import locked
from lemmata.lean import lake_setup
from lemmata.lean.lake_setup import OutOfDate
from lemmata.lean.lakefile import packages
from lemmata.lean.releases import version_in
from lemmata.lean.toolchain import LakeFailed, Toolchain, pin_of, show_count
from lemmata.settings import LEAN_SOURCE

_RETRY_SECONDS = 60


class Mathlib:
    def __init__(self, root: Path, folder: Path, lean: Toolchain) -> None:
        self._folder, self._root, self._lean = folder, root, lean
        self._accepted = root / ".lake" / f"lemmata-cache-{lean.commit}"
        """Marks that Lake has accepted a download under this toolchain."""
        self._failure, self._retry_at = "", 0.0
        self.was_tried = False

    @classmethod
    def of(cls, root: Path, lean: Toolchain) -> "Mathlib | None":
        package = packages(root).get("mathlib")
        return cls(root, package.folder, lean) if package else None

    def disagreement(self) -> str:
        """Returns a message if Mathlib pins another toolchain, and otherwise an empty string."""
        theirs = version_in(pin_of(self._folder)) if (self._folder / "lean-toolchain").is_file() else self._lean.version
        if theirs == self._lean.version:
            return ""
        return (
            f"Mathlib needs Lean {theirs}, not {self._lean.version}. Run `lemmata init --lean {theirs}`, or set "
            f"Mathlib's revision in the lakefile to one for {self._lean.version} and run "
            f"`lemmata init --mathlib --lean {self._lean.version}`."
        )

    def depends_on(self, source: str) -> bool:
        theirs, ours = packages(self._folder), packages(self._root)
        return any(source.startswith(f"{package.folder}/") for name, package in ours.items() if name in theirs)

    def require(self, modules: list[str]) -> bool:
        """Has Lake confirm these modules of Mathlib, and never compiles one. Says whether that took the cache."""
        if self._is_built(modules):
            return False
        self.fetch()
        if not self._is_built(modules):
            raise LemmataError(
                f"Mathlib is not built for this toolchain. {self._cause()}\n"
                f"Lemmata does not compile Mathlib, which takes hours. To do so yourself: lake build {modules[0]}"
            )
        self._accepted.touch()
        return True

    def fetch(self) -> None:
        """Gets the cache, and keeps any failure for `require`. Files that wait in line share one attempt."""
        with doing("Downloading Mathlib's compiled files") as activity, locked(self._root / ".lake/lemmata-cache.lock"):
            if time.monotonic() >= self._retry_at and not self.disagreement() and not self._would_spoil_a_build():
                try:
                    self._lean.lake(self._root, "exe", "mathlib/cache", "get", on_line=partial(show_count, activity))
                    self._failure = ""
                except LakeFailed as failed:
                    self._failure = failed.output[-2000:]
                self._retry_at = time.monotonic() + _RETRY_SECONDS
            self.was_tried = True

    def _is_built(self, modules: list[str]) -> bool:
        return not isinstance(lake_setup.inspect(self._root, self._lean, modules), OutOfDate)

    def _would_spoil_a_build(self) -> bool:
        """Returns whether the cache would replace what conda-forge's Lean has compiled by files that it refuses."""
        compiled = self._folder.glob(".lake/build/lib/lean/Mathlib/**/*.olean")
        return self._lean.is_conda and not self._accepted.exists() and any(compiled)

    def _cause(self) -> str:
        if disagreement := self.disagreement():
            return disagreement
        if self._failure:
            return f"Its cache could not be had. `lake exe cache get` said:\n{self._failure}"
        if self._lean.is_conda:
            return (
                f"This is conda-forge's build of Lean, whose commit ({self._lean.commit[:10]}) is not the official "
                f"one, so Lake takes all of Mathlib's cache as out of date. Set {LEAN_SOURCE}=official, or install "
                f"Lean {self._lean.version} with elan."
            )
        return (
            "Lake does not accept its cache. That happens if the revision has none yet, if Mathlib's files were "
            "edited, or if lake-manifest.json has other versions of its dependencies than Mathlib's own."
        )

"""The toolchain, library and warm processes of a workspace, for as long as its library stays the same."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lemmata.lean.headers import read_library_imports
from lemmata.lean.host import Base
from lemmata.lean.import_graph import ImportGraph
from lemmata.lean.judges import Judges
from lemmata.lean.lemma_indexes import LemmaIndexes
from lemmata.lean.library import Library, Slice
from lemmata.lean.pool import Pool
from lemmata.lean.runtime import Runtime
from lemmata.lean.scope import digest
from lemmata.sandbox import confinement, seccomp
from lemmata.sandbox.watchdog import MAX_SCRATCH_BYTES, Limits
from lemmata.settings import Settings, sandbox_is_off


@dataclass(frozen=True)
class Environment:
    """What a verdict holds for."""

    toolchain: str
    imports: tuple[str, ...]
    library_rev: str
    digest: str
    """Of all that, and the compile options."""


class Machinery:
    def __init__(self, root: Path, settings: Settings, state: Path, runtime: Runtime) -> None:
        """Starts the pool and loads the library.

        Under `state` go `scratch/`, and `compiled/`, which the sandbox may read.
        """
        self.settings, self.runtime = settings, runtime
        self.limits = Limits.of(settings)
        self._filter = None if sandbox_is_off() else seccomp.build_filter()
        self.compiled, scratch = state / "compiled", state / "scratch"
        for folder in (self.compiled, scratch):
            folder.mkdir(parents=True, exist_ok=True)
        self._scratch = Path(tempfile.mkdtemp(dir=scratch))
        self.pool = Pool(runtime, self._scratch, self._policy, settings)
        read_imports = partial(read_library_imports, self.pool)
        try:
            self.library = Library(root, self.runtime.toolchain, state, read_imports)
        except BaseException:
            self.close()
            raise
        self.pool.search_path = self.library.search_path
        self.graph = ImportGraph(self.library.sources, runtime.toolchain, read_imports)
        self.judges, self.indexes = Judges(self.pool, self.graph), LemmaIndexes(self.pool)

    def environment(self, library: Slice) -> Environment:
        pin = self.runtime.toolchain.pin
        options = [*self.library.options.values(), *(self.library.own_options if library.has_sources else [])]
        whole = digest(pin, [(each.options, each.arguments) for each in options], library.imports, library.fingerprint)
        return Environment(pin, library.imports, library.fingerprint, whole)

    def close(self) -> None:
        self.pool.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _policy(self, base: Base) -> confinement.Policy | None:
        if self._filter is None:
            return None
        prefix = self.runtime.toolchain.prefix
        # A judge lives through many checks, and runs nothing that could outlive it.
        of_one_file = (3 * int(self.limits.seconds) + 120) * (os.cpu_count() or 1)
        cpu_seconds = of_one_file if base.role == "elaborator" else 2**31
        plugins = [path for path, _ in base.plugins]
        return confinement.Policy(
            executable=[str(prefix / "bin"), str(prefix / "lib")],
            readable=[str(self.compiled), *map(str, self.library.build_folders), *base.dynlibs, *plugins],
            seccomp_filter=self._filter,
            file_bytes=MAX_SCRATCH_BYTES,
            cpu_seconds=cpu_seconds,
        )

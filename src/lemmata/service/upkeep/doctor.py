"""`doctor`: what is wrong with this machine or workspace."""

import os
import shutil
from collections.abc import Callable, Iterator

from lemmata.errors import LemmataError, naming_access_errors
from lemmata.layout import LEAN_FOLDERS, PROOFS, data_folder
from lemmata.lean import releases, toolchain
from lemmata.lean.runtime import PARTS
from lemmata.lean.verdict import Rejection
from lemmata.sandbox import confinement
from lemmata.sandbox.availability import require_sandbox
from lemmata.service.core.project import Project
from lemmata.service.reading.theorems import conflicts
from lemmata.service.upkeep import consistency
from lemmata.settings import NO_SANDBOX, sandbox_is_off
from lemmata.store.location import shown
from lemmata.wire import Diagnosis, Finding

_LOW_DISK = 2**30


def _sandbox(project: Project) -> Iterator[Finding]:
    require_sandbox()
    if sandbox_is_off():
        yield Finding("sandbox", "warning", f"It is off ({NO_SANDBOX}), so a checked file can do all that you can.")
    else:
        yield Finding("sandbox", "ok", f"Landlock (version {confinement.landlock_version()}) and seccomp")


def _lean(project: Project) -> Iterator[Finding]:
    lean = toolchain.obtain(toolchain.pinned_version(project.workspace.root))
    build = ", conda-forge's build," if lean.is_conda else ""
    yield Finding("lean", "ok", f"Lean {lean.version} (commit {lean.commit[:10]}){build} in {lean.prefix}")
    if warning := releases.kernel_warning(lean.version):
        yield Finding("lean", "warning", warning)


def _judge(project: Project) -> Iterator[Finding]:
    with project.lean.judging() as checker:
        checker.header("import Init")
    yield Finding("judge", "ok", "Lake loads the project, and a Lean process starts and answers")
    runtime = checker.machinery.runtime
    working = "; ".join(part.gives for name, part in PARTS.items() if runtime.has(name)) or "nothing more"
    yield Finding("parts", "ok", f"Verdicts pass the self-test on this Lean. Also on: {working}")
    for name, part in PARTS.items():
        if not runtime.has(name):
            yield Finding("parts", "warning", f"Left out: {part.gives}. {runtime.off[name]}")


def _database(project: Project) -> Iterator[Finding]:
    database = project.database
    with database.reading() as session:
        version = ".".join(map(str, session.connection().dialect.server_version_info or ()))
    yield Finding(
        "database", "ok", f"{'PostgreSQL' if database.is_shared else 'SQLite'} {version}: {shown(database.engine.url)}"
    )


def _workers(project: Project) -> Iterator[Finding]:
    if project.queue:
        count, waiting = project.queue.workers(), project.queue.depth()[0]
        if count or project.settings.server_judges:
            yield Finding("workers", "ok", f"{count:,} taking jobs, with {waiting:,} jobs waiting")
        else:
            text = (
                f"None is taking jobs, and {waiting:,} wait. Start `lemmata worker`, or see why its log refuses work."
            )
            yield Finding("workers", "warning", text)


def _lock(project: Project) -> Iterator[Finding]:
    yield from list(consistency.lock_faults(project)) or [Finding("lock", "ok", "It agrees with the database")]


def _files(project: Project) -> Iterator[Finding]:
    problems = list(consistency.file_faults(project))
    yield from problems or [Finding("files", "ok", "Every registered file is as it was registered")]


def _graph(project: Project) -> Iterator[Finding]:
    with project.database.reading() as session:
        alarms = [Finding("graph", "error", f"`{name}` is both Proved and Disproved.") for name in conflicts(session)]
    alarms += consistency.graph_faults(project)
    text = "It follows from the accepted submissions, and no theorem is both Proved and Disproved"
    yield from alarms or [Finding("graph", "ok", text)]


def _disk(project: Project) -> Iterator[Finding]:
    free = shutil.disk_usage(project.workspace.root).free
    yield Finding("disk", "warning" if free < _LOW_DISK else "ok", f"{free / 2**30:.1f} GiB free")
    workspace = project.workspace
    own = [workspace.root, workspace.state, *(workspace.root / name for name in (*LEAN_FOLDERS, PROOFS))]
    for folder in (*own, toolchain.cache_folder(), data_folder()):
        if folder.exists() and not os.access(folder, os.W_OK | os.X_OK):
            yield Finding("disk", "error" if folder in own else "warning", f"The folder {folder} cannot be written.")


_EXAMINATIONS: list[Callable[[Project], Iterator[Finding]]] = [
    *(_sandbox, _lean, _judge),
    *(_database, _workers, _lock, _files, _graph, _disk),
]


def diagnose(project: Project) -> Diagnosis:
    findings: list[Finding] = []
    for examine in _EXAMINATIONS:
        try:
            with naming_access_errors():
                findings.extend(examine(project))
        except (LemmataError, Rejection) as error:
            findings.append(Finding(examine.__name__.strip("_"), "error", str(error)))
    return Diagnosis(all(finding.level != "error" for finding in findings), findings)

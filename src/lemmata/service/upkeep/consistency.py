"""Compares what is kept twice: the graph's tables with the submissions, and the lock and files with the database."""

import glob
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Literal

from msgspec.structs import replace
from sqlmodel import Session

from lemmata.layout import PROOFS, without_bom
from lemmata.service.core import lockfile
from lemmata.service.core.entries import module_line, proof_line
from lemmata.service.core.lockfile import DefinitionLine, Line, ProofLine
from lemmata.service.core.project import Project
from lemmata.store import file_queries, queries
from lemmata.store.graph_check import Recomputed
from lemmata.store.tables import Module
from lemmata.wire import Finding

_SHOWN = 20
_REBUILD = "Run `lemmata database rebuild`."


def stored_files(session: Session) -> Iterator[tuple[Line, bytes]]:
    """Yields each line that the lock should have, with its file's content."""
    for module, content in file_queries.modules(session):
        yield module_line(module), without_bom(content)
    for proof, content, target, order in file_queries.proofs(session):
        if "child_modules" in proof.details:  # or else the graph's check finds it
            yield proof_line(proof, without_bom(content), target, order), without_bom(content)


def agrees(found: Line | None, due: Line) -> bool:
    """Returns whether two lines are equal but for the id, since two clones that register one file give it two."""
    if isinstance(found, DefinitionLine) and isinstance(due, DefinitionLine):
        return replace(found, id=due.id) == due
    return found == due


def orders_in(lines: Mapping[str, Line]) -> dict[str, int]:
    return {path: line.order for path, line in lines.items() if isinstance(line, ProofLine)}


def _some(subject: str, level: Literal["warning", "error"], texts: Iterable[str]) -> Iterator[Finding]:
    """Yields findings for the first few texts, and one that says how many more there are."""
    rest = iter(texts)
    yield from (Finding(subject, level, text) for text in islice(rest, _SHOWN))
    if more := sum(1 for _ in rest):
        yield Finding(subject, level, f"And {more:,} more like these.")


def graph_faults(project: Project) -> Iterator[Finding]:
    with project.database.reading() as session:
        found = list(Recomputed(session, {}).differences())
        rows = queries.by_ids(session, Module, {difference.theorem for difference in found[:_SHOWN]})
    texts = (
        f"`{rows[id].name if id in rows else id}`, {subject}: the tables have {stored}, "
        f"and the accepted submissions give {due}. {_REBUILD}"
        for id, subject, stored, due in found
    )
    return _some("graph", "error", texts)


def _what_differs(found: Line, due: Line) -> str:
    if type(found) is not type(due):
        return "`kind`"
    return ", ".join(f"`{key}`" for key in due.__struct_fields__ if getattr(found, key) != getattr(due, key))


def lock_faults(project: Project) -> Iterator[Finding]:
    file = project.workspace.lock_file
    with project.database.reading() as session:
        with project.database.write_lock:  # the lock and the snapshot are of one moment
            lines = lockfile.read_lock(file)
            project.ledger.refresh()
            queries.last_order(session)
            refreshed = lockfile.read_lock(file)
            if project.ledger.is_in_batch:  # a restatement or a recheck is under way, and writes the lock when it ends
                return
        due = {line.path: line for line, _ in stored_files(session)}
    if project.ledger.question:
        yield Finding("lock", "error", project.ledger.question)
        return
    wrong = [path for path, line in due.items() if not agrees(lines.get(path), line)]

    def fault(path: str) -> str:
        if path not in lines:
            return f"{file.name} has no line for {path}."
        return (
            f"The line for {path} in {file.name} differs from the database in {_what_differs(lines[path], due[path])}."
        )

    def remedy(path: str) -> str:
        is_of_library = path in lines and _what_differs(lines[path], due[path]) == "`meaning`"
        return f"If the library has changed, run `lemmata recheck`. If not: {_REBUILD}" if is_of_library else _REBUILD

    mended = {path for path in wrong if agrees(refreshed.get(path), due[path])}
    yield from _some("lock", "error", (f"{fault(path)} {remedy(path)}" for path in wrong if path not in mended))
    yield from _some("lock", "warning", (f"{fault(path)} It has now been put right." for path in sorted(mended)))
    unlisted = (row.path for row in project.ledger.set_aside() if row.path not in lines)
    advice = "so it is set aside. `lemmata sync` brings it back; if it is not wanted, delete it."
    present = (path for path in unlisted if (project.workspace.root / path).exists())
    yield from _some("lock", "warning", (f"{file.name} has no line for {path}, {advice}" for path in present))
    if count := project.ledger.unsynced():
        lacking = next((file.path for file in project.ledger.files() if not file.stored and not file.outdated), "")
        yield Finding(
            "lock",
            "warning",
            f"{file.name} lists {count} files that the database lacks, such as {lacking}. Run `lemmata sync`, "
            "which says what to do about any that it refuses.",
        )


def file_faults(project: Project) -> Iterator[Finding]:
    yield from _some("files", "error", (drift.message for drift in project.ledger.drift()))
    root = project.workspace.root
    patterns = ("Definitions/**/*.lean", "Theorems/**/*.lean", f"{PROOFS}/**/*.lean")
    present = {path for pattern in patterns for path in glob.glob(pattern, root_dir=root, recursive=True)}
    present -= {row.path for row in project.ledger.set_aside()}
    strays = sorted(present - {file.path for file in project.ledger.files()})
    texts = (
        f"{path} is in neither the lock nor the database. "
        f"`lemmata sync` {'judges' if path.startswith(PROOFS) else 'registers'} it; if it is not wanted, delete it."
        for path in strays
    )
    yield from _some("files", "warning", texts)

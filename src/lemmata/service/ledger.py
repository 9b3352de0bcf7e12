"""Keeps the workspace's files and its lock in step with the database.

The database is written first. Whatever a crash leaves out of the files is put back from there.
"""

import hashlib
import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlmodel import Session

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.files import stamp, write_atomically
from lemmata.layout import PROOFS, STATEMENT_PREFIX, Workspace, path_of, without_bom
from lemmata.service import lock
from lemmata.service.lock import DefinitionLine, Line, ProofLine, StatementLine
from lemmata.store import bulk, queries
from lemmata.store.database import Database
from lemmata.store.tables import Module, Submission

log = logging.getLogger(__name__)


def digest_of(content: bytes) -> str:
    """The hash of a file as Lean reads it."""
    return hashlib.sha256(without_bom(content)).hexdigest()


def _digest_of_file(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return digest_of(file.read())


def proof_path(target: str, sha256: str, disproof: bool) -> str:
    return f"{PROOFS}/{target.removeprefix(STATEMENT_PREFIX)}/{'disproof' if disproof else 'proof'}_{sha256[:12]}.lean"


def _line(session: Session, row: Module | Submission, content: bytes) -> Line:
    if isinstance(row, Module):
        return module_line(row)
    return proof_line(row, content, session.get_one(Module, row.theorem_id).module, queries.order_of(session, row.id))


def module_line(row: Module) -> Line:
    kind = StatementLine if row.kind == "problem" else DefinitionLine
    place = path_of(row.module), row.sha256, lock.FORMAT
    return kind(*place, row.uid, row.name, row.meaning, row.version, row.replaced_by, row.deprecated_at is not None)


def proof_line(row: Submission, content: bytes, target: str, order: int) -> Line:
    return ProofLine(
        path=str(row.path),
        sha256=digest_of(content),
        format=lock.FORMAT,
        target=target,
        order=order,
        children=tuple(row.details["child_modules"]),
        disproof=row.proof_type == "disprove",
        deprecated=row.deprecated_at is not None,
        stale=row.stale_reason if row.stale_reason in ("broken", "restated") else "",
    )


def _replace(path: Path, content: bytes) -> None:
    """Under the write lock."""
    write_atomically(path, content, sole_writer=True)


def _is_marked(line: Line) -> bool:
    return line.deprecated or bool(line.stale if isinstance(line, ProofLine) else line.replaced_by)


def _content(session: Session, row: Module | Submission) -> bytes:
    return without_bom(queries.content(session, row.sha256))


class Ledger:
    def __init__(self, workspace: Workspace, database: Database) -> None:
        self._root, self._lock_file, self._set_aside = workspace.root, workspace.lock_file, workspace.set_aside
        self._database = database
        self._lines: dict[str, Line] = {}
        self._rows: dict[str, tuple[type[Module] | type[Submission], int]] = {}
        """The row behind each line that this server has taken in."""
        self._last_order = self._batches = 0
        self._rewrite_due = False
        self._lock_stamp: object = "unread"
        self._intact: dict[str, object] = {}
        self.is_behind = False

    def refresh(self) -> None:
        """Reads the lock if something else wrote it, and adds the lines that it lacks."""
        if stamp(self._lock_file) == self._lock_stamp:
            return
        with self._database.write_lock:
            if stamp(self._lock_file) == self._lock_stamp:
                return
            self._lines = lock.read_lock(self._lock_file)
            orders = (line.order for line in self._lines.values() if isinstance(line, ProofLine))
            with self._database.reading() as session:
                self._last_order = max([queries.last_order(session), *orders])
                self._write(session, [self._row(session, path) for path in self._match_rows(session)])

    def _match_rows(self, session: Session) -> list[str]:
        """Finds the row behind each line. Gives the paths whose lines are missing or may be out of date."""
        self._rows, suspect = {}, []
        for id, module, meaning, marked in queries.module_files(session):
            self._rows[path := path_of(module)] = (Module, id)
            line = self._lines.get(path)
            if marked or not isinstance(line, DefinitionLine) or _is_marked(line) or line.meaning != meaning:
                suspect.append(path)
        for id, path, marked in queries.proof_files(session):
            self._rows[path] = (Submission, id)
            if marked or path not in self._lines or _is_marked(self._lines[path]):
                suspect.append(path)
        return suspect

    def line_for(self, path: str) -> Line | None:
        self.refresh()
        return self._lines.get(path)

    def next_order(self) -> int:
        self._last_order += 1
        return self._last_order

    def enter(self, rows: Sequence[Module | Submission]) -> None:
        """Writes the files and the lines of rows that have been committed."""
        filed = [row for row in rows if isinstance(row, Module) or (row.path and row.stale_reason != "superseded")]
        if not filed:
            return
        with self._database.write_lock, self._database.reading() as session:
            try:
                self.refresh()
                self._write(session, filed)
            except (OSError, BadInput) as error:
                log.warning("the workspace's files are behind the database", extra={"cause": str(error)})
                self.fall_behind()

    def fall_behind(self) -> None:
        """The database may have rows whose files were not written."""
        self._lock_stamp, self.is_behind = "unread", True

    def catch_up(self) -> None:
        with self._database.write_lock:
            self._lock_stamp = "unread"
            self.refresh()
            self.is_behind = False

    @property
    def is_in_batch(self) -> bool:
        return bool(self._batches)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """For many changes to lines that exist: the lock is written anew once, at the end."""
        with self._database.write_lock:
            self._batches += 1
        try:
            yield
        finally:
            with self._database.write_lock, self._database.reading() as session:
                self._batches -= 1
                self.refresh()
                self._write(session, [])

    def remove(self, path: str) -> str:
        """Takes a withdrawn file out of the workspace. Gives where it is kept."""
        with self._database.write_lock:
            self.refresh()
            kept = self._set_aside(path) if (self._root / path).exists() else ""
            (self._root / path).unlink(missing_ok=True)
            self._lines.pop(path, None)
            self._rows.pop(path, None)
            _replace(self._lock_file, lock.encode(list(self._lines.values())))
            self._lock_stamp = stamp(self._lock_file)
        return kept

    def _is_taken_in(self, line: Line) -> bool:
        return line.path in self._rows or (isinstance(line, ProofLine) and line.stale == "broken")

    def _is_outdated(self, line: Line | None) -> bool:
        if isinstance(line, ProofLine):
            return bool(line.stale) or self._is_outdated(self._lines.get(path_of(line.target)))
        return bool(line and line.replaced_by)

    def files(self) -> list[wire.RegisteredFile]:
        with self._database.write_lock:
            self.refresh()
            return [
                wire.RegisteredFile(
                    path, line.sha256, getattr(line, "target", ""), self._is_outdated(line), self._is_taken_in(line)
                )
                for path, line in self._lines.items()
            ]

    def unsynced(self) -> int:
        with self._database.write_lock:
            self.refresh()
            lines = (self._lines[path] for path in self._lines.keys() - self._rows.keys())
            return sum(not self._is_outdated(line) for line in lines)

    def drift(self, paths: Iterable[str] | None = None) -> list[wire.Drift]:
        """The files, of all or of these, that are not as they were registered."""
        self.refresh()
        found, root = [], f"{self._root}/"  # joining `Path`s takes longer than looking at the files
        stamps = ((path, stamp(root + path)) for path in (list(self._lines) if paths is None else paths))
        unsure = {path: now for path, now in stamps if path in self._lines and now != self._intact.get(path, "")}
        for path, expected in self._expected(unsure).items():
            if (current := unsure[path]) is not None and _digest_of_file(root + path) == expected:
                self._intact[path] = current
                continue
            fix = "Run `lemmata sync --restore`" if path in self._rows else "Take it from git"
            problem = "is missing" if current is None else "has been edited"
            text = f"{path} {problem}. Only its registered text counts. {fix} to get that back."
            found.append(wire.Drift(path, "missing" if current is None else "edited", text))
        return found

    def restore(self) -> wire.Restored:
        """Puts every registered file back. An edited one is copied aside first."""
        restored, backups = [], []
        with self._database.write_lock, self._database.reading() as session:
            for drift in self.drift():
                if drift.path not in self._rows:
                    continue
                if drift.problem == "edited":
                    backups.append(self._set_aside(drift.path))
                _replace(self._root / drift.path, _content(session, self._row(session, drift.path)))
                restored.append(drift.path)
        return wire.Restored(restored, backups)

    def _expected(self, paths: Collection[str]) -> dict[str, str]:
        """The database has the last word on a statement, since its text is what gets checked."""
        expected = {path: self._lines[path].sha256 for path in paths}
        modules = {row[1]: path for path in paths if (row := self._rows.get(path)) and row[0] is Module}
        if modules:
            with self._database.reading() as session:
                expected |= {modules[id]: sha256 for id, sha256 in bulk.module_hashes(session, modules)}
        return expected

    def _row(self, session: Session, path: str) -> Module | Submission:
        table, id = self._rows[path]
        return session.get_one(Module, id) if table is Module else session.get_one(Submission, id)

    def _write(self, session: Session, rows: Sequence[Module | Submission]) -> None:
        new, rewrite = [], False
        for row in rows:
            content = _content(session, row)
            line = _line(session, row, content)
            file = self._root / line.path
            # An edit made in the meantime is left alone, and is reported as drift.
            if not file.exists() or ((found := file.read_bytes()) != content and without_bom(found) == content):
                _replace(file, content)
            self._rows[line.path] = (type(row), row.id)
            if line.path not in self._lines:
                new.append(line)
            rewrite |= self._lines.get(line.path, line) != line
            self._lines[line.path] = line
        self._rewrite_due |= rewrite
        if self._rewrite_due and not self._batches:
            _replace(self._lock_file, lock.encode(list(self._lines.values())))
            self._rewrite_due = False
        elif new:
            _append(self._lock_file, lock.encode(new))
        self._lock_stamp = stamp(self._lock_file)


def _append(path: Path, lines: bytes) -> None:
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            lines = b"\n" + lines
        if file.write(lines) != len(lines):  # the disk is full, and half a line would spoil the file
            file.truncate(size)
            raise OSError(f"{path} could not be written in full")

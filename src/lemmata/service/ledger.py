"""Keeps the workspace's files and its lock in step with the database.

The database is written first. Whatever a crash leaves out of the files is put back from there.
"""

import hashlib
import logging
import os
from collections.abc import Iterable
from pathlib import Path

from sqlmodel import Session

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.files import stamp, write_atomically
from lemmata.layout import PROOFS, STATEMENT_PREFIX, Workspace, path_of, without_bom
from lemmata.service import lock
from lemmata.service.lock import DefinitionLine, Line, ProofLine, StatementLine
from lemmata.store import queries
from lemmata.store.database import Database
from lemmata.store.tables import Module, Submission

log = logging.getLogger(__name__)


def digest_of(content: bytes) -> str:
    """The hash of a file as Lean reads it."""
    return hashlib.sha256(without_bom(content)).hexdigest()


def proof_path(target: str, sha256: str, disproof: bool) -> str:
    return f"{PROOFS}/{target.removeprefix(STATEMENT_PREFIX)}/{'disproof' if disproof else 'proof'}_{sha256[:12]}.lean"


def _entry(session: Session, row: Module | Submission) -> tuple[Line, bytes]:
    content = without_bom(queries.content(session, row.sha256))
    if isinstance(row, Module):
        kind = StatementLine if row.kind == "problem" else DefinitionLine
        return kind(path_of(row.module), row.sha256, row.uid, lock.FORMAT, row.name, row.meaning), content
    target, order = session.get_one(Module, row.theorem_id).module, queries.order_of(session, row.id)
    disproof = row.proof_type == "disprove"
    return ProofLine(str(row.path), digest_of(content), row.uid, lock.FORMAT, target, order, disproof), content


class Ledger:
    def __init__(self, workspace: Workspace, database: Database) -> None:
        self._root, self._lock_file, self._backups = (
            workspace.root,
            workspace.lock_file,
            workspace.state / "edited",
        )
        self._database = database
        self._lines: dict[str, Line] = {}
        self._rows: dict[str, tuple[type[Module] | type[Submission], int]] = {}
        """The row behind each line that this server has taken in."""
        self._last_order = 0
        self._lock_stamp: object = "unread"
        self._intact: dict[str, object] = {}

    def refresh(self) -> None:
        """Reads the lock if something else wrote it, and adds the lines that it lacks."""
        with self._database.write_lock:
            if stamp(self._lock_file) == self._lock_stamp:
                return
            self._lines = lock.read_lock(self._lock_file)
            with self._database.reading() as session:
                self._rows = {path_of(module): (Module, id) for id, module in queries.module_files(session)}
                self._rows |= {path: (Submission, id) for id, path in queries.proof_files(session)}
                missing = [self._row(session, path) for path in self._rows if path not in self._lines]
                self._write(session, missing)
            orders = (line.order for line in self._lines.values() if isinstance(line, ProofLine))
            self._last_order = max(orders, default=0)

    def line_for(self, path: str) -> Line | None:
        self.refresh()
        return self._lines.get(path)

    def next_order(self) -> int:
        self._last_order += 1
        return self._last_order

    def enter(self, row: Module | Submission) -> None:
        """Writes the file and the line of a row that has been committed."""
        with self._database.write_lock, self._database.reading() as session:
            try:
                self.refresh()
                self._write(session, [row])
            except (OSError, BadInput):
                log.exception("the workspace's files are behind the database")
                self._lock_stamp = "unread"

    def files(self) -> list[wire.RegisteredFile]:
        with self._database.write_lock:
            self.refresh()
            return [
                wire.RegisteredFile(path, line.sha256, getattr(line, "target", ""), path in self._rows)
                for path, line in self._lines.items()
            ]

    def unsynced(self) -> int:
        self.refresh()
        return len(self._lines) - len(self._rows)

    def drift(self, paths: Iterable[str] | None = None) -> list[wire.Drift]:
        """The files, of all or of these, that are not as they were registered."""
        self.refresh()
        found = []
        for path in list(self._lines) if paths is None else paths:
            current = stamp(self._root / path)
            if path not in self._lines or (current is not None and current == self._intact.get(path)):
                continue
            if current is not None and digest_of((self._root / path).read_bytes()) == self._expected(path):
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
                    edited = (self._root / drift.path).read_bytes()
                    backups.append(self._backups / digest_of(edited)[:12] / drift.path)
                    write_atomically(backups[-1], edited)
                write_atomically(self._root / drift.path, _entry(session, self._row(session, drift.path))[1])
                restored.append(drift.path)
        return wire.Restored(restored, [str(path.relative_to(self._root)) for path in backups])

    def _expected(self, path: str) -> str:
        """The database has the last word on a statement, since its text is what gets checked."""
        if self._rows.get(path, (None,))[0] is not Module:
            return self._lines[path].sha256
        with self._database.reading() as session:
            return self._row(session, path).sha256

    def _row(self, session: Session, path: str) -> Module | Submission:
        table, id = self._rows[path]
        return session.get_one(Module, id) if table is Module else session.get_one(Submission, id)

    def _write(self, session: Session, rows: list[Module | Submission]) -> None:
        new = []
        for row in rows:
            line, content = _entry(session, row)
            file = self._root / line.path
            # An edit made in the meantime is left alone, and is reported as drift.
            if not file.exists() or ((found := file.read_bytes()) != content and without_bom(found) == content):
                write_atomically(file, content)
            self._rows[line.path] = (type(row), row.id)
            if self._lines.setdefault(line.path, line) is line:
                new.append(line)
        if new:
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

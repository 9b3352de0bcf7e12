"""Keeps the workspace's files and its lock in step with the database.

The database is written first, and whatever a crash leaves out of the files is written from there. What git changes
afterwards is followed: the graph is that of the tree.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace
from sqlmodel import Session

from lemmata import case_clashes, wire
from lemmata.errors import LemmataError, naming_access_errors
from lemmata.files import stamp, write_atomically
from lemmata.layout import Workspace, path_of, without_bom
from lemmata.service.core import lockfile, set_aside
from lemmata.service.core.differences import Differences, Key
from lemmata.service.core.entries import Entry, entry_of, has_file, row_with
from lemmata.service.core.lockfile import Line, ProofLine, digest_of
from lemmata.service.core.outages import OUTAGES, Postponed, cause_of
from lemmata.store import aside_queries, bulk, file_queries, queries
from lemmata.store.database import Database, on_commit
from lemmata.store.tables import Module, SetAside, Submission

_SETTLE_SECONDS = 0.1
"""Git deletes a file and then writes it, so a lock is acted on only once it has stayed the same for this long."""

log = logging.getLogger(__name__)


def _digest_of_file(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return digest_of(file.read())


def _replace(path: Path, content: bytes) -> None:
    """Replaces a file in one step. The caller holds the write lock."""
    write_atomically(path, content, sole_writer=True)


def _updated(listed: Line, last: Line | None, due: Line) -> Line:
    """Returns the tree's line, with what has changed in the database since the `last` was written.

    Two clones that register one file give it two ids, and the tree keeps its own.
    """
    if type(listed) is not type(due):
        return due
    changed = (key for key in due.__struct_fields__ if not last or getattr(last, key) != getattr(due, key))
    return replace(listed, **{key: getattr(due, key) for key in changed if key != "id"})


class Ledger:
    def __init__(
        self, workspace: Workspace, database: Database, forget: Callable[[str], None], is_served: bool = False
    ) -> None:
        """Reads nothing yet. `forget` is told of each module that leaves the graph, returns to it or is marked."""
        self._root, self._lock_file, self._set_aside = workspace.root, workspace.lock_file, workspace.set_aside
        self._written_file, self._ask_first = workspace.written_lines, workspace.ask_first
        self._database, self._forget, self._is_served = database, forget, is_served
        self._lines: dict[str, Line] = {}
        self._rows: dict[str, Key] = {}
        """The row behind each line that this server has taken in."""
        self._written: dict[str, Line] = {}
        """Each of those rows as the tree was last told of it."""
        self._unrecorded: list[Line] = []
        """The lines of `_written` that go into its file once the lock has them."""
        self._aside: Sequence[SetAside] = ()
        self._aside_hashes: set[str] = set()
        self._completed: dict[str, str] = {}
        self._overtaken: set[str] = set()
        """Hashes of files that were being taken in from the lock when a checkout took them away."""
        self._last_order = self._batches = 0
        self._rewrite_due = self._is_loaded = False
        self._lock_stamp: object = "unread"
        self._looked_at: object = "unread"
        self._intact: dict[str, object] = {}
        self.is_behind = False
        self.changes = 0
        """How often it has changed the graph to follow the tree."""
        self.has_returned = True
        """Whether modules may have come back that submissions wait for."""
        self.warnings: list[str] = []
        """Why files that are due have not been written, for whoever has sent one."""
        self.question = ""
        """What an admin must decide before the graph or the tree changes again."""

    @property
    def lock_has_changed(self) -> bool:
        return stamp(self._lock_file) not in (self._lock_stamp, self._looked_at)

    def look(self) -> None:
        """Follows a checkout, if there has been one. A lock that cannot be read leaves the graph as it is."""
        if self.lock_has_changed:
            found = stamp(self._lock_file)
            try:
                if self._is_loaded or _bytes_of(self._lock_file) != _bytes_of(self._written_file):
                    self.refresh()
            except OUTAGES:
                return
            except (LemmataError, OSError):
                pass
            self._looked_at = found if stamp(self._lock_file) == found else "unread"

    def require_settled(self) -> None:
        """Puts off work that would add to the graph, while it is not known what the graph is."""
        try:
            with naming_access_errors():
                self.refresh()
        except LemmataError as error:
            raise Postponed(str(error)) from None
        if self.question:
            raise Postponed(self.question)

    def refresh(self) -> bool:
        """Reads the lock if something else wrote it, and returns whether it did. Not inside a writing transaction."""
        if stamp(self._lock_file) == self._lock_stamp:
            return False
        with self._database.write_lock:
            if is_new := stamp(self._lock_file) != self._lock_stamp:
                self._reread()
            return is_new

    def _compare(self, keep: bool) -> tuple[object, dict[str, Line], dict[str, Line] | None, Differences]:
        while True:
            seen = stamp(self._lock_file)
            lines, written = lockfile.read_lock(self._lock_file), lockfile.read_written(self._written_file)
            case_clashes.require_apart(self._root, lines)  # in such a clone, a file may have another's text
            if seen is None and written is None:  # a database that has never had files here
                written = {}
            with self._database.reading() as session:
                found = Differences(session, lines, written, keep)
            if found.changes_graph or found.unwritten:
                time.sleep(_SETTLE_SECONDS)
            if stamp(self._lock_file) == seen:
                return seen, lines, written, found

    def _reread(self, agreed: bool = False, keep: bool = False) -> None:
        self._lock_stamp = "unread"
        seen, lines, written, found = self._compare(keep)
        self.question = ""
        if found.losses and not agreed and (self._is_served or self._ask_first.exists()):
            self._ask_first.touch()
            self.question = (
                f"{self._lock_file.name} lacks {found.losses:,} of the graph's files or marks, as after a checkout. "
                "Submissions wait until an admin switches back, runs `lemmata sync --restore` to write them again, "
                "or runs `lemmata sync --set-aside` to go on without them."
            )
        elif found.changes_graph:
            self._follow(found, lines)
            with self._database.reading() as session:
                found = Differences(session, lines, found.written if written is None else written, keep)
        with self._database.reading() as session:
            self._take_note(session, lines, found)
            self._lock_stamp, self._is_loaded = seen, True
            if self.question:
                return
            try:
                if withdrawn := self._half_withdrawn(session, written or {}):
                    self._drop(withdrawn)
                self._record_all()
                rows = [row_with(session, self._rows[path]) for path in dict.fromkeys(found.unwritten)]
                self._write(entry_of(session, row) for row in rows)
            except BaseException:
                self.fall_behind()
                raise
        self._ask_first.unlink(missing_ok=True)
        self.warnings = []

    def _follow(self, found: Differences, lines: dict[str, Line]) -> None:
        with self._changing() as (session, change):
            rows = [row_with(session, key) for key in sorted(found.leaving, key=lambda key: -key[1])]
            for row, line in [(row, entry_of(session, row).line) for row in rows]:
                change.take_out(row, line, found.leaving[type(row), row.id])
            for key, marks in found.marks.items():
                change.mark(row_with(session, key), marks)
            for record in found.returning:
                change.put_back(record, None if record.is_superseded else lines[record.path])
        log.info("followed the lock", extra={"set_aside": len(found.leaving), "back": len(found.returning)})

    @contextmanager
    def _changing(self) -> Iterator[tuple[Session, set_aside.Change]]:
        self._lock_stamp = self._looked_at = "unread"
        self.changes += 1
        change = None
        try:
            with self._database.writing() as session:
                yield session, (change := set_aside.Change(session))
                change.finish()
        finally:  # a commit that seemed to fail may have been made
            if change:
                for module in change.modules:
                    self._forget(module)
            self.has_returned = True

    def _take_note(self, session: Session, lines: dict[str, Line], found: Differences) -> None:
        if gone := self._lines.keys() - self._rows.keys() - lines.keys():
            self._overtaken |= {self._lines[path].sha256 for path in gone} & aside_queries.pending_hashes(session)
        self._overtaken.difference_update(line.sha256 for line in lines.values())
        self._lines, self._rows, self._written = lines, found.rows, found.written
        self._rewrite_due, self._unrecorded = False, []
        self._aside = aside_queries.set_aside(session)
        away = [lockfile.decode(record.line) for record in self._aside]
        self._aside_hashes = {line.sha256 for line in away}
        self._completed = aside_queries.completed_disproofs(session) if away else {}
        orders = (line.order for line in (*lines.values(), *away) if isinstance(line, ProofLine))
        self._last_order = max([queries.last_order(session), *orders])

    def _half_withdrawn(self, session: Session, written: dict[str, Line]) -> list[str]:
        """Returns the lines of withdrawn modules that a crash has left, or a merge has brought back with no file."""
        strays = [self._lines[path] for path in self._lines.keys() - self._rows.keys()]
        withdrawn = file_queries.withdrawn(session) if strays else set()
        return [
            line.path
            for line in strays
            if getattr(line, "id", None) in withdrawn
            and (line.path in written or not (self._root / line.path).exists())
        ]

    def line_for(self, path: str) -> Line | None:
        """Returns the lock's line for a file. Under the write lock no checkout is followed, so the graph is fixed."""
        if not (self._is_loaded and self._database.is_writer()):
            self.refresh()
        return self._lines.get(path)

    def set_aside(self) -> list[SetAside]:
        """Returns what the graph lacks, and `restore` would bring back."""
        with self._database.write_lock:
            self.refresh()
            return set_aside.missing(self._aside, self._written)

    def agree(self) -> None:
        """Sets aside what the tree lacks, now that an admin has agreed to it."""
        with self._database.write_lock:
            self._reread(agreed=True)

    def welcome(self, contents: Iterable[bytes]) -> None:
        """Brings back those of these files that had been set aside, with their verdicts and notes."""
        with suppress(LemmataError, OSError):  # which the job meets in its turn
            self.refresh()
            hashes = set(map(digest_of, contents)) if self._overtaken or self._aside else set()
            self._overtaken -= hashes
            hashes |= {self._completed[sent] for sent in hashes & self._completed.keys()}
            if not (self._aside_hashes.isdisjoint(hashes) or self.question):
                self.take_in_present(hashes)

    def revive(self, sha256: str) -> None:
        """Brings back a file that was set aside, so that registering it again does not make a second row."""
        if sha256 in self._aside_hashes:
            self.take_in_present([sha256])

    def take_in_present(self, hashes: Collection[str] = ()) -> None:
        """Brings back these files, and at one go all that the tree has and the lock lacks."""

        def is_wanted(record: SetAside) -> bool:
            is_sent = not record.replaces and lockfile.decode(record.line).sha256 in hashes
            return is_sent or (self._root / record.path).exists()

        self._bring_back(is_wanted)

    def _is_vacant(self, record: SetAside) -> bool:
        """Returns whether the tree has no other file in its place."""
        sha256, line, file = lockfile.decode(record.line).sha256, self._lines.get(record.path), self._root / record.path
        if line and line.sha256 != sha256:
            return False
        return not file.exists() or digest_of(file.read_bytes()) == sha256

    def _bring_back(self, is_wanted: Callable[[SetAside], bool]) -> list[str]:
        with self._database.write_lock:
            wanted = [record for record in self.set_aside() if is_wanted(record) and self._is_vacant(record)]
            if wanted:
                clashing = case_clashes.clashes(self._root, {*self._lines, *(record.path for record in wanted)})
                wanted = [record for record in wanted if record.path not in clashing]
            with self._database.reading() as session:
                # A module that has another next version by now cannot have this one too.
                rivalled = {id for r in wanted if (id := r.replaces) and session.get_one(Module, id).replaced_by}
                records = set_aside.fitting(session, (record for record in wanted if record.replaces not in rivalled))
            if records:
                with self._changing() as (_, change):
                    for record in records:
                        change.put_back(record)
                self._reread()
            return [record.path for record in records]

    def next_order(self) -> int:
        self._last_order += 1
        return self._last_order

    def enter(self, session: Session, *rows: Module | Submission) -> None:
        """Has the rows' files and lines written, as they are now, once the session's transaction is committed."""
        if entries := [entry_of(session, row) for row in rows if has_file(row)]:
            on_commit(session, self._write_committed, entries)

    def enter_submissions(self, session: Session, ids: Collection[int]) -> None:
        """Does as `enter`, for any number of submissions: their files are read after the commit, one at a time."""

        def write() -> None:
            with self._database.reading() as committed:
                rows = queries.by_ids(committed, Submission, ids).values()
                self._write_committed(entry_of(committed, row) for row in rows if has_file(row))

        if ids:
            on_commit(session, write)

    def _write_committed(self, entries: Iterable[Entry]) -> None:
        try:
            # Reading the lock again writes all that is due, and may set these very rows aside.
            if not self.refresh() and not self.question:
                self._write(entries)
        except (OSError, LemmataError) as error:
            log.warning("the workspace's files are behind the database", extra={"cause": str(error)})
            self.warnings = [f"It is recorded, but its file is not written yet. {cause_of(error)}"]
            self.fall_behind()

    def fall_behind(self) -> None:
        """Notes that the database may have rows whose files were not written."""
        self._lock_stamp, self.is_behind = "unread", True

    def catch_up(self) -> None:
        with self._database.write_lock:
            self.is_behind = False
            try:
                self._reread()
            except BaseException:
                self.fall_behind()
                raise

    @property
    def is_in_batch(self) -> bool:
        return bool(self._batches)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Puts off rewriting the lock until the block ends, however many of its lines change."""
        with self._database.write_lock:
            self._batches += 1
        try:
            yield
        finally:
            with self._database.write_lock:
                self._batches -= 1
                if not self.refresh() and not self.question:
                    self._flush([])

    def remove(self, path: str) -> str:
        """Takes a file that has no row out of the workspace. Returns where it is kept."""
        with self._database.write_lock:
            kept = self._set_aside(path) if (self._root / path).exists() else ""
            self.remove_all([path])
        return kept

    def remove_all(self, paths: Collection[str]) -> None:
        """Takes files that have no row out of the workspace. Copies of them are set aside."""
        with self._database.write_lock:
            for path in paths:
                if self._rows.pop(path, None):  # so that it is found to be half withdrawn
                    self._lock_stamp = "unread"
            self.refresh()
            if (
                left := [path for path in paths if path in self._lines and path not in self._rows]
            ) and not self.question:
                self._drop(left)

    def _drop(self, paths: list[str]) -> None:
        for path in paths:
            if (file := self._root / path).exists():
                self._set_aside(path)
                file.unlink()
            del self._lines[path]
        _replace(self._lock_file, lockfile.encode(list(self._lines.values())))
        self._lock_stamp = stamp(self._lock_file)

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
        """Returns the files, of all or of these, that are not as they were registered."""
        if paths is None:
            self.refresh()
        else:  # a check needs no lock
            with suppress(LemmataError):
                self.refresh()
        found, root = [], f"{self._root}/"  # joining `Path`s takes longer than looking at the files
        stamps = ((path, stamp(root + path)) for path in (list(self._lines) if paths is None else paths))
        unsure = {path: now for path, now in stamps if path in self._lines and now != self._intact.get(path, "")}
        for path, expected in self._expected(unsure).items():
            if (current := unsure[path]) is not None and _digest_of_file(root + path) == expected:
                self._intact[path] = current
                continue
            fix = "Have an admin run `lemmata sync --restore`" if path in self._rows else "Take it from git"
            problem = "is missing" if current is None else "has been edited"
            text = f"{path} {problem}. Only its registered text counts. {fix} to get that back."
            found.append(wire.Drift(path, "missing" if current is None else "edited", text))
        return found

    def restore(self) -> wire.Restored:
        """Puts every registered file back, and what was set aside. An edited one is copied aside first."""
        with self._database.write_lock:
            self.refresh()
            before = self._lines.keys() & self._rows.keys()
            if self.question:
                self._reread(agreed=True, keep=True)
            self._bring_back(lambda _: True)
            mended = self._mend_files()
            return wire.Restored([path for path in self._rows if path not in before] + mended.restored, mended.backups)

    def _mend_files(self) -> wire.Restored:
        restored, backups = [], []
        with self._database.reading() as session:
            for drift in self.drift():
                if drift.path not in self._rows:
                    continue
                if drift.problem == "edited":
                    backups.append(self._set_aside(drift.path))
                _replace(self._root / drift.path, entry_of(session, row_with(session, self._rows[drift.path])).content)
                restored.append(drift.path)
        return wire.Restored(restored, backups)

    def _expected(self, paths: Collection[str]) -> dict[str, str]:
        """Returns the hash that each file should have. A statement's is the database's, as that text is checked."""
        expected = {path: self._lines[path].sha256 for path in paths}
        modules = {row[1]: path for path in paths if (row := self._rows.get(path)) and row[0] is Module}
        if modules:
            with self._database.reading() as session:
                expected |= {modules[id]: sha256 for id, sha256 in bulk.module_hashes(session, modules)}
        return expected

    def _write(self, entries: Iterable[Entry]) -> None:
        new, overtaken = [], []
        for key, due, content in entries:
            if due.sha256 in self._overtaken and due.path not in self._lines:
                overtaken.append(due)
                continue
            file = self._root / due.path
            # An edit made in the meantime is left alone, and is reported as drift.
            if not file.exists() or ((found := file.read_bytes()) != content and without_bom(found) == content):
                _replace(file, content)
            listed, last = self._lines.get(due.path), self._written.get(due.path)
            self._lines[due.path] = line = _updated(listed, last, due) if listed else due
            self._rows[due.path], self._written[due.path] = key, due
            if last != due:
                self._unrecorded.append(due)
            if listed is None:
                new.append(line)
            elif listed != line:
                self._rewrite_due = True
        self._flush(new)
        if overtaken:  # the tree has had them, so they are set aside like the rest
            self._overtaken.difference_update(line.sha256 for line in overtaken)
            lockfile.append(self._written_file, overtaken)
            self._reread()

    def _flush(self, new: list[Line]) -> None:
        """Writes the lock and then the record of it, so that a crash can only make a line seem unwritten."""
        if stamp(self._lock_file) != self._lock_stamp:  # git got there first
            return self.fall_behind()
        if self._rewrite_due and not self._batches:
            _replace(self._lock_file, lockfile.encode(list(self._lines.values())))
            self._rewrite_due = False
            self._lock_stamp = stamp(self._lock_file)
        elif new:
            lockfile.append(self._lock_file, new)
            self._lock_stamp = stamp(self._lock_file)
        if self._unrecorded and not self._rewrite_due:
            lockfile.append(self._written_file, self._unrecorded)
            self._unrecorded = []

    def _record_all(self) -> None:
        content = lockfile.encode([self._written[path] for path in self._lines if path in self._written])
        if not self._written_file.exists() or content != self._written_file.read_bytes():
            _replace(self._written_file, content)


def _bytes_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None

"""Tells a checkout from a crash, by comparing three things: the database, the lock, and the lines last written.

What the database has and was never written is still to be written. Every other difference is git's doing.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace
from sqlmodel import Session

from lemmata.layout import path_of
from lemmata.service.core import lockfile, origins, set_aside
from lemmata.service.core.lockfile import DefinitionLine, Line, ProofLine, digest_of
from lemmata.store import aside_queries, queries
from lemmata.store.tables import Module, SetAside, Submission

Key = tuple[type[Module] | type[Submission], int]


def _stored(session: Session) -> Iterator[tuple[Key, str, str, dict[str, Any]]]:
    """Yields each row that has a file, with its path, its hash, and the keys of its line that can change."""
    for id, module, sha256, meaning, replaced_by, deprecated, origin in aside_queries.module_marks(session):
        marks = {"meaning": meaning, "replaced_by": replaced_by, "deprecated": bool(deprecated)}
        yield (Module, id), path_of(module), sha256, marks | {"origin": origins.read(origin)}
    for id, path, sha256, stale, deprecated, order in aside_queries.proof_marks(session):
        marks = {"stale": lockfile.stale_mark(stale), "deprecated": bool(deprecated)}
        yield (Submission, id), path, sha256, marks if order is None else marks | {"order": order}


class Differences:
    def __init__(
        self, session: Session, lines: Mapping[str, Line], written: Mapping[str, Line] | None, keep: bool
    ) -> None:
        """Compares the three. If `written` is None, all counts as written. `keep` rewrites what git has taken away."""
        self._session, self._lines, self._keep = session, lines, keep
        self.rows: dict[str, Key] = {}
        """The rows that stay in the graph."""
        self.written: dict[str, Line] = {}
        """The lines of those rows, as they were last written to the tree."""
        self.unwritten: list[str] = []
        self.marks: dict[Key, dict[str, Any]] = {}
        """What the lock has changed about rows that stay."""
        self.leaving: dict[Key, list[int]] = {}
        """The rows to set aside, each with the modules that it needs."""
        for key, path, sha256, marks in _stored(session):
            last = self._same(written.get(path), key, sha256) if written else None
            if line := self._same(lines.get(path), key, sha256):
                self._compare_marks(key, line, last, marks)
            elif path not in lines and (keep or (written is not None and not last)):
                self.unwritten.append(path)
            else:
                self.leaving[key] = []
            self.rows[path] = key
        if self.leaving:
            self._add_dependents()
        listed = (record for record in aside_queries.set_aside(session) if self._is_listed(record))
        self.returning = set_aside.fitting(session, listed, self.leaving)

    @property
    def changes_graph(self) -> bool:
        return bool(self.leaving or self.returning or self.marks)

    @property
    def losses(self) -> int:
        """How many files, and marks on files, the graph would lose by following the tree."""
        return len(self.leaving) + sum(not all(marks.values()) for marks in self.marks.values())

    def _same(self, line: Line | None, key: Key, sha256: str) -> Line | None:
        """Returns the line if it is for this very file, or else None."""
        if line is None or not isinstance(line, DefinitionLine if key[0] is Module else ProofLine):
            return None
        is_same = line.sha256 == sha256 or line.sha256 == digest_of(queries.content(self._session, sha256))
        return line if is_same else None

    def _is_listed(self, record: SetAside) -> bool:
        if record.is_superseded:
            return True
        line, own = self._lines.get(record.path), lockfile.decode(record.line)
        return line is not None and (type(line), line.sha256) == (type(own), own.sha256)

    def _compare_marks(self, key: Key, line: Line, last: Line | None, marks: dict[str, Any]) -> None:
        told = {}
        for name, value in marks.items():
            if (listed := getattr(line, name)) == value:
                continue
            if (last and getattr(last, name) != value) or (self._keep and not listed):
                self.unwritten.append(line.path)
            elif name == "meaning":  # only `recheck` gives a row another
                told[name] = value
            else:
                self.marks.setdefault(key, {})[name] = listed
        self.written[line.path] = replace(line, **told) if told else line

    def _add_dependents(self) -> None:
        modules = queries.imports_of_modules(self._session)
        ids = {name: id for id, name, _ in modules}

        def consider(key: Key, needs: set[int]) -> None:
            if key in self.leaving or any((Module, id) in self.leaving for id in needs):
                self.leaving[key] = sorted(needs)

        for id, _, imports in modules:
            consider((Module, id), {ids[name] for name in imports if name in ids})
        for id, theorem, imports, children in aside_queries.sketch_uses(self._session):
            used = (*(imports or ()), *(children or ()))
            consider((Submission, id), {theorem, *(ids[name] for name in used if name in ids)})
        self.rows = {path: key for path, key in self.rows.items() if key not in self.leaving}
        self.written = {path: line for path, line in self.written.items() if path in self.rows}
        self.unwritten = [path for path in self.unwritten if path in self.rows]
        self.marks = {key: marks for key, marks in self.marks.items() if key not in self.leaving}

"""The library's declarations, in a SQLite file of their own. It is a cache, whatever the workspace's database.

A declaration's id begins with its cost, so FTS5 gives the cheapest matches first, and stops after a page of them.
"""

import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from lemmata.store import sqlite
from lemmata.store.name_index import folded, trigrams

Column = Literal["name", "summary", "doc", "type"]
_COST_SHIFT = 32
_SCHEMA = """
CREATE TABLE about (version TEXT, last_serial INTEGER);
CREATE TABLE module (id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp TEXT, imports TEXT);
CREATE TABLE declaration (
    id INTEGER PRIMARY KEY, module_id INTEGER, name TEXT, folded TEXT, last TEXT, kind TEXT,
    is_generated INTEGER, is_deprecated INTEGER
);
CREATE INDEX declaration_module ON declaration (module_id);
CREATE INDEX declaration_folded ON declaration (folded);
CREATE INDEX declaration_last ON declaration (last);
-- What `words` was given for a declaration follows from this, and is needed to take it out again.
CREATE TABLE text (id INTEGER PRIMARY KEY, doc TEXT, constants TEXT);
CREATE TABLE printed (id INTEGER PRIMARY KEY, type TEXT, doc TEXT);
CREATE VIRTUAL TABLE words USING fts5(
    name, summary, doc, type, content = '', columnsize = 0, detail = column, tokenize = 'porter ascii'
);
CREATE VIRTUAL TABLE parts USING fts5(
    name, content = '', columnsize = 0, detail = none, tokenize = 'trigram case_sensitive 1'
);
"""
_OF_MODULE = "SELECT id FROM declaration WHERE module_id = ?"


class Entry(NamedTuple):
    """A declaration to be added. A search finds none that is generated."""

    cost: int
    name: str
    kind: str
    doc: str
    constants: Sequence[str]
    is_generated: bool
    is_deprecated: bool


class IndexedModule(NamedTuple):
    name: str
    stamp: str
    imports: Sequence[str]


class Row(NamedTuple):
    id: int
    name: str
    module: str
    kind: str
    is_deprecated: bool
    type: str | None
    """None until it has been printed."""
    doc: str


class Condition(NamedTuple):
    """One of these terms is in one of these columns."""

    columns: Sequence[Column]
    terms: Sequence[str]


Splitter = Callable[[str, str, Sequence[str]], tuple[str, str, str, str]]
"""From a declaration's name, docstring and constants, gives the terms of each `Column`, joined by spaces."""


def cost_of(id: int) -> int:
    return id >> _COST_SHIFT


def last_part(name: str) -> str:
    return name.rpartition(".")[2].casefold()


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'


def _either(condition: Condition) -> str:
    return f"{{{' '.join(condition.columns)}}} : ({' OR '.join(map(_quoted, condition.terms))})"


class LibraryIndex:
    """Any thread may read. Each has a connection of its own."""

    def __init__(self, path: Path, version: str, split: Splitter) -> None:
        """A file of another `version`, or a damaged one, is replaced by an empty one."""
        self._path, self._split = path, split
        self._local = threading.local()
        if sqlite.peek(path, "SELECT version FROM about") != version:
            self.discard()
            self._connection.execute("PRAGMA auto_vacuum = FULL")
            self._connection.execute("PRAGMA journal_mode = WAL")
            self._connection.executescript(_SCHEMA)
            self._connection.execute("INSERT INTO about VALUES (?, 0)", [version])

    def discard(self) -> None:
        for file in sqlite.files_of(self._path):
            file.unlink(missing_ok=True)

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self._path, timeout=60, isolation_level=None)
            for pragma in ("synchronous = NORMAL", "journal_size_limit = 4000000", "cache_size = -16000"):
                connection.execute(f"PRAGMA {pragma}")
            self._local.connection = connection
        found: sqlite3.Connection = self._local.connection
        return found

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    # Writing

    def remove(self, modules: Iterable[str]) -> None:
        with self._writing() as connection:
            for module in modules:
                self._remove(connection, module)

    def _remove(self, connection: sqlite3.Connection, module: str) -> None:
        if not (key := connection.execute("SELECT id FROM module WHERE name = ?", [module]).fetchone()):
            return
        rows = connection.execute(
            "SELECT id, name, doc, constants FROM declaration JOIN text USING (id) "
            "WHERE module_id = ? AND NOT is_generated ORDER BY id",
            key,
        ).fetchall()
        connection.executemany(
            "INSERT INTO words (words, rowid, name, summary, doc, type) VALUES ('delete', ?, ?, ?, ?, ?)",
            ((id, *self._split(name, doc, constants.split("\n"))) for id, name, doc, constants in rows),
        )
        connection.executemany(
            "INSERT INTO parts (parts, rowid, name) VALUES ('delete', ?, ?)",
            ((id, folded(name)) for id, name, _, _ in rows),
        )
        for table in ("text", "printed", "declaration"):
            connection.execute(f"DELETE FROM {table} WHERE id IN ({_OF_MODULE})", key)
        connection.execute("DELETE FROM module WHERE id = ?", key)

    def add(self, modules: Sequence[tuple[IndexedModule, Sequence[Entry]]]) -> None:
        """Adds modules that it does not have, all or none."""
        with self._writing() as connection:
            (serial,) = connection.execute("SELECT last_serial FROM about").fetchone()
            rows = []
            for module, entries in modules:
                values = module.name, module.stamp, "\n".join(module.imports)
                module_id = connection.execute("INSERT INTO module VALUES (NULL, ?, ?, ?)", values).lastrowid
                for entry in entries:
                    serial += 1
                    rows.append(((entry.cost << _COST_SHIFT) + serial, module_id, entry))
            connection.execute("UPDATE about SET last_serial = ?", [serial])
            rows.sort()  # FTS5 writes a new segment whenever an id is less than the one before
            # With generators SQLite lets other threads run between any two rows.
            connection.executemany(
                "INSERT INTO declaration VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    (id, module_id, e.name, folded(e.name), last_part(e.name), e.kind, e.is_generated, e.is_deprecated)
                    for id, module_id, e in rows
                ),
            )
            written = [(id, entry) for id, _, entry in rows if not entry.is_generated]
            connection.executemany(
                "INSERT INTO text VALUES (?, ?, ?)", ((id, e.doc, "\n".join(e.constants)) for id, e in written)
            )
            connection.executemany(
                "INSERT INTO words (rowid, name, summary, doc, type) VALUES (?, ?, ?, ?, ?)",
                ((id, *self._split(e.name, e.doc, e.constants)) for id, e in written),
            )
            connection.executemany(
                "INSERT INTO parts (rowid, name) VALUES (?, ?)", ((id, folded(e.name)) for id, e in written)
            )

    def remember(self, printed: Iterable[tuple[int, str, str]]) -> None:
        """Stores the type and the docstring of each id. No id is used twice, so one that has gone is passed over."""
        with self._writing() as connection:
            connection.executemany(
                "INSERT OR REPLACE INTO printed SELECT id, ?, ? FROM declaration WHERE id = ?",
                ((type, doc, id) for id, type, doc in printed),
            )

    # Reading

    def modules(self) -> dict[str, IndexedModule]:
        rows = self._connection.execute("SELECT name, stamp, imports FROM module")
        return {name: IndexedModule(name, stamp, imports.splitlines()) for name, stamp, imports in rows}

    def _ids(self, query: str, *values: object) -> list[int]:
        return [id for (id,) in self._connection.execute(query, values)]

    def rows(self, ids: Sequence[int]) -> list[Row]:
        """Returns these declarations, in this order."""
        query = (
            "SELECT declaration.id, declaration.name, module.name, kind, is_deprecated, type, "
            "coalesce(printed.doc, text.doc, '') FROM declaration JOIN module ON module.id = module_id "
            "LEFT JOIN text ON text.id = declaration.id LEFT JOIN printed ON printed.id = declaration.id "
            "WHERE declaration.id = ?"
        )
        return [Row(*row) for id in ids for row in self._connection.execute(query, [id])]

    def named(self, name: str) -> list[int]:
        """Returns the declarations of exactly this name, generated or not. Several modules may have one."""
        return self._ids("SELECT id FROM declaration WHERE folded = ? AND name = ? ORDER BY id", folded(name), name)

    def ending_in(self, name: str, limit: int) -> list[int]:
        """Returns those that have this name in some namespace, whatever the case."""
        return self._ids(
            "SELECT id FROM declaration WHERE last = ? AND NOT is_generated AND substr('_' || folded, ?) = ? "
            "ORDER BY id LIMIT ?",
            *(last_part(name), -len(folded(name)) - 1, f"_{folded(name)}", limit),
        )

    def containing(self, parts: Collection[str], limit: int, start_words: bool = False) -> list[int]:
        """Returns those with all of these in their names. One of the parts must have three characters."""
        if not (wanted := {trigram for part in parts for trigram in trigrams(part)}):
            return []
        test = "AND instr('_' || folded, '_' || ?) " if start_words else "AND instr(folded, ?) "
        return self._ids(
            "SELECT parts.rowid FROM parts CROSS JOIN declaration ON id = parts.rowid WHERE parts MATCH ? "
            f"{test * len(parts)}ORDER BY parts.rowid LIMIT ?",
            *(" ".join(map(_quoted, wanted)), *map(folded, parts), limit),
        )

    def matching(self, conditions: Collection[Condition], limit: int) -> list[int]:
        query = " AND ".join(map(_either, conditions))
        return self._ids("SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid LIMIT ?", query, limit)

    def neighbours(self, name: str, limit: int) -> list[int]:
        """Returns those that come just before and after a name, in the order of names and in that of last parts."""
        return [
            id
            for column, value in (("folded", folded(name)), ("last", last_part(name)))
            for side, direction in ((">=", "ASC"), ("<", "DESC"))
            for id in self._ids(
                f"SELECT id FROM declaration WHERE {column} {side} ? AND NOT is_generated "
                f"ORDER BY {column} {direction} LIMIT ?",
                *(value, limit),
            )
        ]

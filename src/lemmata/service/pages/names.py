"""Where the names in a statement or a definition file are defined."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlmodel import Session

from lemmata.graph.tasks import reached
from lemmata.layout import PREFIXES
from lemmata.service.core.project import Project
from lemmata.service.frontier.declarations import passages_in
from lemmata.store import bulk, queries
from lemmata.store.tables import Module

# Lean has said which constants a file uses. This only says how short their names may be there.
_OPENED = re.compile(r"^[ \t]*(?:open|namespace)[ \t](.*)", re.MULTILINE)


class Origin(NamedTuple):
    constant: str
    module: str | None = None
    """The UUID of the definition file that declares it. None for a constant of the library."""
    line: int = 0


def _unambiguous(spellings: Iterable[tuple[str, Origin]]) -> dict[str, Origin]:
    meanings = defaultdict[str, set[Origin]](set)
    for spelling, origin in spellings:
        meanings[spelling].add(origin)
    return {spelling: origins.pop() for spelling, origins in meanings.items() if len(origins) == 1}


def _short_names(origin: Origin, namespaces: set[str]) -> Iterator[tuple[str, Origin]]:
    name = origin.constant
    while "." in name and name.partition(".")[0] in namespaces:
        name = name.partition(".")[2]
        yield name, origin


class Names:
    """Finds the constants that one file's names stand for. A name that could stand for several gets none."""

    def __init__(self, used: Sequence[Origin], in_scope: Mapping[str, Origin], namespaces: set[str]) -> None:
        self._whole = _unambiguous(pair for origin in used for pair in _short_names(origin, namespaces))
        self._whole |= {**in_scope, **{origin.constant: origin for origin in used}}
        self._members = _unambiguous((it.constant.rpartition(".")[2], it) for it in used if "." in it.constant)

    def split(self, dotted: str) -> Iterator[tuple[str, Origin | None]]:
        """Yields the pieces of a name such as `Tree.leaf.size` or `t.size`, each with what it stands for."""
        parts = dotted.split(".", 20)
        length = next((n for n in range(len(parts), 1, -1) if ".".join(parts[:n]) in self._whole), 1)
        head = ".".join(parts[:length])
        yield head, self._whole.get(head)
        for member in parts[length:]:
            yield ".", None
            yield member, self._members.get(member)


def in_modules(project: Project, session: Session, rows: Sequence[Module]) -> dict[int, Names]:
    """Returns the names of each of these modules, by its id."""
    imported = {name for row in rows for name in row.imports if name.startswith(tuple(PREFIXES.values()))}
    imported |= {row.module for row in rows if row.kind == "definition" and not row.withdrawn_at}
    passages = passages_in(project, sorted(imported))
    files = {row.module: row for row in queries.modules_named(session, list(passages), missing_ok=True)}
    texts = bulk.contents(session, {row.sha256 for row in rows})

    def names_in(row: Module) -> Names:
        scope = reached([row.module, *row.imports], lambda name: files[name].imports if name in files else ())
        in_scope = {
            passage.name: Origin(passage.name, files[name].uid, passage.first_line)
            for name in scope
            if name in files
            for passage in passages[name]
        }
        constants = {*row.constants, *(name for passage in passages.get(row.module, ()) for name in passage.uses)}
        opened = " ".join(_OPENED.findall(texts[row.sha256].decode()))
        namespaces = {*opened.replace(".", " ").split(), *row.name.split(".")[:-1]}
        return Names([in_scope.get(name, Origin(name)) for name in constants], in_scope, namespaces)

    return {row.id: names_in(row) for row in rows}

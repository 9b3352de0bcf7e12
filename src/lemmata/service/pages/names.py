"""Where the names in a statement or a definition file are defined."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlmodel import Session

from lemmata.graph.tasks import reached
from lemmata.layout import PREFIXES
from lemmata.service.core.project import Project
from lemmata.service.frontier.declarations import Declaration, by_constant, passages_in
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


def _spellings(origin: Origin, namespaces: Collection[str]) -> Iterator[tuple[str, Origin]]:
    name = origin.constant
    yield name, origin
    while "." in name and name.partition(".")[0] in namespaces:
        name = name.partition(".")[2]
        yield name, origin


class Names:
    """Finds the constants that one text's names stand for. A name that could stand for several gets none."""

    def __init__(self, used: Sequence[Origin], namespaces: Collection[str] = ()) -> None:
        self._whole = _unambiguous(pair for origin in used for pair in _spellings(origin, namespaces))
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


@dataclass(frozen=True)
class ModuleNames:
    """The names in each text of a module. Only a constant that Lean says the text uses is among them."""

    _used: Sequence[Origin]
    _namespaces: Collection[str]
    _in_scope: Mapping[str, Origin]
    _declarations: Mapping[str, Declaration]

    def in_source(self) -> Names:
        return Names(self._used, self._namespaces)

    def in_printed_statement(self) -> Names:
        """The judge prints whole names."""
        return Names(self._used)

    def in_printed_definition(self, name: str) -> Names:
        """Lean has noted only the workspace's constants in a definition. The library's are the statement's."""
        uses = self._declarations[name].uses if name in self._declarations else []
        ours = [self._in_scope[it] for it in (name, *uses) if it in self._in_scope]
        return Names([*ours, *(origin for origin in self._used if origin.module is None)])


def in_modules(project: Project, session: Session, rows: Sequence[Module]) -> dict[int, ModuleNames]:
    """Returns the names of each of these modules, by its id."""
    imported = {name for row in rows for name in row.imports if name.startswith(tuple(PREFIXES.values()))}
    imported |= {row.module for row in rows if row.kind == "definition" and not row.withdrawn_at}
    passages = passages_in(project, sorted(imported))
    files = {row.module: row for row in queries.modules_named(session, list(passages), missing_ok=True)}
    texts = bulk.contents(session, {row.sha256 for row in rows})
    declarations = by_constant(passages)

    def names_in(row: Module) -> ModuleNames:
        scope = reached([row.module, *row.imports], lambda name: files[name].imports if name in files else ())
        in_scope = {
            passage.name: Origin(passage.name, files[name].uid, passage.first_line)
            for name in scope
            if name in files
            for passage in passages[name]
        }
        own = (name for passage in passages.get(row.module, ()) for name in (passage.name, *passage.uses))
        used = [in_scope.get(name, Origin(name)) for name in {*row.constants, *own}]
        opened = " ".join(_OPENED.findall(texts[row.sha256].decode()))
        namespaces = {*opened.replace(".", " ").split(), *row.name.split(".")[:-1]}
        return ModuleNames(used, namespaces, in_scope, declarations)

    return {row.id: names_in(row) for row in rows}

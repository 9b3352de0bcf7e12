"""What `pull` fetches: registered files, the project's own library files that they import, and its Lake files."""

import base64
import hashlib
from collections.abc import Iterable
from pathlib import Path

from sqlmodel import Session

from lemmata import wire
from lemmata.errors import NotFound
from lemmata.layout import path_of
from lemmata.lean.library import CONFIGURATION
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.names import joined, root_of
from lemmata.lean.verdict import Rejection
from lemmata.service.core.project import Project
from lemmata.store import bulk, queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module

_ANSWER_BYTES = 4 * 2**20
_SHORT_BYTES = 2**15
"""Files up to this size are read together. A longer one is read only if the answer has room for it."""
_UNLIMITED = 2**31


def _with_imports(session: Session, theorem: Module) -> list[Module]:
    """Returns a theorem, the statements that sketches under it use, and all that those import."""
    sketches = GraphStore(session).descendants(theorem.id, _UNLIMITED, _UNLIMITED).sketches
    layer = list(queries.by_ids(session, Module, {theorem.id, *(c for s in sketches for c in s.children)}).values())
    found: dict[str, Module] = {}
    while layer:
        found |= {module.module: module for module in layer}
        wanted = {name for module in layer for name in module.imports} - found.keys()
        layer = queries.modules_named(session, sorted(wanted), missing_ok=True)
    return list(found.values())


def _own_library(project: Project, imports: Iterable[str]) -> dict[str, wire.SourceFile]:
    """Returns the project's own library files for these imports. Lake fetches a dependency's by the manifest."""
    wanted = sorted(name for name in imports if root_of(name) not in WORKSPACE_ROOTS and joined(name.split(".")))
    if not wanted:
        return {}
    try:
        with project.lean.checker() as checker:
            _, sources = checker.machinery.library.outline(wanted)
    except Rejection:
        return {}
    root, found = project.workspace.root, {}
    for module, source in sources.items():
        if (path := Path(source.path)).is_relative_to(root) and not path.relative_to(root).parts[0].startswith("."):
            found[module] = wire.SourceFile(module, path.relative_to(root).as_posix(), source.sha256, "library")
    return found


def listing(project: Project, reference: str | None) -> wire.Sources:
    with project.database.reading() as session:
        if reference:
            rows = [(m.module, m.sha256, m.imports) for m in _with_imports(session, project.module(session, reference))]
        else:
            rows = list(queries.module_sources(session))
    configuration = [
        wire.SourceFile(name, name, hashlib.sha256(path.read_bytes()).hexdigest(), "configuration")
        for name in CONFIGURATION
        if (path := project.workspace.root / name).is_file()
    ]
    library = _own_library(project, {name for _, _, imports in rows for name in imports})
    registered = [wire.SourceFile(module, path_of(module), sha256, "registered") for module, sha256, _ in rows]
    return wire.Sources([*configuration, *library.values(), *registered])


def _content(project: Project, session: Session, name: str, library: dict[str, wire.SourceFile]) -> bytes:
    if module := queries.module_named(session, name):
        return queries.content(session, module.sha256)
    path = name if name in CONFIGURATION else library[name].path if name in library else None
    if path is None or not (project.workspace.root / path).is_file():
        raise NotFound(f"`{name[:200]}` is not a registered module, nor a file of this Lake project.")
    return (project.workspace.root / path).read_bytes()


def contents(project: Project, names: list[str]) -> wire.Contents:
    library, found, size = _own_library(project, set(names).difference(CONFIGURATION)), [], 0
    with project.database.reading() as session:
        short = bulk.module_texts(session, names, _SHORT_BYTES)
        for name in names:
            found.append(base64.b64encode(short.get(name) or _content(project, session, name, library)).decode())
            if (size := size + len(found[-1])) > _ANSWER_BYTES:
                break
    return wire.Contents(found)

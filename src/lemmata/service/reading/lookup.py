"""`lookup`: finds one declaration by its full name, among the statements, the definition files or the library."""

import logging
from collections.abc import Sequence

from lemmata import wire
from lemmata.errors import NotFound
from lemmata.layout import spellings
from lemmata.lean import declarations
from lemmata.lean.verdict import Rejection
from lemmata.service.core.project import Project
from lemmata.service.reading import library_ranking, terms, theorems
from lemmata.service.reading.library import Snapshot, import_line
from lemmata.store import name_index, queries, text_index
from lemmata.store.tables import Module

_MOST_FILES = 50
_NEAR_NAMES = 5

log = logging.getLogger(__name__)


def statement(project: Project, name: str) -> wire.Declaration | None:
    with project.reading() as session:
        row = queries.find_module(session, name)
        if row is None or row.kind != "problem" or row.name not in spellings(name):
            return None
        [summary] = theorems.summaries(session, [row])
    return wire.Declaration(
        name=row.name,
        type=row.type,
        module=row.module,
        doc=row.prose,
        kind="theorem",
        import_line=import_line(row.module),
        deprecated=row.deprecated_at is not None,
        status=summary.status,
    )


def files_likely_to_declare(project: Project, name: str) -> list[Module]:
    """Returns the definition files that have each component of a name, and seem to declare one."""
    return _definition_files(project, [[term, *name_index.mentioning(name)] for term in name_index.declaring(name)])


def files_that_may_declare(project: Project, name: str) -> list[Module]:
    """Returns more definition files, for a name that a macro declares or Lean makes up, such as `instReprTree`."""
    starts = [place for place, letter in enumerate(name) if letter.isupper()]
    pieces = [name, *terms.terms_in(name), *(name[start:] for start in starts)]
    declaring = name_index.declaring(" ".join(pieces))
    return _definition_files(project, [name_index.mentioning(name), *([term] for term in dict.fromkeys(declaring))])


def _definition_files(project: Project, choices: Sequence[Sequence[str]]) -> list[Module]:
    """Returns the files that have all the terms of some choice. Those of the rarest choice come first."""
    files = queries.discoverable("definition", include_deprecated=True)
    with project.database.reading() as session:
        found = [
            session.exec(text_index.NAMES.narrow(files, Module.id, wanted).limit(_MOST_FILES)).all()
            for wanted in choices[: terms.MAX_WORDS]
            if wanted
        ]
    return list({row.id: row for rows in sorted(found, key=len) for row in rows}.values())[:_MOST_FILES]


class Definitions:
    """What the definition files declare. Listing a file runs its code, so that is done in a job, and remembered."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._listed: dict[int, tuple[str, dict[str, wire.Declaration]]] = {}
        """For a file's id: its meaning, and its declarations."""

    def _known(self, file: Module) -> dict[str, wire.Declaration] | None:
        meaning, declared = self._listed.get(file.id, (None, None))
        return declared if meaning == file.meaning else None

    def must_list(self, files: Sequence[Module], name: str) -> bool:
        """Returns whether `find` needs `list_until` first."""
        for file in files:
            if (declared := self._known(file)) is None:
                return True
            if not declared.keys().isdisjoint(spellings(name)):
                break
        return False

    def list_until(self, files: Sequence[Module], name: str) -> None:
        """Has Lean list these files, up to the first that declares the name."""
        for file in files:
            if self._known(file) is None:
                try:
                    self._listed[file.id] = file.meaning, self._list(file)
                except Rejection as rejection:  # one broken file must not hide the others, or the library
                    log.warning("%s could not be listed: %s", file.module, rejection)
                    if not rejection.retryable:
                        self._listed[file.id] = file.meaning, {}
            if self.find([file], name):
                return

    def _list(self, file: Module) -> dict[str, wire.Declaration]:
        with self._project.lean.checker() as checker:
            checker.machinery.runtime.require("lookup")
            listed = declarations.of_registered(checker, file.module)
        return {
            declared.name: wire.Declaration(
                name=declared.name,
                type=shown.type,
                module=file.module,
                doc=shown.doc,
                kind=declared.kind[:20],
                import_line=import_line(file.module),
                deprecated=declared.is_deprecated,
                status="Definition",
            )
            for declared, shown in listed
            if shown
        }

    def find(self, files: Sequence[Module], name: str) -> wire.Declaration | None:
        known = (self._known(file) or {} for file in files)
        return next((declared[each] for declared in known for each in spellings(name) if each in declared), None)

    def names_in(self, files: Sequence[Module]) -> list[str]:
        return [name for file in files for name in self._known(file) or ()]


def unknown(project: Project, library: Snapshot, name: str, defined: Sequence[str]) -> NotFound:
    """Returns the error for a name that nothing declares. `defined` are names from definition files."""
    with project.database.reading() as session:
        candidates = [*defined[:2000], *queries.names_near(session, name), *library.names_near(name)]
        if terms_of_end := name_index.in_name(name[len(name) // 2 :]):
            ends_alike = text_index.NAMES.narrow(queries.discoverable("problem"), Module.id, terms_of_end)
            candidates += [row.name for row in session.exec(ends_alike.limit(_MOST_FILES))]
    near = ", ".join(f"`{each[:200]}`" for each in library_ranking.closest(name, candidates, _NEAR_NAMES))
    hint = f"Did you mean {near}?" if near else "`lemmata search --library` goes by words, and by part of a name."
    return NotFound(f"Neither the workspace nor the built library declares `{name[:200]}`. {hint}")

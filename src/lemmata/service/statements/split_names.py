"""Names the new statements of a split."""

from collections.abc import Collection, Iterator, Mapping
from itertools import count

from lemmata import case_clashes
from lemmata.layout import STATEMENT_PREFIX, fold, path_of, slug_of
from lemmata.lean.engine import About
from lemmata.lean.holes import Hole
from lemmata.lean.verdict import reject
from lemmata.service.core.project import Project
from lemmata.service.statements.registration import is_usable
from lemmata.store import queries


def is_free(project: Project, module: str, any_case: bool = True) -> bool:
    """Returns whether the database, the lock and the workspace's files all lack this module.

    A name that Lemmata makes up must be free in `any_case`, so that it fits every file system.
    """
    with project.database.reading() as session:
        alike = [row.module for row in queries.modules_alike(session, module)]
    taken = any(
        any_case or other == module or not case_clashes.holds_both(project.workspace.root, other, module)
        for other in alike
    )
    path = path_of(module)
    return not (taken or project.ledger.line_for(path) or (project.workspace.root / path).exists())


class Names:
    """Chooses unused names for the statements of one split.

    A hole in `have key` gets `<parent>_key`, then `<parent>_key_2`. Any other gets `<parent>_part1` and so on.
    """

    def __init__(self, project: Project, parent: About, declared: Collection[str], vacant: Mapping[str, str]) -> None:
        """Takes the parent, and in `declared` the names that the file itself declares.

        `vacant` has the registered names that may be given again, each with the module for its next version.
        """
        self._vacant = vacant
        self._project, self._parent, self._declared = project, parent.name, declared
        self._module = STATEMENT_PREFIX + slug_of(".".join(parent.name_parts))
        self._taken: set[str] = set()

    def _suffixes(self, hole: Hole) -> Iterator[str]:
        name = hole.have_name
        if name and name == slug_of(name) and is_usable(f"{self._module}_{name}_000"):
            if not hole.is_name_imported:
                yield f"_{name}"
            yield from (f"_{name}_{number}" for number in count(2))
        yield from (f"_part{number}" for number in count(1))

    def free_for(self, hole: Hole) -> tuple[str, str]:
        """Returns the first Lean name for this hole's statement that nothing has, and its module."""
        suffixes = self._suffixes(hole)
        while True:
            suffix = next(suffixes)
            name = f"{self._parent[:-1]}{suffix}»" if self._parent.endswith("»") else self._parent + suffix
            if not is_usable(module := self._module + suffix):
                raise reject("unusable_name", self._parent[:200] + suffix)
            if name in self._vacant and fold(self._vacant[name]) not in self._taken:
                return name, self._vacant[name]
            if fold(module) not in self._taken and name not in self._declared and is_free(self._project, module):
                return name, module
            self.take(module)

    def take(self, module: str) -> None:
        self._taken.add(fold(module))

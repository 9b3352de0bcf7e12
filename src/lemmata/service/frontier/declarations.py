"""Quotes the workspace's definitions that a statement mentions, from the files that declare them."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from lemmata.errors import LemmataError
from lemmata.lean.elaboration import Trace
from lemmata.lean.engine import Passage
from lemmata.lean.launcher import HostDied
from lemmata.lean.process import LeanError
from lemmata.lean.verdict import Rejection
from lemmata.service.core.outages import OUTAGES
from lemmata.service.core.project import Project

_READERS = ThreadPoolExecutor(2, thread_name_prefix="passages")
"""After a change of the library the files must be compiled again. However many ask, that takes only these threads."""
_PATIENCE_SECONDS = 10


@dataclass(eq=False)
class Declaration:
    """One command of a definition file. A type's includes its constructors, fields and derived instances."""

    name: str
    module: str
    first_line: int
    last_line: int
    uses: list[str] = field(default_factory=list)

    def text_in(self, source: str) -> str:
        return "\n".join(source.split("\n")[max(self.first_line - 1, 0) : self.last_line]).rstrip()


def passages_in(project: Project, modules: Sequence[str]) -> dict[str, list[Passage]]:
    """Returns what was noted of these files when they were compiled. Empty if that fails now, or is not done soon."""
    if not modules:
        return {}
    reading = _READERS.submit(_read_passages, project, modules)
    try:
        return reading.result(_PATIENCE_SECONDS)
    except TimeoutError:
        reading.cancel()
        return {}


def _read_passages(project: Project, modules: Sequence[str]) -> dict[str, list[Passage]]:
    try:
        with project.lean.checker() as checker:
            stored = checker.modules.stored(checker.modules.scope(tuple(modules)), Trace())
            return {module: compiled.about.passages for module, compiled in stored.items()}
    except OUTAGES:
        raise
    except (Rejection, LeanError, HostDied, LemmataError):
        return {}


def by_constant(passages: Mapping[str, Sequence[Passage]]) -> dict[str, Declaration]:
    found: dict[str, Declaration] = {}
    for module, listed in passages.items():
        around = None
        for passage in sorted(listed, key=lambda each: (each.first_line, -each.last_line, len(each.name))):
            if around is None or passage.last_line > around.last_line:
                around = Declaration(passage.name, module, passage.first_line, passage.last_line)
            around.uses += passage.uses
            found[passage.name] = around
    return found


def mentioned(constants: Sequence[str], passages: Mapping[str, Sequence[Passage]]) -> Iterator[Declaration]:
    """Yields the declarations of these constants, then of those that they use, and so on."""
    declarations, seen, names = by_constant(passages), set[Declaration](), list(constants)
    for name in names:
        if (declaration := declarations.get(name)) and declaration not in seen:
            seen.add(declaration)
            names += declaration.uses
            yield declaration

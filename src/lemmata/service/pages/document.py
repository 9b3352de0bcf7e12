"""The proof as a document: its definitions and lemmas, each after all that it uses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session

from lemmata.layout import DEFINITION_PREFIX
from lemmata.service.core.project import Project
from lemmata.service.pages import details, labels, names
from lemmata.service.pages.argument import Argument, after_what_they_use
from lemmata.store import bulk, queries
from lemmata.store.tables import Module, Submission
from lemmata.wire.pages import Label

ENTRIES_IN_A_PART = 200


@dataclass(frozen=True)
class Citation:
    label: Label
    number: int
    is_goal: bool

    @property
    def part(self) -> int:
        return math.ceil(self.number / ENTRIES_IN_A_PART)

    @property
    def noun(self) -> str:
        return "Definition" if self.label.status == "Definition" else "Theorem" if self.is_goal else "Lemma"


@dataclass(frozen=True)
class Proof:
    page: details.SubmissionPage
    is_complete: bool
    uses: list[Citation]


@dataclass(frozen=True)
class Entry:
    citation: Citation
    lean: str
    """A definition file, or a statement without its imports and its docstring."""
    names: names.Names
    proofs: list[Proof]


@dataclass(frozen=True)
class Part:
    entries: list[Entry]
    goals: list[Citation]
    """The first of the whole document's goals."""
    total_goals: int
    theorems: int
    proved: int
    number: int
    parts: int


def _without_preamble(row: Module, text: str) -> str:
    """Returns a file without its imports, and without a docstring that only repeats its prose."""
    lines = text[: row.preamble_length].splitlines()
    kept = "".join(f"{line}\n" for line in lines if line.strip() and not line.startswith("import "))
    rest = text[row.preamble_length :].strip()
    if rest.startswith("/--") and rest[3:].partition("-/")[0].strip() == row.prose:
        rest = rest.partition("-/")[2].strip()
    return kept + rest


class Document:
    def __init__(self, project: Project, session: Session, argument: Argument, goals: Sequence[int]) -> None:
        self._project, self._session, self._argument, self._goals = project, session, argument, dict.fromkeys(goals)
        modules = queries.imports_of_modules(session) if queries.count_definitions(session) else ()
        self._definitions = {module: id for id, module, _ in modules if module.startswith(DEFINITION_PREFIX)}
        self._imports = {id: imports for id, _, imports in modules}
        self._proofs_imports = {id: imports for id, _, _, imports, _ in bulk.proof_uses(session)} if modules else {}
        self._ids = list(after_what_they_use(goals, self._uses))
        self._numbers = {id: number for number, id in enumerate(self._ids, 1)}

    def _uses(self, module: int) -> list[int]:
        """Returns its children before its definitions, so that a definition comes just before its first use."""
        in_proofs = (name for step in self._argument.steps(module) for name in self._proofs_imports.get(step.id) or ())
        imports = [*self._imports.get(module, ()), *in_proofs]
        return self._argument.children(module) + [self._definitions[it] for it in imports if it in self._definitions]

    def part(self, number: int) -> Part:
        session, ids = self._session, self._ids[(number - 1) * ENTRIES_IN_A_PART : number * ENTRIES_IN_A_PART]
        rows = queries.by_ids(session, Module, ids)
        steps = [step for id in ids for step in self._argument.steps(id)]
        sent = queries.by_ids(session, Submission, [step.id for step in steps])
        pages = dict(zip(sent, details.submission_pages(session, list(sent.values())), strict=True))
        goals = list(self._goals)[:ENTRIES_IN_A_PART]
        cited = list({*ids, *goals, *(child for step in steps for child in step.children)})
        citations = {
            id: Citation(label, self._numbers[id], id in self._goals)
            for id, label in zip(cited, labels.in_order(session, cited), strict=True)
        }
        texts = bulk.contents(session, {row.sha256 for row in rows.values()})
        named = names.in_modules(self._project, session, list(rows.values()))

        def entry(id: int) -> Entry:
            proofs = [
                Proof(pages[step.id], step.is_complete, [citations[child] for child in step.children])
                for step in self._argument.steps(id)
            ]
            return Entry(citations[id], _without_preamble(rows[id], texts[rows[id].sha256].decode()), named[id], proofs)

        theorems = self._numbers.keys() - self._definitions.values()
        return Part(
            entries=list(map(entry, ids)),
            goals=[citations[id] for id in goals],
            total_goals=len(self._goals),
            theorems=len(theorems),
            proved=len(theorems & self._argument.proofs.keys()),
            number=number,
            parts=max(1, math.ceil(len(self._ids) / ENTRIES_IN_A_PART)),
        )

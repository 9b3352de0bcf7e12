"""The proof as a document: its definitions and lemmas, each after all that it uses."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session

from lemmata import wire
from lemmata.graph.tasks import reached
from lemmata.service.core.project import Project
from lemmata.service.pages import details, labels, names, summary
from lemmata.service.pages.argument import Argument, Step, after_what_they_use
from lemmata.store import bulk, page_queries, queries
from lemmata.store.tables import Module, Submission
from lemmata.wire.pages import Label

ENTRIES_IN_A_PART = 200
# These only tidy what is shown. Each entry links to its whole file.
_IMPORTS = re.compile(r"\A(?:\s*+import .*\n)+")
_DOCSTRING = re.compile(r"/--(.*?)-/\s*", re.DOTALL)
_STUB = re.compile(r":=\s*+(?:by\s++)?sorry\Z")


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
    submission: wire.Submission
    lean: str
    is_complete: bool
    uses: list[Citation]


@dataclass(frozen=True)
class Entry:
    citation: Citation
    prose: str
    lean: str
    names: names.Names
    proofs: list[Proof]


@dataclass(frozen=True)
class Part:
    entries: list[Entry]
    goals: list[Citation]
    """The first of the whole document's goals."""
    total_goals: int
    title: str
    """That of its goal or the goal's mission, if it has only one."""
    theorems: int
    proved: int
    number: int
    parts: int


def _prose_and_lean(row: Module, text: str) -> tuple[str, str]:
    """Returns a file's prose and its Lean, without its imports, a docstring that is the prose, or a stub's `sorry`."""
    lean, prose = _IMPORTS.sub("", text).strip(), row.prose
    if docstring := _DOCSTRING.match(lean):
        prose = prose or docstring[1].strip()
        if prose == docstring[1].strip():
            lean = lean[docstring.end() :]
    return prose, _STUB.sub("", lean).rstrip() if row.kind == "problem" else lean


class Document:
    def __init__(self, project: Project, session: Session, argument: Argument, goals: Sequence[int]) -> None:
        self._project, self._session, self._argument, self._goals = project, session, argument, dict.fromkeys(goals)
        definitions = page_queries.definitions(session)
        self._definitions = {module: id for id, module, _ in definitions}
        theorems = reached(goals, argument.children) if definitions else []
        self._imports = page_queries.imports_of_statements(session, theorems)
        self._imports |= {id: imports for id, _, imports in definitions}
        steps = [step.id for theorem in theorems for step in argument.steps(theorem)]
        self._proofs_imports = page_queries.imports_of_submissions(session, steps)
        self._ids = list(after_what_they_use(goals, self._uses))
        self._numbers = {id: number for number, id in enumerate(self._ids, 1)}

    def _uses(self, module: int) -> list[int]:
        """Returns its children before its definitions, so that a definition comes just before its first use."""
        in_proofs = (name for step in self._argument.steps(module) for name in self._proofs_imports.get(step.id) or ())
        imports = [*self._imports.get(module, ()), *in_proofs]
        return self._argument.children(module) + [self._definitions[it] for it in imports if it in self._definitions]

    def _title(self) -> str:
        if len(self._goals) != 1:
            return ""
        [goal] = summary.goals(self._session, list(self._goals))
        return goal.mission or goal.theorem.theorem_title or goal.theorem.theorem_name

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

        def proof(step: Step) -> Proof:
            page, uses = pages[step.id], [citations[child] for child in step.children]
            return Proof(page.submission, _IMPORTS.sub("", page.source).strip(), step.is_complete, uses)

        def entry(id: int) -> Entry:
            prose, lean = _prose_and_lean(rows[id], texts[rows[id].sha256].decode())
            return Entry(citations[id], prose, lean, named[id].in_source(), list(map(proof, self._argument.steps(id))))

        theorems = self._numbers.keys() - self._definitions.values()
        return Part(
            entries=list(map(entry, ids)),
            goals=[citations[id] for id in goals],
            total_goals=len(self._goals),
            title=self._title(),
            theorems=len(theorems),
            proved=len(theorems & self._argument.proofs.keys()),
            number=number,
            parts=max(1, math.ceil(len(self._ids) / ENTRIES_IN_A_PART)),
        )

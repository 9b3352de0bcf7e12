"""A file's holes as native/Lemmata/Engine/Split.lean reports them, and the text that fills them.

The file's own code can forge the report. All that is made from it is judged afterwards.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import msgspec

from lemmata import wire
from lemmata.lean import warm_engine
from lemmata.lean.elaboration import MAX_MESSAGE_LENGTH, messages_of
from lemmata.lean.engine import Elaborated, Job
from lemmata.lean.machinery import Machinery
from lemmata.lean.names import as_source
from lemmata.lean.verdict import compile_error, reject
from lemmata.lean.worker import LeanError

MAX_HOLES = 200

Position = tuple[int, int]

_CAUSES = {
    "not_a_proposition": "It stands for data, and a statement is a proposition. Give the value, or prove `∃`.",
    "own_definition": "{holder} mentions `{subject}`, which only this file declares. Register that in Definitions/ "
    "and import it{clear}.",
    "recursive": "{holder} mentions `{subject}` itself, which is still being defined. Unfold or generalize it{clear}.",
    "metavariables": "It depends on metavariables that only later steps fill in. Give those terms explicitly.",
    "holds_sorry": "{holder} holds another `sorry`. Fill that one in{clear}.",
    "from_macro": "It comes from a macro, such as `stop`, so there is no `sorry` to replace. Write one for each goal.",
    "is_target": "It is the whole theorem. Take at least one step before the `sorry`.",
    "unused": "`solution` does not use it. Remove the declaration that it is in.",
    "disproved": "It is false: it is `{subject}`, which is Disproved.",
    "unprintable": "No way to print it reads back as the same type. It may use a private name or a local instance.",
    "refused": "Its statement cannot be registered. {subject}",
    "too_many": f"One split lifts at most {MAX_HOLES} goals. Make fewer, larger holes, and split those in turn.",
}


class Argument(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    is_hidden: bool
    is_inferred: bool


class Proposal(msgspec.Struct, frozen=True, rename="camel"):
    """`Statement` in Split.lean, which explains the fields."""

    preface: str
    signature: str
    arguments: tuple[Argument, ...]
    is_explicit: bool
    modules: tuple[str, ...]
    bare: tuple[Annotated[int, msgspec.Meta(ge=0, lt=256)], ...]
    bare_arguments: tuple[Argument, ...]

    def file(self, name: str, imports: Sequence[str], is_module: bool) -> str:
        public = "public " if is_module else ""
        header = "".join(f"{public}import {as_source(module)}\n" for module in imports)
        theorem = f"{self.preface}{public}theorem {name}{self.signature} := by\n  sorry\n"
        return "\n".join(part for part in ("module\n" if is_module else "", header, theorem) if part)

    @property
    def bare_key(self) -> str:
        """The `type_key` that the goal would have without its hypotheses."""
        return hashlib.sha256(bytes(self.bare)).hexdigest()


@dataclass(frozen=True)
class Application:
    term: str
    needs_names: bool

    @classmethod
    def of(cls, name: str, arguments: Sequence[Argument], explicit: bool) -> "Application":
        given = [argument for argument in arguments if explicit or not argument.is_inferred]
        words = ["@" * explicit + name, *(argument.name for argument in given)]
        return cls(" ".join(words), any(argument.is_hidden for argument in given))


class _Fault(msgspec.Struct, frozen=True):
    cause: str
    subject: str
    holder: str


class Hole(msgspec.Struct, frozen=True, rename="camel"):
    """One goal of one `sorry`. `Lifted` in Split.lean."""

    span: tuple[Position, Position]
    is_tactic: bool
    is_tight: bool
    is_under_implicit: bool
    is_unsettled: bool
    goal: str
    assumption: Argument | None
    statement: Proposal | None
    obstacle: _Fault | None

    @property
    def shown(self) -> wire.Goal:
        return wire.Goal(*self.span[0], self.goal[:MAX_MESSAGE_LENGTH])

    def refused(self, cause: str, subject: str = "", holder: str = "") -> wire.Obstacle:
        message = _CAUSES[cause].format(
            subject=subject,
            holder=f"`{holder}` in its context" if holder else "Its goal",
            clear=f", or `clear {holder}` first" if holder else "",
        )
        return wire.Obstacle(**vars(self.shown), cause=cause, message=message[:MAX_MESSAGE_LENGTH])

    def filling(self, applications: Sequence[Application]) -> str:
        terms = list(dict.fromkeys(application.term for application in applications))
        needs_names = any(application.needs_names for application in applications)
        tactic = f"exact {terms[0]}" if len(terms) == 1 else "first" + "".join(f" | exact {term}" for term in terms)
        tactics = "expose_names; " * needs_names + tactic
        if self.is_under_implicit and (needs_names or len(terms) > 1 or terms[0].startswith("@")):
            # An application gets the implicit variables that the `sorry` got.
            return f"exact id (by {tactics})" if self.is_tactic else f"(id (by {tactics}))"
        if needs_names or len(terms) > 1:
            return f"({tactics})" if self.is_tactic else f"(by {tactics})"
        if self.is_tactic:
            return tactic
        return f"({terms[0]})" if self.is_tight and (" " in terms[0] or terms[0].startswith("@")) else terms[0]


def _keep_aligned(lines: list[str], line: int, column: int, shift: int) -> None:
    """A block that starts to the right of an edit has moved, and so must its later lines."""
    for index in range(line, len(lines)):
        if code := lines[index].lstrip(" ").rstrip("\r"):
            if (indent := lines[index].index(code)) < column:
                return
            lines[index] = " " * (indent + shift) + lines[index][indent:]


def _with_imports(lines: list[str], header_end: Position | None, imports: Sequence[str]) -> str:
    newline = "\r\n" if lines[0].endswith("\r") else "\n"
    added = newline.join(f"import {as_source(module)}" for module in imports)
    if header_end is None:
        return added + newline * (2 if lines[0].strip() else 1) + "\n".join(lines)
    line, column = header_end
    last = lines[line - 1]
    if last[column:].strip()[:2] in ("", "--"):  # a comment stays with its import
        column = len(last.removesuffix("\r"))
    return "\n".join([*lines[: line - 1], last[:column] + newline + added + last[column:], *lines[line:]])


class Holes(msgspec.Struct, frozen=True, rename="camel"):
    notes: list[wire.Message]
    holes: list[Hole]
    header_end: Position | None
    declared: frozenset[str]

    @property
    def obstacles(self) -> list[wire.Obstacle]:
        return [hole.refused(*msgspec.structs.astuple(hole.obstacle)) for hole in self.holes if hole.obstacle]

    def fill(self, text: str, applications: Mapping[Hole, Application], imports: Sequence[str]) -> str:
        """The file with these holes filled and these imports added, and all else as it was."""
        sites: dict[tuple[Position, Position], list[Hole]] = {}
        for hole in filter(applications.__contains__, self.holes):
            sites.setdefault(hole.span, []).append(hole)
        lines = text.split("\n")
        # From the end, so that the positions before each edit stay true.
        for ((line, start), (_, end)), holes in sorted(sites.items(), reverse=True):
            filling = holes[0].filling([applications[hole] for hole in holes])
            lines[line - 1] = lines[line - 1][:start] + filling + lines[line - 1][end:]
            _keep_aligned(lines, line, end, len(filling) - (end - start))
        return _with_imports(lines, self.header_end, imports) if imports else "\n".join(lines)

    def is_plausible(self, text: str) -> bool:
        spans = sorted({hole.span for hole in self.holes if not hole.obstacle})
        positions = [self.header_end or (1, 0), *(position for span in spans for position in span)]
        return (
            len(self.holes) <= MAX_HOLES
            and all(hole.obstacle.cause in _CAUSES for hole in self.holes if hole.obstacle)
            and all(before <= after for before, after in pairwise([(1, 0), *positions]))
            and positions[-1][0] <= text.count("\n") + 1
        )


def find_holes(machinery: Machinery, job: Job, name: str) -> Holes:
    """Statements are worded for a name like `name`. Raises a `Rejection` if the file does not compile."""
    machinery.runtime.require("split")
    try:
        with warm_engine.opened(machinery, job, machinery.limits) as worker, job.timings.phase("lift"):
            found = worker.call("split", Holes, machinery.limits, name=name, limit=MAX_HOLES).value
    except LeanError as error:
        raise reject("lean_crashed", detail=str(error)[:MAX_MESSAGE_LENGTH]) from None
    if any(note.severity == "error" for note in found.notes):
        raise compile_error(messages_of(Elaborated("warm", found.notes)))
    if not found.is_plausible(job.text):
        raise reject("lean_crashed", detail="What it said about the holes does not fit the file.")
    return msgspec.structs.replace(found, holes=sorted(dict.fromkeys(found.holes), key=lambda hole: hole.span))

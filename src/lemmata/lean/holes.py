"""A file's holes as native/Lemmata/Engine/Split.lean reports them, and the text that fills them.

The file's own code can forge the report. All that is made from it is judged afterwards.
"""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated

import msgspec

from lemmata import wire
from lemmata.lean import warm_engine
from lemmata.lean.elaboration import MAX_MESSAGE_LENGTH, messages_of
from lemmata.lean.engine import Elaborated, Job
from lemmata.lean.machinery import Machinery
from lemmata.lean.names import as_source
from lemmata.lean.process import LeanError
from lemmata.lean.source_edits import Edit, EditedSource, Position
from lemmata.lean.verdict import compile_error, reject

MAX_HOLES = 200
_MAX_ROUNDS = 50
"""How often a file is repaired and elaborated again."""

_CAUSES = {
    "not_a_proposition": "It stands for data, and a statement is a proposition. Give the value, or prove `∃`.",
    "own_definition": "{holder} mentions `{subject}`, which only this file declares. Register that in Definitions/ "
    "and import it{clear}.",
    "recursive": "{holder} mentions `{subject}` itself, which is still being defined. Unfold or generalize it{clear}.",
    "metavariables": "It depends on metavariables that only later steps fill in. Give those terms explicitly.",
    "holds_sorry": "{holder} holds another `sorry`. Fill that one in{clear}.",
    "from_macro": "It comes from a macro, such as `stop`, so there is no `sorry` to replace. Write one for each goal.",
    "is_target": "It is the whole theorem. Take at least one step before it.",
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
    """A statement proposed for a hole. `Statement` in Split.lean explains the fields."""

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
        """Returns the `type_key` that the goal would have without its hypotheses."""
        return hashlib.sha256(bytes(self.bare)).hexdigest()


@dataclass(frozen=True)
class Application:
    term: str
    needs_names: bool

    @classmethod
    def of(cls, name: str, arguments: Sequence[Argument], explicit: bool) -> "Application":
        given = [argument for argument in arguments if explicit or not argument.is_inferred]
        words = [f"@{name}" if explicit else name, *(argument.name for argument in given)]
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
    have_name: str | None
    is_name_imported: bool
    goal: str
    assumption: Argument | None
    statement: Proposal | None
    obstacle: _Fault | None
    place: Position = (0, 0)
    """Where it is in the file as that was sent: at its `sorry`, or at the error that it replaces."""

    @property
    def shown(self) -> wire.Goal:
        return wire.Goal(*self.place, self.goal)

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
        tactics = f"expose_names; {tactic}" if needs_names else tactic
        if self.is_under_implicit and (needs_names or len(terms) > 1 or terms[0].startswith("@")):
            # An application gets the implicit variables that the `sorry` got.
            return f"exact id (by {tactics})" if self.is_tactic else f"(id (by {tactics}))"
        if needs_names or len(terms) > 1:
            return f"({tactics})" if self.is_tactic else f"(by {tactics})"
        if self.is_tactic:
            return tactic
        return f"({terms[0]})" if self.is_tight and (" " in terms[0] or terms[0].startswith("@")) else terms[0]


def _with_imports(source: EditedSource, header_end: Position | None, imports: Sequence[str]) -> str:
    lines, newline = source.lines, source.newline
    added = newline.join(f"import {as_source(module)}" for module in imports)
    if header_end is None:
        return added + newline * (2 if lines[0].strip() else 1) + source.text
    line, column = header_end
    last = lines[line - 1]
    if last[column:].strip()[:2] in ("", "--"):  # a comment stays with its import
        column = len(last.removesuffix("\r"))
    return "\n".join([*lines[: line - 1], last[:column] + newline + added + last[column:], *lines[line:]])


class _Report(msgspec.Struct, frozen=True, rename="camel"):
    """What Lean reports about a file's holes. `Result` in Split.lean."""

    notes: list[wire.Message]
    repairs: list[Edit]
    holes: list[Hole]
    header_end: Position | None
    declared: frozenset[str]

    def is_plausible(self, lines: int) -> bool:
        spans = {hole.span for hole in self.holes if not hole.obstacle}
        spans |= {(edit.start, edit.stop) for edit in self.repairs}
        positions = [self.header_end or (1, 0), *(position for span in sorted(spans) for position in span)]
        return (
            len(self.holes) <= MAX_HOLES
            and all(hole.obstacle.cause in _CAUSES for hole in self.holes if hole.obstacle)
            and all(start[0] == stop[0] for start, stop in (hole.span for hole in self.holes if not hole.obstacle))
            and all(before <= after for before, after in pairwise([(1, 0), *positions]))
            and positions[-1][0] <= lines
        )


@dataclass(frozen=True)
class Holes:
    text: str
    """The file, with a `sorry` in place of each error that is to be lifted."""
    holes: list[Hole]
    header_end: Position | None
    declared: frozenset[str]

    @property
    def obstacles(self) -> list[wire.Obstacle]:
        return [hole.refused(*msgspec.structs.astuple(hole.obstacle)) for hole in self.holes if hole.obstacle]

    def fill(self, applications: Mapping[Hole, Application], imports: Sequence[str]) -> str:
        """Returns the file with these holes filled and these imports added, and all else as it was."""
        sites: dict[tuple[Position, Position], list[Hole]] = {}
        for hole in filter(applications.__contains__, self.holes):
            sites.setdefault(hole.span, []).append(hole)
        source = EditedSource(self.text)
        source.apply(
            Edit(start, stop, holes[0].filling([applications[hole] for hole in holes]), start)
            for (start, stop), holes in sites.items()
        )
        return _with_imports(source, self.header_end, imports) if imports else source.text


def _report(machinery: Machinery, job: Job, parent: str, wants_repairs: bool) -> _Report:
    try:
        with warm_engine.opened(machinery, job, machinery.limits) as process, job.timings.phase("lift"):
            answer = process.call(
                "split", _Report, machinery.limits, parent=parent, limit=MAX_HOLES, repairs=wants_repairs
            )
    except LeanError as error:
        raise reject("lean_crashed", detail=str(error)[:MAX_MESSAGE_LENGTH]) from None
    if not answer.value.is_plausible(job.text.count("\n") + 1):
        raise reject("lean_crashed", detail="What it said about the holes does not fit the file.")
    return answer.value


def find_holes(machinery: Machinery, job: Job, parent: str, lift_errors: bool = False) -> Holes:
    """Returns the holes of a proof of the theorem `parent`. Raises a `Rejection` if the file does not compile.

    With `lift_errors`, failing steps and unsolved goals are first replaced by `sorry`, until none is left.
    """
    machinery.runtime.require("split")
    source, deadline = EditedSource(job.text), time.monotonic() + machinery.limits.seconds
    report = _report(machinery, job, parent, lift_errors)
    for _ in range(_MAX_ROUNDS):
        if not (lift_errors and report.repairs):
            break
        if time.monotonic() > deadline:
            raise reject("timeout", limits=machinery.limits)
        source.apply(report.repairs)
        report = _report(machinery, replace(job, text=source.text), parent, lift_errors)
    if any(note.severity == "error" for note in report.notes):
        places = (source.origin((note.line, note.column)) for note in report.notes)
        notes = [
            replace(note, line=line, column=column) for note, (line, column) in zip(report.notes, places, strict=True)
        ]
        raise compile_error(messages_of(Elaborated("warm", notes)))
    holes = sorted(dict.fromkeys(report.holes), key=lambda hole: hole.span)
    placed = [msgspec.structs.replace(hole, place=source.origin(hole.span[0])) for hole in holes]
    return Holes(source.text, placed, report.header_end, report.declared)

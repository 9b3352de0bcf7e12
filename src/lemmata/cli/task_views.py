"""Tasks as a person sees them. Green is for proofs, so nothing here has it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import RenderableType, group
from rich.text import Text

from lemmata import wire
from lemmata.cli import team_views
from lemmata.cli.team_views import heading, holder, rest, table, when
from lemmata.cli.text import counted, indented, plain, task_state
from lemmata.cli.views import names

_LINES_SHOWN = 30
_OUTCOMES = {"passed": "blue", "failed": "red"}


def _state(state: str, pins: list[str]) -> Text:
    words = " to " if state == "pinned" else "; a pin to "
    return Text.assemble(task_state(state), plain(words + ", ".join(pins) if pins else "", "magenta"))


@group()
def added(result: wire.AddedContracts) -> Iterator[Text]:
    new = [f"{each.task_name} v{each.version}" for each in result.contracts if not each.existing]
    yield plain(f"{counted(len(new), 'contract')} registered, {len(result.contracts) - len(new):,} unchanged", "bold")
    yield from names("registered", new)
    yield from names("now stale", result.stale, "yellow")


def _row(shown: wire.TaskSummary) -> list[str | Text]:
    state = _state(shown.state, shown.pinned)
    needs = "" if shown.needs == "nothing" else shown.needs
    return [f"{shown.task_name} v{shown.version}", state, needs, holder(shown.claim) if shown.claim else ""]


def _table(listed: list[wire.TaskSummary], empty: str = "") -> RenderableType:
    return table(["task", "state", "needs", "claimed by"], map(_row, listed), empty)


@group()
def tasks(found: wire.Tasks, empty: str) -> Iterator[RenderableType]:
    yield _table(found.tasks, empty)
    yield from rest(len(found.tasks), found.total)


def _used(used: wire.UsedTask) -> str:
    kind = "a mock" if used.mock else "real" if used.verified else "real, unfinished"
    return f"{used.task_name} v{used.version} ({kind}, {used.artifact[:10]})"


@group()
def fetched(inputs: wire.TaskInputs, folder: Path) -> Iterator[Text]:
    yield plain(f"Checks see {folder / 'contract'} as $CONTRACT, and {folder / 'deps'} as $DEPS.")
    yield from names("wrote", list(inputs.trees))
    yield from names("dependencies", list(map(_used, inputs.dependencies)))


def _check(check: wire.CheckResult, whole: bool) -> Iterator[Text]:
    note = f"  {check.seconds:.2f} s" if check.outcome in _OUTCOMES else ""
    yield Text.assemble(
        plain(f"  {check.outcome:<9}", _OUTCOMES.get(check.outcome, "dim")),
        plain(f"{check.level:<12}", "dim"),
        plain(check.name),
        plain(note, "dim"),
    )
    if whole or check.outcome == "failed":
        yield indented(f"$ {check.command.strip()}", "dim", by=4)
        lines = check.output.rstrip().split("\n")
        if any(lines):
            yield indented("\n".join(lines if whole else lines[-_LINES_SHOWN:]), by=4)


@group()
def submission(shown: wire.TaskSubmission, whole: bool = False) -> Iterator[Text]:
    revision = shown.revision if whole else shown.revision[:10]
    note = "  sent before" if shown.duplicate else ""
    yield Text.assemble(
        plain(f"{shown.task_name} v{shown.version}  ", "bold"),
        _state(shown.state, [f"{task}@{version}" for task, version in shown.pins.items()]),
        plain(f"  {revision}  {shown.id}{note}", "dim"),
    )
    yield indented(shown.error_message or shown.why)
    if whole:
        yield indented(f"By {shown.username}, {when(shown.created_at)}. {shown.explanation}".strip(), "dim")
    used = list(map(_used, shown.dependencies))
    if whole:
        for each in used:
            yield from names("against", [each])
    else:
        yield from names("against", used)
    yield from names("theorems", [f"{used.theorem_name} ({used.status})" for used in shown.theorems])
    if shown.result != "PENDING":
        for check in shown.checks:
            yield from _check(check, whole)
    for decision in shown.sign_offs:
        verb = "Signed off" if decision.approve else "Refused"
        comment = f": {decision.comment}" if decision.comment else ""
        yield indented(f"{verb} `{decision.check}` by {decision.username}{comment}", "" if decision.approve else "red")


@group()
def task(shown: wire.Task, notes: Iterable[wire.Comment] = ()) -> Iterator[RenderableType]:
    contract = shown.contract
    yield Text.assemble(
        plain(f"{shown.task_name} v{shown.version}  ", "bold"),
        _state(shown.state, shown.pinned),
        plain("  a task: its evidence is tests, not proof", "dim"),
    )
    yield from (indented(text.strip()) for text in (contract.title, contract.produces) if text)
    yield indented(shown.why, "cyan")
    if shown.claim:
        yield Text.assemble("  ", team_views.claim(shown.claim))
    yield from names("artifact", [contract.artifact + (" (the contract has a mock)" if shown.has_mock else "")])
    yield from names("theorems", [f"{used.theorem_name} ({used.status})" for used in shown.theorems])
    yield from names("used by", [parent.task_name for parent in shown.parents])
    yield heading("Checks")
    rows = (
        [
            check.level,
            f"{check.name} (network)" if check.network else check.name,
            (check.command or check.question).strip(),
        ]
        for check in contract.checks
    )
    yield table(["level", "name", "command"], rows, "")
    if shown.dependencies:
        yield heading("Depends on")
        yield _table(shown.dependencies)
    if shown.submissions:
        yield heading(counted(shown.total_submissions, "submission"))
    for each in shown.submissions:
        mocks = "".join(f"  mock of {used.task_name}" for used in each.dependencies if used.mock)
        about = f"  v{each.version}  {each.revision[:10]}  {each.id}  {each.username}{mocks}  "
        yield Text.assemble("  ", task_state(each.state), plain(about, "dim"), plain(each.error_message))
    if notes := list(notes):
        yield heading("Notes")
        yield from map(team_views.comment, notes)

"""Results as a person sees them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from rich.console import Group, RenderableType, group
from rich.table import Table
from rich.text import Text

from lemmata import wire
from lemmata.cli.text import badge, colour, console, counted, indented, plain, task_state
from lemmata.cli.tree import tree
from lemmata.wire.truncation import MAX_BYTES, fit

if TYPE_CHECKING:
    from lemmata.client.workspace.sync import Synced

__all__ = ["console", "plain", "tree"]
_NAMES_SHOWN = 12
_LINES_SHOWN = 12
_SEVERITY_STYLES = {"error": "red", "warning": "yellow", "info": "blue"}
_WIDEST_TAB = " " * 8
A = TypeVar("A")


def error(message: str) -> Text:
    return Text.assemble(("error: ", "bold red"), plain(message))


def names(label: str, listed: list[str], style: str = "", limit: int | None = _NAMES_SHOWN) -> Iterator[Text]:
    if shown := listed[:limit]:
        more = f" and {len(listed) - len(shown):,} more" if len(listed) > len(shown) else ""
        yield Text.assemble((f"  {label} ", "dim"), plain(", ".join(shown), style), more)


def _alarms(conflicts: list[str]) -> Iterator[Text]:
    for name in conflicts:
        yield plain(
            f"ALARM: {name} is both Proved and Disproved. Trust no result until you know why.",
            "bold white on red",
        )


def fitted(answer: A, lines: Callable[[A], Iterable[Text]], full: bool) -> Group:
    """Lays out an answer that has a `truncated` field, and cuts it until the text is under 8 KB, unless `full`."""

    def with_notice(shown: A) -> Iterator[Text]:
        yield from lines(shown)
        if notice := getattr(shown, "truncated", ""):
            yield plain(f"\n{notice}", "yellow")

    def size(shown: A) -> int:
        total = 0
        for line in with_notice(shown):
            total += len(line.plain.replace("\t", _WIDEST_TAB).encode()) + 1
            if total > MAX_BYTES:  # the rest may be megabytes, and would change nothing
                break
        return total

    return Group(*with_notice(answer if full else fit(answer, size)))


class Source:
    """A Lean file that messages point into. Its text may be unknown, and then only places are shown."""

    def __init__(self, name: str, text: str = "") -> None:
        self._name, self._lines = name, text.split("\n") if text else []

    def excerpt(self, line: int, column: int, label: str, style: str) -> Iterator[Text]:
        yield Text.assemble("\n  ", plain(f"{self._name}:{line}:{column}", "bold"), " ", (label, style))
        if 0 < line <= len(self._lines):
            start = max(column - 100, 0)
            yield Text.assemble((f"  {line:>4} │ ", "dim"), plain(self._lines[line - 1][start : start + 200].rstrip()))
            yield Text.assemble(("       │ ", "dim"), (" " * (column - start) + "^", style))

    def messages(self, messages: Iterable[wire.Message]) -> Iterator[Text]:
        for message in messages:
            yield from self.excerpt(message.line, message.column, message.severity, _SEVERITY_STYLES[message.severity])
            yield indented(message.text, by=4)
            if message.goal:
                yield indented(message.goal, "cyan", by=4)

    def goals(self, goals: Iterable[wire.Goal]) -> Iterator[Text]:
        for goal in goals:
            yield from self.excerpt(goal.line, goal.column, "goal", "yellow")
            yield indented(goal.goal, "cyan", by=4)


def _adds_nothing(message: wire.Message) -> bool:
    """Returns whether the rest of a verdict says what this message does."""
    is_about_sorry = message.severity == "warning" and message.text.startswith("declaration uses `sorry`")
    return is_about_sorry or message.text == wire.IN_ERROR_MESSAGE


def verdict_lines(check: wire.Check, source: Source) -> Iterator[Text]:
    note = "sent before" if getattr(check, "duplicate", False) else f"{sum(check.timings_ms.values()):,.0f} ms"
    kind = "disproof of " if check.proof_type == "disprove" else ""
    yield Text.assemble(badge(check.status), " ", kind, plain(check.theorem_name, "bold"), (f"  {note}", "dim"))
    if check.error_message:
        yield indented(check.summary if check.errors else check.error_message)
    if check.retryable:
        yield plain("  The same file may pass later.", "dim")
    yield from source.messages(message for message in check.messages if not _adds_nothing(message))
    yield from source.goals(check.goals)
    yield from names("uses", check.children, limit=None)
    yield from names("closed", check.closed, "green", limit=None)
    yield from names("unused imports", check.unused_imports, limit=None)
    if check.cold_start:
        yield indented(check.cold_start, "dim")
    for warning in check.warnings:
        yield Text.assemble("  ", badge("warning"), " ", plain(warning))


def verdict(check: wire.Check, file: str, text: str = "", full: bool = False) -> Group:
    return fitted(check, partial(verdict_lines, source=Source(file, text)), full)


def submission(whole: wire.SubmissionWithFile, full: bool) -> Group:
    source = Source("the file", whole.content)

    def lines(shown: wire.SubmissionWithFile) -> Iterator[Text]:
        yield from verdict_lines(shown, source)
        stale = f", and stale ({shown.stale_reason})" if shown.stale else ""
        yield plain(f"\nSent by {shown.username} on {shown.created_at.astimezone():%Y-%m-%d %H:%M}{stale}", "dim")
        if shown.explanation:
            yield indented(shown.explanation)
        yield plain(f"\n{shown.content.rstrip()}")

    return fitted(whole, lines, full)


@group()
def definition_file(shown: wire.Theorem) -> Iterator[Text]:
    yield Text.assemble(plain(shown.theorem_name, "bold"), "  ", badge(shown.status), plain(f"  {shown.path}", "dim"))
    yield from (indented(text) for text in (shown.theorem_title, shown.natural_language_statement) if text)
    yield from cautions(shown)
    yield plain(f"\n{(shown.preamble + shown.formal_statement).rstrip()}")


def run(done: wire.Run, file: str, text: str, full: bool) -> Group:
    source = Source(file, text)

    def lines(shown: wire.Run) -> Iterator[Text]:
        yield Text.assemble(badge(shown.status), " ", plain(file, "bold"))
        if shown.error_message:
            yield indented(shown.error_message)
        yield from source.messages(shown.messages)
        yield from source.goals(shown.goals)

    return fitted(done, lines, full)


def trials(tried: wire.Trials, file: str, full: bool) -> Group:
    def lines(shown: wire.Trials) -> Iterator[Text]:
        yield plain(f"{file}:{shown.goal.line}:{shown.goal.column}", "bold")
        yield indented(shown.goal.goal, "cyan")
        for trial in shown.results:
            style = {"closed": "bold green", "progress": "bold yellow", "failed": "bold red"}[trial.outcome]
            yield Text.assemble("\n", (f"{trial.outcome:<9}", style), plain(trial.tactic, "bold"))
            if trial.message:
                yield indented(trial.message)
            for goal in trial.goals:
                yield indented(goal, "cyan")

    return fitted(tried, lines, full)


@group()
def synced(result: "Synced") -> Iterator[RenderableType]:
    for path in result.restored:
        yield Text.assemble(("restored ", "green"), plain(path))
    for path in result.backups:
        yield plain(f"  the edited file is kept as {path}", "dim")
    for job in result.registered[:50]:
        yield Text.assemble(
            ("already registered " if job.existing else "registered ", "green"),
            plain(job.name),
            plain(f"  {job.path}", "dim"),
        )
    for job in result.registered:
        yield from (plain(f"{job.name} has the twin {twin}, a statement of its own.") for twin in job.twins)
        if job.duplicate_of:
            yield plain(f"{job.name} has the same type as {job.duplicate_of.theorem_name}, which came first.", "yellow")
    for warning in {warning for job in result.registered for warning in job.warnings}:
        yield plain(warning, "yellow")
    for entry in result.judged:
        if len(result.judged) <= 50 or entry.submission.status not in wire.ACCEPTING:
            yield Group(plain(entry.file, "dim"), verdict(entry.submission, entry.file))
    for refusal in result.refused:
        yield Group(
            Text.assemble(("refused ", "bold red"), plain(refusal.file, "bold")),
            indented(f"{refusal.error_message}\n{refusal.truncated}".strip()),
        )
    for file in result.renamed:
        if file.new_path:
            yield Text.assemble(("restored ", "green"), plain(f"{file.path} as {file.new_path}"))
        else:
            yield Group(Text.assemble(("still set aside ", "bold red"), plain(file.path)), indented(file.error_message))
    for drift in result.drift:
        yield Text.assemble((f"{drift.problem} ", "bold red"), plain(drift.message))
    accepted = sum(entry.submission.status in wire.ACCEPTING for entry in result.judged)
    counts = {
        "registered": sum(not job.existing for job in result.registered),
        "refused": len(result.refused),
        "accepted": accepted,
        "rejected": len(result.judged) - accepted,
        "unchanged": result.unchanged,
    }
    yield plain(", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "Nothing new.", "bold")


@group()
def leaves(found: wire.Leaves) -> Iterator[RenderableType]:
    yield from _alarms(found.conflicts)
    if not found.total:
        yield plain("No open leaves: the theorem is settled." if found.root_id else "No open leaves.")
        return
    table = Table(box=None, header_style="dim")
    table.add_column("closes", justify="right")
    table.add_column("open leaf", overflow="fold")
    for leaf in found.open_leaves:
        table.add_row(plain(str(leaf.closability), "bold" if leaf.closability else "dim"), plain(leaf.theorem_name))
    yield table
    shown = f"{len(found.open_leaves):,} of " if len(found.open_leaves) < found.total else ""
    yield plain(shown + counted(found.total, "open leaf", "open leaves"), "dim")


def cautions(shown: wire.Theorem) -> Iterator[Text]:
    if shown.placeholders:
        names = ", ".join(shown.placeholders)
        yield plain(f"  Placeholder: it rests on {names}, which the source has yet to define.", "yellow")
    if shown.duplicate_of:
        yield plain(f"  It has the same type as {shown.duplicate_of.theorem_name}, which came first.", "yellow")
    for finding in shown.findings:
        yield indented(f"Probe: {finding.text}", "yellow")
    for review in shown.audits:
        verb, style = ("Confirmed", "green") if review.decision == "confirm" else ("Flagged", "red")
        heading = f"{verb} by {review.reviewer_username}"
        if review.answered_by:
            heading, style = f"{heading} (answered)", "dim"
        yield indented(heading + (f": {review.comment}" if review.comment else ""), style)


def definitions(listed: list[wire.PrintedDefinition], by: int = 2) -> Iterator[Text]:
    """Shows each definition under its file's path. Of a long one it shows the first lines."""
    by_path: dict[str, list[wire.PrintedDefinition]] = {}
    for definition in listed:
        by_path.setdefault(definition.path, []).append(definition)
    for path, found in by_path.items():
        yield indented(f"-- {path}", "dim", by)
        for definition in found:
            lines = definition.text.split("\n")
            yield indented("\n".join(lines[:_LINES_SHOWN]), by=by)
            if len(lines) > _LINES_SHOWN:
                yield indented(
                    f"and {counted(len(lines) - _LINES_SHOWN, 'more line')}, which --json has", "dim", by + 2
                )


@group()
def statement(printed: wire.Printed) -> Iterator[Text]:
    if printed.error:
        yield indented(printed.error, "yellow")
    if printed.statement:
        yield indented(printed.statement, "cyan")
    yield from definitions(printed.definitions)


@group()
def theorem(
    shown: wire.Theorem, printed: wire.Printed, graph: wire.Graph, attempts: wire.Submissions
) -> Iterator[RenderableType]:
    yield from _alarms(graph.conflicts)
    yield Text.assemble(
        plain(shown.theorem_name, "bold"),
        "  ",
        badge(shown.status),
        plain(f"  {shown.state}  {shown.path}", "dim"),
    )
    yield statement(printed)
    yield from cautions(shown)
    if graph.edges:
        yield Group("", tree(graph))
    if attempts.total:
        yield plain(f"\n{counted(attempts.total, 'submission')}", "dim")
    for attempt in attempts.submissions:
        summary = f"stale ({attempt.stale_reason})" if attempt.stale else attempt.summary
        yield Text.assemble(
            "  ", badge(attempt.status), plain(f"  {attempt.id}  {attempt.username}  ", "dim"), plain(summary)
        )


def _tally(counts: dict[str, int]) -> Text:
    return Text(", ").join(plain(f"{n:,} {status}", colour(status)) for status, n in counts.items() if n) or Text(
        "none"
    )


@group()
def status(project: wire.ProjectStatus) -> Iterator[RenderableType]:
    yield from _alarms(project.conflicts)
    yield Text.assemble(plain(project.workspace, "bold"), plain(f"  {project.toolchain}", "dim"))
    yield Text.assemble("  theorems     ", _tally({str(k): n for k, n in project.theorems.items()}))
    yield plain(f"  definitions  {project.definitions:,}")
    yield Text.assemble("  submissions  ", _tally({str(k): n for k, n in project.submissions.items()}))
    if project.tasks:
        counts = (Text.assemble(f"{count:,} ", task_state(state)) for state, count in project.tasks.items())
        yield Text.assemble("  tasks        ", Text(", ").join(counts))
    for root in project.roots:
        yield Text.assemble("  root         ", plain(root.theorem_name), "  ", badge(root.status))
    for drift in project.drift:
        yield Text.assemble((f"{drift.problem} ", "bold red"), plain(drift.message))
    if project.stale:
        yield plain(
            f"The toolchain or library has changed: {counted(project.stale, 'proof')} stale. Run `lemmata recheck`.",
            "yellow",
        )
    if project.set_aside:
        yield plain(
            f"  set aside    {counted(project.set_aside, 'file')} that this checkout lacks. "
            "`lemmata sync --restore` brings them in."
        )
    if project.waiting_for:
        yield plain(project.waiting_for, "bold red")
    if project.unsynced:
        yield plain(
            f"lemmata.lock lists {counted(project.unsynced, 'file')} not yet taken in. Run `lemmata sync`.",
            "yellow",
        )


@group()
def diagnosis(found: wire.Diagnosis) -> Iterator[Text]:
    for finding in found.findings:
        level = badge(finding.level)
        level.pad_right(8 - len(level))
        yield Text.assemble(level, plain(f"{finding.subject:<9}", "bold"), plain(finding.text))


@group()
def set_up(done: wire.SetupDone) -> Iterator[Text]:
    mathlib = f", Mathlib {done.mathlib_rev[:10]}" if done.mathlib_rev else ""
    yield Text.assemble(("Ready: ", "bold green"), plain(f"{done.workspace} ({done.toolchain}{mathlib})"))
    yield from names("wrote", done.changed)
    yield from (plain(warning, "yellow") for warning in done.warnings)
    yield plain("Put a theorem with a `sorry` body in Theorems/Thm_<name>.lean, then run `lemmata sync`.")

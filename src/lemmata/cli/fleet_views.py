"""A run of `lemmata work` as a person sees it."""

import io
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from pathlib import Path

from rich.console import Console, RenderableType, group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from lemmata import wire
from lemmata.cli import team_views
from lemmata.cli.text import console, counted, plain
from lemmata.client.fleet.attempt import Attempt, Result
from lemmata.client.fleet.run import Report, Run

_TAIL_BYTES = 1000
_STYLES = {"proved": "green", "disproved": "green", "sketched": "cyan", "failed": "red", "timed_out": "red"}


def brief_text(brief: wire.Brief) -> str:
    text = io.StringIO()
    page = Console(file=text, markup=False, emoji=False, highlight=False, color_system=None, width=10_000)
    page.print(team_views.brief(brief))
    return text.getvalue()


def _last_line(log: Path | str) -> str:
    with suppress(OSError), open(log, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        return "".join(file.read().decode(errors="replace").strip().splitlines()[-1:])
    return ""


def _tally(results: Iterable[Result]) -> str:
    outcomes = Counter(result.outcome for result in results)
    counts = ", ".join(f"{count:,} {outcome.replace('_', ' ')}" for outcome, count in sorted(outcomes.items()))
    return f"{counted(outcomes.total(), 'attempt')}: {counts}" if outcomes else "No attempt has ended"


@group()
def _live_table(run: Run) -> Iterator[RenderableType]:
    table = Table(box=None, header_style="dim", pad_edge=False, expand=True)
    for header in ("agent", "leaf", "attempt", "time"):
        table.add_column(header, no_wrap=True, max_width=32)
    table.add_column("output", no_wrap=True, ratio=1)
    for attempt in list(run.running.values()):
        table.add_row(
            plain(attempt.agent),
            plain(attempt.theorem_name, "bold"),
            f"{run.attempts_on(attempt.theorem_id) + 1}/{run.limits.attempts}",
            str(timedelta(seconds=int(time.monotonic() - attempt.started))),
            plain(_last_line(attempt.log), "dim"),
        )
    yield table
    idle = f" {run.limits.agents - table.row_count} idle. {run.waiting_for}" if run.waiting_for else ""
    yield plain(f"{_tally(list(run.results))}.{idle}", "dim")


def _started(attempt: Attempt) -> Text:
    return plain(f"{'started':<10} {attempt.theorem_name}  {attempt.agent}  {attempt.log}")


def _ended(result: Result) -> Text:
    line = Text.assemble(
        plain(f"{result.outcome.replace('_', ' '):<10} ", f"bold {_STYLES.get(result.outcome, '')}"),
        plain(result.theorem_name, "bold"),
        plain(f"  {result.agent} {result.how_it_ended} after {result.seconds:g} s", "dim"),
    )
    if result.is_defeat and (last_words := result.error or _last_line(result.log)[:200]):
        line.append_text(plain(f": {last_words}"))
    return line


@contextmanager
def showing(run: Run, stderr: bool) -> Iterator[None]:
    """Prints a line for each attempt that ends. A terminal gets a live table too, and any other output more lines."""
    screen = console(stderr)

    def say(line: Text) -> None:
        with suppress(OSError):  # a terminal that has gone must not cut the cleaning up short
            screen.print(line)

    run.on_end = lambda result: say(_ended(result))
    run.on_warning = lambda warning: say(plain(warning, "yellow"))
    has_table = screen.is_terminal and not screen.is_dumb_terminal
    if not has_table:
        run.on_start = lambda attempt: say(_started(attempt))
        run.on_wait = lambda why: say(plain(f"{'waiting':<10} {why}"))
    live = Live(get_renderable=lambda: _live_table(run), console=screen, transient=True, refresh_per_second=2)
    with live if has_table else nullcontext():
        yield


@group()
def report(shown: Report) -> Iterator[RenderableType]:
    yield plain(shown.why, "bold green" if shown.outcome == "closed" else "bold")
    if shown.attempts:
        yield plain(f"{_tally(shown.attempts)}. Their folders and logs are in {shown.folder}")
    if shown.needs_person:
        yield team_views.heading("These leaves need a person")
    for leaf in shown.needs_person:
        reason = f"{counted(len(leaf.logs), 'attempt')}, the last in {leaf.logs[-1]}" if leaf.logs else "flagged"
        yield Text.assemble("  ", plain(leaf.theorem_name, "bold"), plain(f"  {reason}", "dim"))

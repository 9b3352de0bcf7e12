"""An audit's certificate as a person sees it."""

from collections.abc import Iterator

from rich.console import group
from rich.text import Text

from lemmata import wire
from lemmata.cli.text import counted, fact, indented, plain
from lemmata.cli.views import definitions, names

_FAILURES_SHOWN, _GOALS_SHOWN = 30, 10


def _failures(failures: list[wire.AuditFailure]) -> Iterator[Text]:
    for failure in failures[:_FAILURES_SHOWN]:
        yield Text.assemble("  ", plain(failure.culprit, "bold red"), plain(f"  {failure.reason}", "dim"))
        yield indented(failure.message, by=4)
    if len(failures) > _FAILURES_SHOWN:
        yield plain(f"  and {len(failures) - _FAILURES_SHOWN:,} more", "dim")


def _goals(goals: list[wire.AuditedGoal]) -> Iterator[Text]:
    for goal in goals[:_GOALS_SHOWN]:
        if len(goals) > 1:
            yield fact("verified" if goal.verified else "open", goal.name, "bold green" if goal.verified else "bold")
        yield fact("states", goal.statement)
        yield from definitions(goal.definitions, by=12)
        yield from names("placeholders", goal.placeholders, "yellow")
    if others := goals[_GOALS_SHOWN:]:
        verified = sum(goal.verified for goal in others)
        yield plain(f"  and {counted(len(others), 'more goal')}, {verified:,} of them verified", "dim")


def _kernels(runs: list[wire.KernelRun]) -> Iterator[Text]:
    agreed = [run.name for run in runs if run.outcome == "agreed"]
    yield fact("kernels", f"{', '.join(agreed)} agreed" if len(agreed) > 1 else "only Lean's own")
    for run in runs:
        if run.outcome != "agreed":
            yield fact(run.outcome, f"{run.name}: {run.message}", "yellow")


def _gains(since: wire.SinceBaseline, open_leaves: int) -> Iterator[Text]:
    gained = f"{counted(len(since.linked), 'more theorem')} linked"
    leaves = f"{counted(open_leaves, 'open leaf', 'open leaves')}, from {since.open_leaves_before:,}"
    yield fact("since", f"{since.started_at:%Y-%m-%d %H:%M %Z}: {gained}; {leaves}")
    yield from names("newly verified", since.verified, "green")
    yield from names("newly linked", since.linked)
    yield from names("the library has changed under", since.library_changed, "yellow")


def _facts(audit: wire.Certificate) -> Iterator[Text]:
    yield from _goals(audit.goals)
    if any(goal.verified for goal in audit.goals):
        yield fact("axioms", ", ".join(audit.axioms) or "none")
    yield from names("open leaves", audit.open_leaves)
    library = f"Mathlib {audit.mathlib_rev[:10]}, " if audit.mathlib_rev else ""
    yield fact("with", f"{audit.toolchain}, {library}library {audit.library_rev[:10]}")
    cache = f"{audit.proofs_cached:,} from the cache" if audit.cache_used else "no cache used"
    yield fact("proofs", f"{audit.proofs_built:,} built, {cache}, {len(audit.linked):,} linked in the kernel")
    if audit.engine == "warm":
        yield fact("engine", "warm, and Lake for the goals and their imports")
    if audit.built_by_workers:
        yield fact("workers", f"built {counted(audit.built_by_workers, 'file')}")
    yield from _kernels(audit.kernels)
    if audit.since:
        yield from _gains(audit.since, len(audit.open_leaves))
    yield fact("time", ", ".join(f"{phase} {ms / 1000:,.1f} s" for phase, ms in audit.timings_ms.items()))


@group()
def certificate(audit: wire.Certificate) -> Iterator[Text]:
    if audit.verified:
        word, style = "VERIFIED", "green"
    elif audit.passed:
        word, style = "SOUND SO FAR", "cyan"
    else:
        word, style = "AUDIT FAILED", "red"
    subject = audit.theorem_name or counted(len(audit.goals), "goal")
    yield Text.assemble((word, f"bold {style}"), " ", plain(subject, "bold"))
    yield from _failures(audit.failures)
    if audit.passed:
        yield from _facts(audit)
    if audit.kernel_warning:
        yield indented(audit.kernel_warning, "yellow")
    if not audit.sandboxed:
        yield plain("  The sandbox was off.", "yellow")
    yield fact("release", audit.release) if audit.release else fact("in full", ".lemmata/certificate.json")

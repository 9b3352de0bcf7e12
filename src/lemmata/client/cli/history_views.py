"""Audits and changes as a person sees them."""

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.text import Text

from lemmata import wire
from lemmata.client.cli.text import counted, indented, plain
from lemmata.client.cli.views import names, verdict

_FAILURES_SHOWN = 30


def _fact(label: str, text: str) -> Text:
    return Text.assemble((f"  {label:<10}", "dim"), plain(text.replace("\n", "\n" + " " * 12)))


@group()
def certificate(audit: wire.Certificate) -> Iterator[Text]:
    word, style = (
        ("VERIFIED", "green")
        if audit.verified
        else ("SOUND SO FAR", "cyan")
        if audit.passed
        else ("AUDIT FAILED", "red")
    )
    yield Text.assemble((word, f"bold {style}"), " ", plain(audit.theorem_name, "bold"))
    for failure in audit.failures[:_FAILURES_SHOWN]:
        yield Text.assemble("  ", plain(failure.culprit, "bold red"), plain(f"  {failure.reason}", "dim"))
        yield indented(failure.message, by=4)
    if len(audit.failures) > _FAILURES_SHOWN:
        yield plain(f"  and {len(audit.failures) - _FAILURES_SHOWN:,} more", "dim")
    if audit.passed:
        yield _fact("states", audit.statement)
        yield from (
            [_fact("axioms", ", ".join(audit.axioms) or "none")]
            if audit.verified
            else names("open leaves", audit.open_leaves)
        )
        library = f"Mathlib {audit.mathlib_rev[:10]}, " if audit.mathlib_rev else ""
        yield _fact("with", f"{audit.toolchain}, {library}library {audit.library_rev[:10]}")
        cache = f"{audit.proofs_cached:,} from the cache" if audit.cache_used else "no cache used"
        yield _fact("proofs", f"{audit.proofs_built:,} built, {cache}, {len(audit.linked):,} linked in the kernel")
        if audit.built_by_workers:
            yield _fact("workers", f"built {counted(audit.built_by_workers, 'file')}")
        yield _fact("time", ", ".join(f"{phase} {ms / 1000:,.1f} s" for phase, ms in audit.timings_ms.items()))
    if audit.kernel_warning:
        yield indented(audit.kernel_warning, "yellow")
    if not audit.sandboxed:
        yield plain("  The sandbox was off.", "yellow")
    yield _fact("release", audit.release) if audit.release else _fact("in full", ".lemmata/certificate.json")


def snapshot(made: wire.Snapshot) -> Text:
    return plain(
        f"{'Committed' if made.created else 'Nothing new since'} {made.commit[:10]}: {counted(made.files, 'file')}"
    )


def _broken(label: str, files: list[wire.Broken]) -> Iterator[Text]:
    for file in files:
        yield Text.assemble((f"{label} ", "bold red"), plain(file.name, "bold"), plain(f"  {file.path}", "dim"))
        yield indented(file.error_message)


@group()
def rechecked(result: wire.Rechecked) -> Iterator[RenderableType]:
    for change in result.changed_statements:
        yield Text.assemble(("changed ", "bold yellow"), plain(change.name, "bold"), plain(f"  {change.path}", "dim"))
        if change.old_type != change.new_type:
            yield from (_fact("was", change.old_type), _fact("is", change.new_type))
        else:
            yield plain("  It reads as before, and elaborates differently.")
    if any(not change.accepted for change in result.changed_statements):
        yield plain(
            "Nothing is checked against these until you restate them, or recheck with --accept-changes.", "yellow"
        )
    yield from _broken("broken", result.broken_statements)
    for submission in result.broken[:_FAILURES_SHOWN]:
        yield verdict(submission, f"submission {submission.id[:8]}")
    yield from names("reopened", result.reopened, "yellow")
    yield plain(f"{counted(result.still_good, 'proof')} still good, {len(result.broken):,} not", "bold")


@group()
def restated(result: wire.Restated) -> Iterator[RenderableType]:
    for new in result.versions:
        yield Text.assemble(
            ("registered ", "green"), plain(f"{new.name}, version {new.version}"), plain(f"  {new.path}", "dim")
        )
    yield from _broken("not carried", result.not_carried)
    for pinned in result.stale[:_FAILURES_SHOWN]:
        yield Text.assemble(("stale ", "bold yellow"), plain(pinned.path))
        yield verdict(pinned.retry, "with the new version")
    yield plain(f"{counted(len(result.carried), 'proof')} carried over, {len(result.stale):,} stale", "bold")

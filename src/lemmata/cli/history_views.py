"""Snapshots and changes as a person sees them."""

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.text import Text

from lemmata import wire
from lemmata.cli.text import counted, fact, indented, plain
from lemmata.cli.views import names, verdict

_FAILURES_SHOWN = 30


def snapshot(made: wire.Snapshot) -> Text:
    return plain(
        f"{'Committed' if made.created else 'Nothing new since'} {made.commit[:10]}: {counted(made.files, 'file')}"
    )


def _broken(label: str, files: list[wire.Broken]) -> Iterator[Text]:
    for file in files:
        yield Text.assemble((f"{label} ", "bold red"), plain(file.name, "bold"), plain(f"  {file.path}", "dim"))
        yield indented(file.error_message)


def _difference(found: wire.Difference) -> Iterator[Text]:
    what = {"added": "is new", "removed": "is gone", "unknown": "is now"}.get(found.part, f"has another {found.part}")
    yield Text.assemble("  ", plain(found.declaration, "bold"), f" {what}")
    yield from (fact(f"  {label}", term) for label, term in (("was", found.old), ("is", found.new)) if term)
    for place in found.places:
        yield fact("  where", place.old)
        yield fact("  became", place.new)
    if found.truncated:
        yield plain("    It may differ in more places.", "yellow")
    if found.error:
        yield indented(f"The old {found.part} no longer type-checks: {found.error}", by=4)


def _change(change: wire.ChangedStatement) -> Iterator[Text]:
    """Yields the lines of one change. Nothing is left out, since what is shown here can be accepted."""
    word = ("accepted ", "bold green") if change.accepted else ("changed ", "bold yellow")
    yield Text.assemble(word, plain(change.name, "bold"), plain(f"  {change.path}  {change.change_id}", "dim"))
    if change.note:
        yield indented(change.note, "yellow")
    for difference in change.differences:
        yield from _difference(difference)
    if change.rests_on:
        yield fact("rests on", ", ".join(change.rests_on))
    if change.waits_for:
        yield fact("waits for", ", ".join(change.waits_for))


def _waiting(files: list[wire.Waiting]) -> Iterator[Text]:
    for file in files[:_FAILURES_SHOWN]:
        yield Text.assemble(
            ("waiting ", "yellow"), plain(file.path), plain(f"  for {', '.join(file.waits_for)}", "dim")
        )
    if len(files) > _FAILURES_SHOWN:
        yield plain(f"  and {len(files) - _FAILURES_SHOWN:,} more", "dim")


@group()
def rechecked(result: wire.Rechecked) -> Iterator[RenderableType]:
    if equal := result.equivalent_statements:
        yield plain(f"{counted(len(equal), 'file')} elaborated differently, and the kernel finds no change of meaning")
        yield from names("recorded", equal)
    for change in result.changed_statements:
        yield from _change(change)
    yield from _broken("broken", result.broken_statements)
    yield from _waiting([*result.waiting_statements, *result.waiting])
    for submission in result.broken[:_FAILURES_SHOWN]:
        yield verdict(submission, f"submission {submission.id[:8]}")
    yield from names("reopened", result.reopened, "yellow")
    waiting = f", {len(result.waiting):,} waiting" if result.waiting else ""
    yield plain(f"{counted(result.still_good, 'proof')} still good, {len(result.broken):,} not{waiting}", "bold")
    if any(not change.accepted for change in result.changed_statements):
        yield plain(
            "Nothing is checked against a changed file until you restate it or accept it. `lemmata recheck "
            "--accept-changes` takes all the changes shown here, and `--accept NAME` takes one.",
            "yellow",
        )
    elif result.unsynced:
        yield plain(f"lemmata.lock lists {counted(result.unsynced, 'more file')}. Run `lemmata sync`.", "yellow")


@group()
def restated(result: wire.Restated) -> Iterator[RenderableType]:
    for new in result.versions:
        yield Text.assemble(
            ("registered ", "green"), plain(f"{new.name}, version {new.version}"), plain(f"  {new.path}", "dim")
        )
    yield from _broken("not carried", result.not_carried)
    for number, pinned in enumerate(result.stale):
        yield Text.assemble(("stale ", "bold yellow"), plain(pinned.path))
        if number < _FAILURES_SHOWN:
            yield verdict(pinned.retry, "with the new version")
    yield from (Text.assemble(("reopened ", "bold yellow"), plain(name)) for name in result.reopened)
    yield plain(f"{counted(len(result.carried), 'proof')} carried over, {len(result.stale):,} stale", "bold")

"""A split as a person sees it."""

from collections.abc import Iterator
from dataclasses import replace

from rich.console import Group
from rich.text import Text

from lemmata import wire
from lemmata.cli.text import badge, indented, plain
from lemmata.cli.views import Source, fitted, verdict_lines


def _lines(result: wire.Split, file: str, source: Source) -> Iterator[Text]:
    if result.obstacles:
        errors = [wire.Message("error", o.line, o.column, o.message, o.goal) for o in result.obstacles]
        yield from verdict_lines(replace(result, messages=errors, error_message=""), source)
    else:
        yield from verdict_lines(result, source)
    for part in result.statements:
        places = ", ".join(dict.fromkeys(f"{hole.line}:{hole.column}" for hole in part.holes))
        yield Text.assemble(
            ("\nexisting " if part.existing else "\nnew ", "green"),
            plain(f"{part.theorem_name}  ", "bold"),
            badge(part.status),
            plain(f"  for {file}:{places}  {part.path}", "dim"),
        )
        yield indented(part.content.rstrip() if result.preview else part.type, "cyan")
    if result.preview and result.status in wire.ACCEPTING:
        yield plain("\nthe sketch", "bold")
        yield indented(result.sketch.rstrip())
    if result.id is None:
        yield plain("\nNothing was registered or recorded.", "dim")


def split(result: wire.Split, file: str, text: str, full: bool) -> Group:
    source = Source("the sketch", result.sketch) if result.sketch else Source(file, text)
    return fitted(result, lambda shown: _lines(shown, file, source), full)

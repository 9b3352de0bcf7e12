"""A split as a person sees it."""

from collections.abc import Iterator
from dataclasses import replace

from rich.console import RenderableType, group
from rich.text import Text

from lemmata import wire
from lemmata.cli.text import badge, indented, plain
from lemmata.cli.views import verdict


@group()
def split(result: wire.Split, file: str, source: str) -> Iterator[RenderableType]:
    if result.obstacles:
        errors = [wire.Message("error", o.line, o.column, o.message, o.goal) for o in result.obstacles]
        yield verdict(replace(result, messages=errors), file, source)
    else:
        yield verdict(result, "the sketch" if result.sketch else file, result.sketch or source)
    for part in result.statements:
        lines = ", ".join(dict.fromkeys(f"{hole.line}:{hole.column}" for hole in part.holes))
        yield Text.assemble(
            ("\nexisting " if part.existing else "\nnew ", "green"),
            plain(f"{part.theorem_name}  ", "bold"),
            badge(part.status),
            plain(f"  for {file}:{lines}  {part.path}", "dim"),
        )
        yield indented(part.content.rstrip() if result.preview else part.type, "cyan")
    if result.preview and result.status in wire.ACCEPTING:
        yield plain("\nthe sketch", "bold")
        yield indented(result.sketch.rstrip())
    if result.id is None:
        yield plain("\nNothing was registered or recorded.", "dim")

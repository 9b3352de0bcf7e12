import signal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Group, RenderableType, group
from rich.live import Live
from rich.text import Text

from lemmata import wire
from lemmata.cli import views
from lemmata.cli.options import Full, Json, Url
from lemmata.cli.session import Session
from lemmata.cli.text import console, plain
from lemmata.client.api import Client
from lemmata.client.workspace.watch import Checked, Frontier, Notice, Registered, Watcher
from lemmata.layout import Workspace
from lemmata.wire.truncation import cut


@group()
def _frontier(frontier: Frontier) -> Iterator[RenderableType]:
    for name, leaves in frontier.roots.items():
        yield Group(plain(f"\n{name}", "bold"), views.leaves(leaves))
    yield plain("\nWatching Solutions/. Ctrl-C ends it.", "dim")


def _shown(event: Checked | Notice | Registered, full: bool) -> RenderableType:
    if isinstance(event, Registered):
        return Text.assemble(("registered ", "green"), plain(event.job.name), plain(f"  {event.job.path}", "dim"))
    if isinstance(event, Notice):
        return plain(f"{event.file}: {event.text}".removeprefix(": "), "yellow")
    note = "recorded" if event.verdict.id else "not recorded"
    return Group(plain(f"{event.file}  {note}", "dim"), views.verdict(event.verdict, event.file, event.source, full))


def watch(
    context: typer.Context,
    theorem: Annotated[str | None, typer.Argument(metavar="[THEOREM]", help="Whose frontier to show.")] = None,
    full: Full = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Check a file in Solutions/ when it is saved, record it when it passes, and show the frontier."""
    session: Session = context.obj
    workspace = Workspace.find()
    watcher = Watcher(Client.connect(session.url), workspace.root if workspace else Path.cwd(), theorem)
    screen, frontier = console(stderr=session.as_json), Frontier({})
    registered: list[wire.PublishJob] = []
    recorded: dict[str, wire.Check] = {}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Live(console=screen, auto_refresh=False) as live:
        for event in watcher.events():
            if isinstance(event, Frontier):
                frontier = event
                if screen.is_terminal:
                    live.update(_frontier(event), refresh=True)
                else:
                    screen.print(_frontier(event))
                continue
            if isinstance(event, Registered):
                registered.append(event.job)
            elif isinstance(event, Checked) and event.verdict.id:
                recorded[event.verdict.id] = cut(event.verdict, full)
            screen.print(_shown(event, full))
    if session.as_json:
        session.print_json({"registered": registered, "recorded": [*recorded.values()], "frontier": frontier.roots})

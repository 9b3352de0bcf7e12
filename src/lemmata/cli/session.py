"""What every command shares: its client, its progress display, and its two ways to print a result."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import msgspec

from lemmata import wire
from lemmata.client.api import Client

if TYPE_CHECKING:
    from rich.console import RenderableType

    from lemmata.cli.progress import Display, Feed


class Session:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.url: str | None = None
        self.after_dashes: list[str] = []
        """The arguments after `--`, which Typer does not tell apart from those before it."""
        self.printed = False
        self._display: Display | None = None
        self._own_progress: list[wire.Progress] = []

    def client(self) -> Client:
        return self.follow(Client.connect(self.url))

    def follow(self, client: Client) -> Client:
        """Shows what the server is doing whenever an answer is slow."""

        feed: Feed | None = None

        def show() -> None:
            nonlocal feed
            from lemmata.cli.progress import Feed

            feed = feed or Feed(client.transport)
            self.show_activity(feed.latest())

        client.transport.while_waiting = show
        if not self.as_json:
            client.transport.once_sent = lambda: import_module(f"{__package__}.views")
        return client

    def report(self, progress: wire.Progress) -> None:
        self._own_progress = [progress]
        self.show_activity(None)

    def show_activity(self, activity: list[wire.Progress] | None) -> None:
        from lemmata.cli.progress import Display

        self._display = self._display or Display()
        self._display.update(self._own_progress, activity)

    def end_progress(self) -> None:
        if self._display:
            self._display.close()
        self._display, self._own_progress = None, []

    def needs_whole(self, full: bool) -> bool:
        """Returns whether to ask the server for an uncut answer. Text is cut when it is laid out, by its own size."""
        return full or not self.as_json

    def print(self, value: object, view: Callable[[ModuleType], RenderableType]) -> None:
        """Prints `value` as JSON, or what `view` makes of it. The module of views is imported only for the latter."""
        if self.as_json:
            self.print_json(value)
        else:
            from lemmata.cli import views

            self.say(view(views))

    def print_team(self, value: object, view: Callable[[ModuleType], RenderableType]) -> None:
        """Prints as `print` does, with the module `team_views`."""
        self.print(value, lambda _: view(import_module(f"{__package__}.team_views")))

    def print_task(self, value: object, view: Callable[[ModuleType], RenderableType]) -> None:
        """Prints as `print` does, with the module `task_views`."""
        self.print(value, lambda _: view(import_module(f"{__package__}.task_views")))

    def print_json(self, value: object) -> None:
        self.end_progress()
        self.printed = True
        sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
        sys.stdout.flush()

    def say(self, shown: RenderableType) -> None:
        """Prints for a person: on stdout, or on stderr if stdout is for JSON."""
        from lemmata.cli.text import console

        self.end_progress()
        console(stderr=self.as_json).print(shown)

    def warn(self, message: str) -> None:
        from lemmata.cli.text import console, plain

        self.end_progress()
        console(stderr=True).print(plain(message, "yellow"))

    def fail(self, message: str, code: int) -> int:
        from lemmata.cli import views

        self.end_progress()
        views.console(stderr=True).print(views.error(message))
        if self.as_json:
            self.print_json({"error": message.encode(errors="replace").decode()})
        return code


def exit_code(status: str) -> int:
    return 0 if status in (*wire.ACCEPTING, "PUBLISHED", "OK") else 3 if status == "ERROR" else 1

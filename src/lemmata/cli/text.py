"""Puts text on a terminal. Much of it comes from agents, so none is read as markup or control codes."""

import re

from rich.console import Console
from rich.text import Text

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = {
    "green": ("ACCEPTED", "OK", "Proved", "PUBLISHED", "ok"),
    "cyan": ("SKETCH_ACCEPTED",),
    "yellow": ("Open", "PENDING", "SORRY", "warning"),
    "red": ("CE", "WA", "FAILED", "Disproved", "error"),
    "magenta": ("ERROR",),
}


def console(stderr: bool = False) -> Console:
    shown = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    # A log or a pipe has no edge to wrap at.
    return (
        shown if shown.is_terminal else Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=10_000)
    )


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n")), style)


def indented(text: str, style: str = "", by: int = 2) -> Text:
    return plain("\n".join(" " * by + line if line else "" for line in text.split("\n")), style)


def fact(label: str, text: str, style: str = "") -> Text:
    """Returns a line of a summary: a label, and beside it a text of any number of lines."""
    return Text.assemble((f"  {label:<10}", "dim"), plain(text.replace("\n", "\n" + " " * 12), style))


def colour(status: str) -> str:
    return next((style for style, statuses in _STYLES.items() if status in statuses), "")


def badge(status: str) -> Text:
    return plain(status, f"bold {colour(status)}")


def task_state(state: str) -> Text:
    """Returns a task's state in colour. It is never green, which is for proofs."""
    styles = {"verified": "blue", "open": "yellow", "stale": "yellow", "failed": "red", "pinned": "magenta"}
    return plain("verified by tests" if state == "verified" else state, f"bold {styles.get(state, 'cyan')}")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"

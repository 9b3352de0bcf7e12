"""Module names. Here one is its parts joined by dots, with no escapes, so a part cannot hold a dot."""

import difflib
from collections.abc import Iterable


def joined(parts: list[str]) -> str | None:
    """Returns the module name with these parts, or None if no file could have it."""
    usable = all(part and part.isprintable() and not set(part) & set("./\\«»") for part in parts)
    return ".".join(parts) if parts and usable and all(len(part.encode()) < 240 for part in parts) else None


def quoted(module: str) -> str:
    """Returns the name as Lean and Lake read it, whatever its characters."""
    return ".".join(f"«{part}»" for part in module.split("."))


def as_source(module: str) -> str:
    """Returns the name for a file that people read, escaped only where it is not plain ASCII."""
    parts = module.split(".")
    return ".".join(part if part.isascii() and part.replace("'", "_").isidentifier() else f"«{part}»" for part in parts)


def root_of(module: str) -> str:
    return module.partition(".")[0]


def nearest(wanted: str, candidates: Iterable[tuple[str, str]]) -> str | None:
    """Returns the module that a mistyped name may mean. Each candidate is the text to compare, and its module."""
    modules = {text.casefold(): module for text, module in candidates}
    close = difflib.get_close_matches(wanted[:200].casefold(), modules, n=1, cutoff=0.75)
    return modules[close[0]] if close else None

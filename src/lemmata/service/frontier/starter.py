"""Turns a statement's file into a solution file that compiles up to its `sorry`."""

from lemmata.layout import SOLUTION_PREFIX, STATEMENT_PREFIX, path_of
from lemmata.service.core import origins
from lemmata.store.tables import Module


def _can_be_renamed(name: str, modifiers: str, rest: str) -> bool:
    """Returns whether nothing in the file can depend on the name. When in doubt it is kept, which always works."""
    keyword = modifiers.partition("-/")[2] if modifiers.startswith("/--") else modifiers
    only_ends = all(line.split()[:1] in ([], ["end"]) and len(line.split()) < 3 for line in rest.splitlines())
    # A dotted name opens its namespace for the type.
    return keyword.strip() in ("theorem", "lemma") and only_ends and "." not in name


def starter(statement: Module, text: str) -> str:
    """Returns the author's partly finished proof if an import has found one, or else the statement as a solution."""
    if (origin := origins.read(statement.origin)) and origin.starter:
        return origin.starter
    if statement.span:
        start, name_start, name_end, end = statement.span
        name = text[name_start:name_end]
        if _can_be_renamed(name, text[start:name_start], text[end:]):
            solution = "solution" if name == statement.name else "_root_.solution"
            return text[:name_start] + solution + text[name_end:]
    newline = "\r\n" if "\r\n" in text else "\n"
    # A `theorem` would take on the variables that the file has included, and a `def` of a proof draws a warning.
    return f"{text.rstrip()}{newline * 2}abbrev _root_.solution := @_root_.{statement.name}{newline}"


def starter_path(statement: Module) -> str:
    return path_of(SOLUTION_PREFIX + statement.module.removeprefix(STATEMENT_PREFIX))

"""Finds statements and definition files by part of a name, through a text index of every three characters in a row."""

import re
from collections.abc import Iterator

from sqlmodel import Session

from lemmata.store import text_index

DEFINITION = "definition0"
"""The term that every definition file has."""
_IDENTIFIER = re.compile(r"[\w.']{3,}")


def folded(name: str) -> str:
    """Returns a name in the form that is compared: without case, and with `_` for `.`."""
    return name.casefold().replace(".", "_")


def trigrams(name: str) -> list[str]:
    text = folded(name)
    return [text[start : start + 3] for start in range(len(text) - 2)]


def _terms(prefix: str, name: str) -> Iterator[str]:
    """A term is of letters and digits, and its last digit keeps the stemmer from changing it."""
    return (f"{prefix}{trigram.encode(errors='replace').hex()}0" for trigram in trigrams(name))


def in_name(part: str) -> list[str]:
    """Returns terms that a module has if this is part of its name. Some others have them too."""
    return list(_terms("n", part))


def in_definition(part: str) -> list[str]:
    """The same, for part of a name in a definition file's text."""
    return list(_terms("d", part))


def terms_of(name: str, definition: str) -> list[str]:
    identifiers = dict.fromkeys(_IDENTIFIER.findall(definition))
    in_text = [term for identifier in identifiers for term in in_definition(identifier)]
    return [*in_name(name), DEFINITION, *in_text] if definition else in_name(name)


def put(session: Session, id: int, name: str, definition: str) -> None:
    """`definition` is a definition file's text, and empty for a statement."""
    text_index.NAMES.put(session, id, terms_of(name, definition))

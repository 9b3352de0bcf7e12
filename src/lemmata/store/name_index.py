"""Finds statements and definition files by part of a name, through a text index of every three characters in a row."""

import re

from sqlmodel import Session

from lemmata.store import text_index

_IDENTIFIER = re.compile(r"[\w.']+")
_COMPONENT = re.compile(r"[\w']+")
# This only says which files are worth asking Lean about.
_DECLARED = re.compile(r"\b(?:def|abbrev|theorem|lemma|instance|opaque|structure|class|inductive)(?=\s+«?([\w.']+))")


def folded(name: str) -> str:
    """Returns a name in the form that is compared: without case, and with `_` for `.`."""
    return name.casefold().replace(".", "_")


def trigrams(name: str) -> list[str]:
    text = folded(name)
    return [text[start : start + 3] for start in range(len(text) - 2)]


def _term(prefix: str, text: str) -> str:
    """A term is of letters and digits, and its last digit keeps the stemmer from changing it."""
    return f"{prefix}{text.casefold()[:30].encode(errors='replace').hex()}0"


def in_name(part: str) -> list[str]:
    """Returns terms that a module has if this is part of its name. Some others have them too."""
    return [_term("n", trigram) for trigram in trigrams(part)]


def in_definition(part: str) -> list[str]:
    """The same, for part of a name in a definition file's text."""
    return [_term("d", trigram) for trigram in trigrams(part)]


def mentioning(name: str) -> list[str]:
    """Returns the terms of a definition file that has each component of this name somewhere."""
    return [_term("m", component) for component in _COMPONENT.findall(name)]


def declaring(name: str) -> list[str]:
    """Returns, for each component, the term of a definition file that has it after `def`, `structure` or the like."""
    return [_term("k", component) for component in _COMPONENT.findall(name)]


def terms_of(name: str, definition: str) -> list[str]:
    found = in_name(name)
    for identifier in dict.fromkeys(_IDENTIFIER.findall(definition)):
        found += in_definition(identifier) + mentioning(identifier)
    return found + declaring(" ".join(_DECLARED.findall(definition)))


def put(session: Session, id: int, name: str, definition: str) -> None:
    """`definition` is a definition file's text, and empty for a statement."""
    text_index.NAMES.put(session, id, terms_of(name, definition))

"""Splits names and prose into the terms that search goes by."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator

from sqlmodel import Session

from lemmata.errors import BadInput
from lemmata.store import name_index, queries, text_index
from lemmata.store.tables import Module

MAX_WORDS = 32
MAX_TAGS = 32
_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def _without_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def words_in(text: str) -> list[str]:
    """Returns the words, without case or accents: `nat`, `le` and `twice1` for `Nat.le_twice₁`."""
    bare = _NOT_ASCII.sub(lambda found: _without_accents(found[0]), text)
    return [word[:100].casefold() for word in _WORD.findall(bare)]


def terms_in(text: str) -> list[str]:
    """Returns the words, and their parts between capitals: `quarticsolution`, `quartic` and `solution`."""
    return words_in(text) + words_in(_HUMP.sub(" ", text))


def query_words(text: str) -> list[str]:
    words = list(dict.fromkeys(words_in(text)))
    if len(words) > MAX_WORDS:
        raise BadInput(f"A search may have {MAX_WORDS} words.")
    if text.strip() and not words:
        raise BadInput("A search goes by letters and digits. For a symbol, give its constant: `HAdd.hAdd` for `+`.")
    return words


# A prefix keeps each of these apart from plain words.


def in_name(word: str) -> str:
    return f"0n0{word}"


def of_constant(name: str) -> str:
    return f"0c0{hashlib.sha256(name.encode()).hexdigest()[:16]}0"


def tags_of(given: list[str]) -> list[str]:
    """Returns tags as they are stored: `number-theory` for `Number Theory`."""
    tags = sorted({"-".join(tag.lower().replace(",", " ").split()) for tag in given} - {""})
    if len(tags) > MAX_TAGS or any(len(tag) > 100 for tag in tags):
        raise BadInput(f"There may be {MAX_TAGS} tags, of 100 characters each.")
    return tags


def name_words(module: Module) -> list[str]:
    return terms_in(f"{module.name} {module.title}")


def all_words(module: Module, definition: str) -> list[str]:
    """Returns the words that find a module. `definition` is a definition file's text, and empty for a statement."""
    texts = [module.name, module.title, module.prose, module.source, module.type, *module.tags, *module.constants]
    return terms_in(" ".join([*texts, definition[:50_000]]))


def _module_terms(module: Module, definition: str) -> Iterator[str]:
    yield from map(in_name, name_words(module))
    yield from map(of_constant, module.constants)
    yield from all_words(module, definition)


def index_module(session: Session, module: Module) -> None:
    """Indexes a module that has been registered, or whose description has changed."""
    definition = queries.content(session, module.sha256).decode() if module.kind == "definition" else ""
    text_index.MODULES.put(session, module.id, _module_terms(module, definition))
    name_index.put(session, module.id, module.name, definition)

"""What a file can see: the registered modules and the part of the library that its header brings in."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import msgspec

from lemmata.lean.library import Slice
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.names import root_of
from lemmata.lean.verdict import reject


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


@dataclass(frozen=True)
class Registered:
    module: str
    sha256: str
    imports: tuple[str, ...]
    meaning: str
    """A hash of its declarations as they elaborated at registration."""


class Registry(Protocol):
    def find(self, module: str) -> Registered | None: ...

    def text_of(self, module: str) -> str: ...


@dataclass(frozen=True)
class Scope:
    modules: tuple[Registered, ...]
    """In the order in which Lean loads them."""
    library: Slice

    @property
    def names(self) -> list[str]:
        return [registered.module for registered in self.modules]

    @property
    def fingerprint(self) -> str:
        return digest(self.library.fingerprint, [(m.module, m.sha256, m.meaning) for m in self.modules])


def resolve(imports: Sequence[str], registry: Registry, slice_of: Callable[[tuple[str, ...]], Slice]) -> Scope:
    modules: list[Registered] = []
    of_library: dict[str, None] = {}
    seen: set[str] = set()
    stack: list[tuple[Registered | None, Iterator[str]]] = [(None, iter(imports))]
    while stack:
        importer, remaining = stack[-1]
        if (name := next(remaining, None)) is None:
            stack.pop()
            modules += [importer] if importer else []
        elif root_of(name) not in WORKSPACE_ROOTS:
            of_library[name] = None
        elif name not in seen:
            seen.add(name)
            if (registered := registry.find(name)) is None:
                raise reject("unknown_import", name)
            stack.append((registered, iter(registered.imports)))
    return Scope(tuple(modules), slice_of(tuple(of_library)))

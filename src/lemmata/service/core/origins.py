"""Moves a module's origin between its row and its line of the lock."""

from typing import Any

import msgspec

from lemmata.service.core.lockfile import Origin
from lemmata.store.tables import Module


def read(stored: dict[str, Any] | None) -> Origin | None:
    """Returns the origin that a row's column holds, if any."""
    return msgspec.convert(stored, Origin) if stored else None


def give(module: Module, origin: Origin | None) -> None:
    """Sets a row's origin. Its `source` and its description follow, unless the origin says what it said before."""
    old = read(module.origin)
    if origin and not (old and old.place == origin.place):
        module.source = origin.place
    if origin and origin.doc != (old.doc if old else ""):
        module.prose = origin.doc
    module.origin = msgspec.to_builtins(origin) if origin else None
    module.origin_file = origin.file if origin else None

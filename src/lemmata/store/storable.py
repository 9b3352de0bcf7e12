"""Text that both databases can hold. Lean can print a NUL, and JSON can carry half of a surrogate pair.

Each becomes U+FFFD, in what is stored and in what is looked for. A file is stored as bytes, so it is exact.
"""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from sqlalchemy import Dialect, Engine, Enum, String

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
SUSPECT_JSON = re.compile(r"\\u0000|\\ud[89a-f]|NaN|Infinity")


def storable(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.isascii() and "\0" not in value else _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(storable, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(value: Any) -> str:
    text = json.dumps(value)
    return json.dumps(storable(value)) if SUSPECT_JSON.search(text) else text


class _StorableString(String):
    render_bind_cast = True

    def bind_processor(self, dialect: Dialect) -> Callable[[Any], Any]:
        return storable


def make_text_storable(engine: Engine) -> None:
    """Applies `storable` to every text column and parameter, so that no table can forget it."""
    engine.dialect.colspecs = {Enum: Enum, **engine.dialect.colspecs, String: _StorableString}

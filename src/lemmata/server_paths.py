"""Takes the server's folders and database out of messages. They tell an agent only about the machine."""

import os
import re
from contextvars import ContextVar

from lemmata.layout import LEAN_FOLDERS, PROOFS

caller_is_admin = ContextVar("caller_is_admin", default=False)
"""Whether the request that is being answered is an admin's."""

_WORD = r"""[^\s/'"`:,;()]+"""
_PATH = re.compile(rf"(?<![\w./…])/(?:{_WORD}(?: {_WORD})?/)+(?:{_WORD})?")
_DATABASE = re.compile(r"The database postgres\S+ (is not available|refuses):.*")
_OURS = (*LEAN_FOLDERS, PROOFS, ".lemmata", ".lake", ".cache", ".elan")


def _end_of(found: re.Match[str]) -> str:
    parts = found[0].rstrip("/").split("/")
    if not os.path.isdir(f"/{parts[1]}"):  # a route, or a quotient
        return found[0]
    start = max((at for at, part in enumerate(parts) if part in _OURS), default=len(parts) - 1)
    return "/".join(["…", *parts[start:]])


def hidden(text: str) -> str:
    """Returns the text with each absolute path cut to its last name, or to what is inside a folder such as `Proofs`."""
    return _PATH.sub(_end_of, _DATABASE.sub(r"The database \1.", text))


def for_caller(text: str) -> str:
    """Returns a message as the present request's caller may read it. An admin needs the paths, to mend the fault."""
    return text if caller_is_admin.get() else hidden(text)

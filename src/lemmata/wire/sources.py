"""What `pull` fetches."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class SourceFile:
    name: str
    """A module, or one of the Lake project's own files."""
    path: str
    sha256: str
    role: Literal["registered", "library", "configuration"]


@dataclass(frozen=True)
class Sources:
    files: list[SourceFile]


@dataclass(frozen=True)
class Contents:
    contents: list[str]
    """The first few files asked for, in base64: as many as make an answer of reasonable size."""

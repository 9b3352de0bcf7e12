"""What passes between the CLI and the process that backs up, restores, moves or rebuilds a database."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class UpkeepRequest:
    work: Literal["backup", "daily", "restore", "move", "take-over", "rebuild", "new"]
    root: str
    file: str = ""
    database: str = field(default="", repr=False)
    """The database's URL, which may hold a password."""
    exact: bool = False
    take_over: bool = False


@dataclass(frozen=True)
class UpkeepResult:
    database: str
    rows: dict[str, int] = field(default_factory=dict)
    """How many of each table were copied."""
    file: str = ""
    """The backup that was written or read."""
    created_at: str = ""
    set_aside: list[str] = field(default_factory=list)
    """Where what was replaced is kept."""
    newer: list[str] = field(default_factory=list)
    """Files that the lock lists and the backup lacks. `sync` takes them in."""
    kept: list[str] = field(default_factory=list)
    """Working files that were left as they are, although the backup's differ."""
    mended: int = 0

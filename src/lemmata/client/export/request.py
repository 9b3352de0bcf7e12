"""What the formats of `export` have in common."""

from dataclasses import dataclass, field
from pathlib import Path

from lemmata.client.api import Client
from lemmata.client.workspace.sync import Report
from lemmata.errors import BadInput
from lemmata.files import write_atomically
from lemmata.wire.pages import Extras


@dataclass(frozen=True)
class Exported:
    output: str
    count: int
    summary: str
    warnings: list[str] = field(default_factory=list)
    """One warning for each thing that had to be left out."""


@dataclass(frozen=True)
class Request:
    client: Client
    output: Path
    theorem: str | None = None
    """The root to export, or None for the whole project."""
    folder: Path | None = None
    """A folder in the workspace, by default the current one."""
    report: Report = field(default=lambda _: None)
    extras: Extras = field(default_factory=Extras)
    """What a site is to have besides the graph and the proofs."""

    def save(self, content: bytes) -> None:
        try:
            write_atomically(self.output, content)
        except OSError as error:
            raise BadInput(f"{self.output} cannot be written: {error.strerror}.") from None

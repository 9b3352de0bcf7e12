"""Whom a command acts as in a folder that `lemmata work` has given to an agent.

The program's environment says the same, but an MCP host or a sandbox may not pass that on.
"""

from pathlib import Path

import msgspec

from lemmata.errors import BadInput
from lemmata.layout import Workspace

FILE = ".agent.json"


def attempt_folder(start: Path | None = None) -> Path | None:
    """Returns the attempt's folder that `start` is in, if any. It is known by its place, `.lemmata/work/RUN/NAME`."""
    try:
        start = (start or Path.cwd()).resolve()
    except FileNotFoundError:  # the current folder has been removed, which matters to no command against a URL
        return None
    for folder in (start, *start.parents):
        above = folder.parents
        if len(above) > 3 and above[1].name == "work" and above[1] == Workspace(above[3]).runs:
            return folder
    return None


class Identity(msgspec.Struct, frozen=True):
    agent: str
    url: str = ""
    """Empty for the workspace's own server."""
    api_key: str = ""

    @staticmethod
    def find(start: Path | None = None) -> "Identity | None":
        """Returns None outside an attempt's folder, and once the attempt has ended."""
        if (folder := attempt_folder(start)) is None:
            return None
        try:
            return msgspec.json.decode((folder / FILE).read_bytes(), type=Identity)
        except FileNotFoundError:
            return None
        except msgspec.DecodeError as error:
            raise BadInput(f"{folder / FILE} has been damaged: {error}") from None

    def write(self, folder: Path) -> None:
        (folder / FILE).touch(mode=0o600)
        (folder / FILE).write_bytes(msgspec.json.encode(self))

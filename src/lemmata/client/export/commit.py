"""The commit that holds a workspace's files, which is how LeanDojo knows a theorem."""

import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from lemmata.errors import BadInput

_ADVICE = "LeanDojo knows a file by its git commit."


def git(folder: Path, *arguments: str) -> str | None:
    """Runs git and returns its output, or None if it fails."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise BadInput(f"{_ADVICE} Install git.") from None
    return None if done.returncode else done.stdout.removesuffix("\n")


@dataclass(frozen=True)
class Commit:
    repository: Path
    hash: str
    prefix: str
    """The workspace's folder in the repository: empty, or ending in a slash."""

    @classmethod
    def holding(cls, workspace: Path, files: Iterable[str]) -> "Commit":
        """Returns the workspace's `HEAD`, which must have these files."""
        if (found := git(workspace, "rev-parse", "--show-toplevel", "HEAD", "--show-prefix")) is None:
            raise BadInput(f"{_ADVICE} Run `git init` in {workspace}, if need be, and then `lemmata snapshot`.")
        repository, hash, prefix = found.split("\n")
        committed = set((git(workspace, "ls-tree", "-r", "-z", "--name-only", hash) or "").split("\0"))
        if missing := next((file for file in files if file not in committed), None):
            raise BadInput(f"{_ADVICE} {missing} is not committed. Run `lemmata snapshot`, or `git pull` in a clone.")
        return cls(Path(repository), hash, prefix)

    @property
    def url(self) -> str:
        """The URL of the remote `origin`, without a password or token; or else the repository's path."""
        url = git(self.repository, "remote", "get-url", "origin") or str(self.repository)
        parts = urlsplit(url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl() if "http" in parts.scheme else url

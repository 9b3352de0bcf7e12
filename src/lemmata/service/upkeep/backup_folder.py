"""Where a workspace's backups go by default: outside the checkout, which `git clean` may empty."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from lemmata.files import locked, remove_tree
from lemmata.layout import Workspace, data_folder
from lemmata.service.upkeep.maintenance import dated

Occasion = Literal["manual", "daily", "before-migration", "rescued"]
KEPT = 7
"""For each occasion, so that the daily ones push out no other. Those that a person asked for are all kept."""


def _folders(workspace: Workspace) -> list[Path]:
    """Returns the folders for backups. The first is named for the workspace's path, which survives its contents.

    The second is for a user who has no home folder to write in.
    """
    root = workspace.root.resolve()
    name = f"{root.name[:40]}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}"
    return [data_folder() / "backups" / name, workspace.state / "backups"]


def _writable_folder(workspace: Workspace) -> Path:
    outside, inside = _folders(workspace)
    with suppress(OSError):
        outside.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(outside, os.W_OK):
            return outside
    return inside


def newest_first(workspace: Workspace) -> list[Path]:
    """Returns the workspace's backups, newest first. It waits for one that is being written."""
    found: list[Path] = []
    for folder in filter(os.path.isdir, _folders(workspace)):
        with suppress(OSError), locked(folder / ".lock"):
            pass
        found += folder.glob("lemmata-*.zip")
    return sorted(found, key=lambda file: file.name, reverse=True)


@contextmanager
def place(workspace: Workspace, occasion: Occasion) -> Iterator[tuple[Path, Path]]:
    """Yields a folder to work in, and the new backup's path. The oldest goes only once the new one is whole."""
    folder = _writable_folder(workspace)
    with locked(folder / ".lock"):
        remove_tree(scratch := folder / ".bench")
        for partial in folder.glob(".*.partial"):  # of a backup that was cut short
            partial.unlink()
        try:
            yield scratch, (new := dated(folder, f"lemmata-{{}}-{occasion}.zip"))
        finally:
            remove_tree(scratch)
        if occasion != "manual":
            for old in sorted(set(folder.glob(f"lemmata-*-{occasion}.zip")) - {new}, reverse=True)[KEPT - 1 :]:
                old.unlink()

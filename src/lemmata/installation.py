"""Tells one Lemmata from another by its files, since many commits share a version number."""

import hashlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

from lemmata.files import stamp

FOLDER = os.path.dirname(__file__)
_CODE = (".py", ".lean", ".html", ".toml", ".bash")
_NOT_CODE = ("__pycache__", "static", "demo_workspace")
_LOOK_SECONDS, _RETRY_SECONDS = 2, 30
_seen: dict[str, tuple[dict[str, object], str]] = {}
"""For each package's folder, the stamps of its folders and files, and the digest that they had."""


def _paths(folder: str) -> Iterator[str]:
    yield folder
    for name in sorted(os.listdir(folder)):
        if not name.startswith(".") and name not in _NOT_CODE:
            if name.endswith(_CODE):
                yield f"{folder}/{name}"
            elif os.path.isdir(f"{folder}/{name}"):
                yield from _paths(f"{folder}/{name}")


def digest(folder: str = FOLDER) -> str:
    """Returns a hash of the package in a folder. It is empty if that cannot be read, as during an upgrade."""
    stamps, known = _seen.get(folder, ({}, ""))
    if known and all(stamp(path) == was for path, was in stamps.items()):
        return known
    found = hashlib.sha256()
    try:
        stamps = {path: stamp(path) for path in _paths(folder)}
        for path in (path for path in stamps if path.endswith(_CODE)):
            with open(path, "rb") as file:
                found.update(os.fsencode(path.removeprefix(folder)) + hashlib.sha256(file.read()).digest())
    except OSError:
        return ""
    _seen[folder] = stamps, found.hexdigest()
    return found.hexdigest()


RUNNING = digest()
"""The digest of the code that this process has loaded."""


def _loads(module: str) -> bool:
    return subprocess.run([sys.executable, "-P", "-c", f"import {module}"], capture_output=True).returncode == 0


def watch_for_upgrade(module: str) -> threading.Event:
    """Returns an event that is set once other code has replaced ours, has stopped changing, and can load `module`."""
    upgraded = threading.Event()

    def watch() -> None:
        before = RUNNING
        while True:
            time.sleep(_LOOK_SECONDS)
            if (found := digest()) == before and found not in (RUNNING, ""):
                if _loads(module):
                    return upgraded.set()
                time.sleep(_RETRY_SECONDS)  # its dependencies may be still to come
            before = found

    threading.Thread(target=watch, name="upgrade", daemon=True).start()
    return upgraded

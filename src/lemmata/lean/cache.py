"""Registered modules in compiled form. Any entry can be deleted, and is then made again."""

import os
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec

from lemmata.files import modified, remove
from lemmata.lean.engine import ABOUT, EXPORT, MODULE_PARTS, About, Stored

FORMS_KEPT = 3
"""For each file: enough to go back and forth between toolchains or libraries without compiling it again."""
_SOURCE_DIGITS = 16
_TEMPORARY = tempfile.gettempprefix()
_STARTED = time.time()

# A folder of entries belongs to one process at a time, so an entry is in use while an object here stands for it.
_in_use: WeakValueDictionary[Path, Stored] = WeakValueDictionary()
_lock = threading.RLock()


def entry_name(sha256: str, digest: str) -> str:
    """Returns a name that tells `sweep` which file, by its hash, an entry was made from."""
    return f"{sha256[:_SOURCE_DIGITS]}-{digest}"


def has_old_name(entry: str) -> bool:
    """Returns whether an entry is from before `entry_name`, so that its source is not known."""
    return entry[_SOURCE_DIGITS : _SOURCE_DIGITS + 1] != "-"


def sweep(folder: Path, sources: Iterable[str], grace_seconds: float = 0, keep_old: bool = False) -> None:
    """Removes the entries that are not in use, but for the latest few of each source. `sources` are files' hashes.

    An entry of no such source stays until it has gone unused for `grace_seconds`. With `keep_old`, any entry that
    `has_old_name` stays.
    """
    wanted = Counter(sha256[:_SOURCE_DIGITS] for sha256 in sources)
    forms: defaultdict[str, list[str]] = defaultdict(list)
    for name in os.listdir(folder) if folder.is_dir() else ():
        if not name.startswith(_TEMPORARY):
            if not (keep_old and has_old_name(name)):
                forms[name[:_SOURCE_DIGITS]].append(name)
        elif modified(folder / name) < _STARTED:  # a crash has left it
            remove(folder / name)
    for source, names in forms.items():
        if len(names) > (kept := FORMS_KEPT * wanted[source]):
            for entry in sorted(map(folder.joinpath, names), key=modified, reverse=True)[kept:]:
                if kept or modified(entry) <= time.time() - grace_seconds:
                    _remove_unused(entry)


def _remove_unused(entry: Path) -> None:
    # It is renamed first, so that a crash cannot leave part of an entry under its name.
    discarded = entry.with_name(_TEMPORARY + entry.name)
    with _lock, suppress(OSError):
        if entry not in _in_use:
            entry.rename(discarded)
    remove(discarded)


class ModuleCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> Stored | None:
        """Returns an entry, which is not swept for as long as the object lives."""
        folder = self._folder / key
        with _lock:
            if not (folder / EXPORT).exists():
                return None
            with suppress(OSError):
                os.utime(folder)
            parts = tuple(part for part in MODULE_PARTS if (folder / f"module{part}").exists())
            return _in_use.setdefault(folder, Stored(folder, parts))

    def entries(self) -> Iterator[Stored]:
        """Yields every entry, also those of past libraries and of other versions of Lemmata."""
        return filter(None, map(self.get, os.listdir(self._folder)))

    def put(self, key: str, export: bytes, about: About, parts: dict[str, bytes]) -> Stored:
        """Adds an entry. One that is there already stays as it is, since Lean processes have its files mapped."""
        with tempfile.TemporaryDirectory(dir=self._folder) as staging:
            entry = Path(staging, key)
            entry.mkdir()
            files = {EXPORT: export, ABOUT: msgspec.json.encode(about)}
            for name, content in (files | {f"module{suffix}": part for suffix, part in parts.items()}).items():
                with (entry / name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            with _lock:
                if self.get(key) is None:
                    with suppress(OSError):  # which is reported below
                        entry.rename(self._folder / key)
                stored = self.get(key)
        if stored is None:
            raise OSError(f"{self._folder / key} is damaged; delete it")
        return stored

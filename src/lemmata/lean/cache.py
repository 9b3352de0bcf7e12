"""Registered modules in compiled form. Any entry can be deleted, and is then made again."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from lemmata.lean.engine import ABOUT, EXPORT, MODULE_PARTS, About, Stored


class ModuleCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> Stored | None:
        folder = self._folder / key
        if not (folder / EXPORT).exists():
            return None
        return Stored(folder, tuple(part for part in MODULE_PARTS if (folder / f"module{part}").exists()))

    def entries(self) -> Iterator[Stored]:
        """Those of past libraries and of other versions too."""
        return filter(None, map(self.get, os.listdir(self._folder)))

    def put(self, key: str, export: bytes, about: About, parts: dict[str, bytes]) -> Stored:
        """An entry is never changed, since workers have its files mapped."""
        with tempfile.TemporaryDirectory(dir=self._folder) as staging:
            entry = Path(staging, key)
            entry.mkdir()
            files = {EXPORT: export, ABOUT: msgspec.json.encode(about)}
            for name, content in (files | {f"module{suffix}": part for suffix, part in parts.items()}).items():
                with (entry / name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            if self.get(key) is None:
                with suppress(OSError):  # another thread may just have made it
                    entry.rename(self._folder / key)
        if (stored := self.get(key)) is None:
            raise OSError(f"{self._folder / key} is damaged; delete it")
        return stored

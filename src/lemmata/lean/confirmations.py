"""Remembers between runs which modules of the dependencies Lake has found up to date. On Mathlib it takes seconds."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from lemmata.files import stamp, write_atomically
from lemmata.lean.library_sources import Source


class _Record(msgspec.Struct):
    toolchain: str
    sources: dict[str, tuple[str, str]] = {}
    """Each module's path and hash."""
    stamps: dict[str, tuple[int, int, int] | None] = {}

    def is_intact(self) -> bool:
        return all(stamp(path) == known for path, known in self.stamps.items())


def _identities(sources: dict[str, Source]) -> dict[str, tuple[str, str]]:
    return {module: (source.path, source.sha256) for module, source in sources.items()}


class Confirmations:
    """A change to one module may outdate any other, so it voids the whole record."""

    def __init__(self, file: Path, toolchain: str) -> None:
        self._file, self._record, self._lock = file, _Record(toolchain), threading.Lock()
        with suppress(FileNotFoundError, msgspec.DecodeError):
            if (stored := msgspec.msgpack.decode(file.read_bytes(), type=_Record)).toolchain == toolchain:
                self._record = stored

    def cover(self, sources: dict[str, Source]) -> bool:
        with self._lock:
            return _identities(sources).items() <= self._record.sources.items() and self._record.is_intact()

    def add(self, sources: dict[str, Source], paths: Iterable[str]) -> None:
        """Records that these modules are up to date, for as long as none of `paths` changes."""
        new = _identities(sources)
        with self._lock:
            record = self._record
            if not record.is_intact() or any(record.sources.get(module, now) != now for module, now in new.items()):
                record = self._record = _Record(record.toolchain)
            record.sources |= new
            record.stamps |= {path: stamp(path) for path in paths}
            write_atomically(self._file, msgspec.msgpack.encode(record), durably=False)

"""A backup's file: a zip of a manifest, the tables as a SQLite database, and the workspace's files.

docs/backup.md describes the format.
"""

import errno
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from lemmata.errors import BadInput
from lemmata.files import flush_to_disk
from lemmata.lean.library import CONFIGURATION

FORMAT = 1
DATABASE, LOCK, SECRET, FILES = "database.sqlite", "lemmata.lock", "token.secret", "files"
_MANIFEST = "lemmata-backup.json"
_SUPPORTING = (*CONFIGURATION, "lemmata.toml", "SKILL.md", ".gitattributes", ".gitignore")
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# What the library raises for a zip that has been cut short or changed.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, RuntimeError)
# What the system says of members' names that no folder can hold together.
_BAD_NAMES = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR, errno.EEXIST)
_LONGEST_MANIFEST = 2**20


class _Format(msgspec.Struct):
    format: int


class Manifest(_Format):
    lemmata: str
    created_at: str
    rows: dict[str, int]
    members: int = 0
    """How many members the zip has, besides the manifest."""


def is_workspace_file(path: str) -> bool:
    """Returns whether a backup may hold it, and so whether a restore may write it."""
    is_plain = all(part and not part.startswith(".") and "\0" not in part for part in path.split("/"))
    return path in _SUPPORTING or (is_plain and path.endswith(".lean"))


def _is_backup(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return _MANIFEST in archive.namelist()
    except _DAMAGE:
        return False


def _manifest_text(archive: zipfile.ZipFile) -> bytes:
    """Returns the manifest, having checked that the list of contents can be followed."""
    for member in archive.infolist():
        if not 0 <= member.header_offset < archive.start_dir or member.compress_type not in _METHODS:
            raise ValueError("its list of contents is wrong")
    if _MANIFEST not in archive.namelist():
        raise ValueError("it has no manifest")
    with archive.open(_MANIFEST) as manifest:
        return manifest.read(_LONGEST_MANIFEST)


def manifest_of(file: Path) -> Manifest | None:
    try:
        with zipfile.ZipFile(file) as archive:
            return msgspec.json.decode(_manifest_text(archive), type=Manifest)
    except (*_DAMAGE, OSError, msgspec.DecodeError):
        return None


def require_replaceable(file: Path) -> None:
    if not file.parent.is_dir():
        raise BadInput(f"There is no folder {file.parent}.")
    if file.exists() and not (file.is_file() and (not file.stat().st_size or _is_backup(file))):
        raise BadInput(f"{file} exists and is not a backup, so it is not replaced.")


@contextmanager
def writing(file: Path, manifest: Manifest) -> Iterator[zipfile.ZipFile]:
    """Yields a zip to fill. The file appears once it is whole and on disk, and only its owner can read it."""
    partial = file.with_name(f".{file.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        with (
            open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream,
            zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
        ):
            yield archive
            manifest.members = len(archive.infolist())
            archive.writestr(_MANIFEST, msgspec.json.encode(manifest))
        flush_to_disk(partial)
        partial.replace(file)
        flush_to_disk(file.parent)
    finally:
        partial.unlink(missing_ok=True)


def _unpack(archive: zipfile.ZipFile, folder: Path) -> Manifest:
    text = _manifest_text(archive)
    if msgspec.json.decode(text, type=_Format).format > FORMAT:
        raise BadInput("This backup is from a newer Lemmata. Upgrade Lemmata to restore it.")
    manifest = msgspec.json.decode(text, type=Manifest)
    names = set(archive.namelist()) - {_MANIFEST}
    if len(names) != manifest.members or DATABASE not in names:
        raise ValueError("some of it is missing")
    for name in names - {DATABASE, LOCK, SECRET}:
        if not (name.startswith(f"{FILES}/") and is_workspace_file(name.removeprefix(f"{FILES}/"))):
            raise ValueError(f"{name!r} does not belong in it")
    try:
        archive.extractall(folder, names)
    except OSError as error:
        if error.errno not in _BAD_NAMES:
            raise
        raise ValueError(f"its files cannot have the names that it gives them: {error.strerror}") from None
    return manifest


def unsound(file: Path, cause: object) -> BadInput:
    return BadInput(f"{file} is damaged, or is not a Lemmata backup ({cause}). Nothing has been changed.")


def unpack(file: Path, folder: Path) -> Manifest:
    """Unpacks a backup into a folder, checking every member's checksum. Returns its manifest."""
    if not file.is_file():
        raise BadInput(f"There is no file {file}.")
    try:
        with zipfile.ZipFile(file) as archive:
            return _unpack(archive, folder)
    except (*_DAMAGE, msgspec.DecodeError) as error:
        raise unsound(file, error) from None

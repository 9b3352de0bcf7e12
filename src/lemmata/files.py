"""Writing files so that a crash leaves the old content or the new, and never part of it."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_held: dict[Path, int] = {}


def stamp(path: Path | str) -> tuple[int, int, int] | None:
    """Returns a value that changes whenever the file does, or None if there is no file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def write_atomically(path: Path, content: bytes, sole_writer: bool = False, durably: bool = True) -> None:
    """Replaces a file in one step. A `sole_writer` reuses one temporary name, so crashes leave no litter.

    Without `durably`, a power cut may leave the file empty. That is for copies, which can be had again.
    """
    folder = os.path.dirname(path)  # this runs for each verdict, and `Path`'s methods cost more than the system's calls
    partial = os.path.join(folder, f".lemmata-{'partial' if sole_writer else os.urandom(6).hex()}.tmp")
    try:
        with open(partial, "xb", opener=_open_afresh) as file:
            file.write(content)
            if durably:
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, path)
    except BaseException:
        Path(partial).unlink(missing_ok=True)
        raise


def _open_afresh(path: str, flags: int) -> int:
    """Creates a file, making its folder or removing a leftover if need be."""
    try:
        return os.open(path, flags, 0o666)
    except FileExistsError:
        os.unlink(path)
    except FileNotFoundError:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    return os.open(path, flags, 0o666)


def flush_to_disk(path: Path) -> None:
    """Makes a file's content, or a folder's names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_privately(path: Path, content: bytes) -> None:
    """Writes a file that only its owner can read. It must be in `.lemmata`, which hides it until its mode is set."""
    write_atomically(path, content)
    path.chmod(0o600)


def remove_tree(folder: Path) -> None:
    """Removes a folder, even one that is too deep for Python or unreadable. No link is followed."""
    import shutil  # these two are slow to import, and the CLI needs neither
    import subprocess

    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, "--", folder], stdin=subprocess.DEVNULL, capture_output=True)


def remove(path: Path) -> None:
    """Removes a file or a folder, if it is there and can be removed."""
    if path.is_dir() and not path.is_symlink():
        remove_tree(path)
    else:
        with suppress(OSError):
            path.unlink()


def modified(path: Path) -> float:
    """Returns when a file or folder was last changed or touched, or 0 if it is gone."""
    try:
        return path.stat().st_mtime
    except OSError:
        return 0


def hold(path: Path) -> None:
    """Marks an entry of a cache as used just now, and keeps it from `keep_newest` until this process ends."""
    with suppress(OSError):  # a cache that we cannot write is not ours to clean either
        descriptor = os.open(path, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        if (earlier := _held.setdefault(path, descriptor)) != descriptor:
            os.dup2(descriptor, earlier, inheritable=False)
            os.close(descriptor)
        os.utime(path)


def keep_newest(entries: Iterable[Path], count: int) -> None:
    """Removes all but the `count` entries that were used last, and those that some process holds."""
    for entry in sorted(entries, key=modified, reverse=True)[count:]:
        with suppress(OSError):
            descriptor = os.open(entry, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove(entry)
            finally:
                os.close(descriptor)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Excludes other threads and processes that lock the same path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def try_lock(file: IO[str]) -> bool:
    """Takes an open file's lock unless another holds it. Returns whether it did."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """Yields an address for a Unix socket that fits the limit of about 100 bytes, however deep its folder is."""
    if len(os.fsencode(path)) < 100:
        yield str(path)
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)

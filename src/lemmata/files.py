"""Writing files so that a crash leaves the old content or the new, and never part of it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def stamp(path: Path | str) -> tuple[int, int, int] | None:
    """Changes whenever the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def write_atomically(path: Path, content: bytes, sole_writer: bool = False, durably: bool = True) -> None:
    """A sole writer's next try clears away what a crash left of its last.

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
    """A file's content, or a folder's names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_privately(path: Path, content: bytes) -> None:
    """For a secret in `.lemmata`, a folder that nobody else can enter meanwhile."""
    write_atomically(path, content)
    path.chmod(0o600)


def remove_tree(folder: Path) -> None:
    """Even one that was made too deep for Python, or unreadable. No link is followed."""
    import shutil  # these two are slow to import, and the CLI needs neither
    import subprocess

    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, "--", folder], stdin=subprocess.DEVNULL, capture_output=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Excludes other threads and processes that lock the same path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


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
    """An address for a Unix socket, which may hold only about 100 bytes, however deep its folder is."""
    if len(os.fsencode(path)) < 100:
        yield str(path)
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)

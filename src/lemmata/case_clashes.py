"""Finds the files that a file system would take for one, as those of macOS and Windows do `Thm_a` and `Thm_A`."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from lemmata.errors import LemmataError
from lemmata.layout import fold


def holds_both(folder: Path, first: str, second: str) -> bool:
    """Returns whether two paths under a folder are two files. File systems differ, so this one is asked."""
    import tempfile  # slow to import, and seldom needed

    names = next(pair for pair in zip(first.split("/"), second.split("/"), strict=True) if pair[0] != pair[1])
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".lemmata-") as trial:
            Path(trial, names[0]).touch()
            return not Path(trial, names[1]).exists()
    except OSError:  # a folder that cannot be written is judged by what it has
        with suppress(OSError):
            return not os.path.samefile(folder / first, folder / second)
        return True


def clashes(folder: Path, paths: Collection[str]) -> dict[str, str]:
    """Returns each of these paths that is the same file as another of them in this folder, with that other."""
    if len(set(map(fold, paths))) == len(paths):
        return {}
    alike = defaultdict[str, list[str]](list)
    for path in dict.fromkeys(paths):
        alike[fold(path)].append(path)
    found: dict[str, str] = {}
    for group in alike.values():
        for first, second in combinations(sorted(group), 2):
            if not holds_both(folder, first, second):
                found |= {first: second, second: first}
    return found


def files_beside(folder: Path, paths: Iterable[str]) -> list[str]:
    """Returns what is there now in the folders of these paths, as the file system spells it."""
    found = []
    for parent in {os.path.dirname(path) for path in paths}:
        with suppress(OSError):
            found += [os.path.join(parent, name) for name in os.listdir(folder / parent)]
    return found


def describe(first: str, second: str) -> str:
    return (
        f"{first} and {second} differ only in letter case or in how an accent is encoded, and this file system "
        "cannot hold both. Use a folder on one that tells them apart."
    )


def require_apart(folder: Path, paths: Collection[str]) -> None:
    for first, second in clashes(folder, paths).items():
        raise LemmataError(describe(first, second))

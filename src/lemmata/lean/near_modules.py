"""Suggests the module of the library that an unknown import may mean."""

import os
from collections.abc import Iterator, Sequence

from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.names import as_source, nearest


def _entries(folder: str, suffix: str) -> Iterator[tuple[str, bool]]:
    """Yields the name of each module and folder in a folder, and whether it is a folder."""
    if os.path.isdir(folder):
        for entry in os.scandir(folder):
            if "." not in (name := entry.name.removesuffix(suffix)) and (name != entry.name or entry.is_dir()):
                yield name, name == entry.name and not entry.is_symlink()


def _modules(folder: str, suffix: str, name: str, is_folder: bool) -> Iterator[str]:
    if not is_folder:
        yield name
        return
    inner = os.path.join(folder, name)
    for entry in _entries(inner, suffix):
        yield from (f"{name}.{module}" for module in _modules(inner, suffix, *entry))


def _near(module: str, folders: Sequence[tuple[str, str]]) -> str | None:
    root, _, rest = module.partition(".")
    tops = [(*place, *entry) for place in folders for entry in _entries(*place) if entry[0] not in WORKSPACE_ROOTS]
    root = nearest(root, ((name, name) for _, _, name, _ in tops)) or ""
    # The root is left out of the comparison, since having it in common says nothing.
    found = {
        each.partition(".")[2]: each for top in tops if top[2] == root for each in _modules(*top) if each != module
    }
    if f"{rest}.Basic" in found:
        return found[f"{rest}.Basic"]
    last = rest.rpartition(".")[2]
    moved = [each for text, each in found.items() if text.rpartition(".")[2] == last]
    return moved[0] if len(moved) == 1 else nearest(rest, found.items())


def advice(module: str, source_folders: Sequence[str], toolchain_folder: str) -> str:
    try:
        near = _near(module, [(toolchain_folder, ".olean"), *((folder, ".lean") for folder in source_folders)])
    except OSError:
        near = None
    return f"Did you mean `{as_source(near)}`?" if near else "Correct the import, or add its package to the lakefile."

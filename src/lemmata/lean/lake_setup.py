"""`lake setup-file`, by which Lake brings a list of imports up to date, or says that it is not."""

import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from lemmata.lean.names import quoted
from lemmata.lean.toolchain import LakeFailed, Toolchain

_OUT_OF_DATE = 3
"""Lake's exit code under `--no-build`. Lean's language server relies on it too."""


class NativeCode(msgspec.Struct):
    """What a file with these imports has to load."""

    dynlibs: list[str] = []
    plugins: list[Any] = []
    """Paths in older releases, and objects in newer ones."""


class OutOfDate(msgspec.Struct):
    targets: set[str]
    """Those that Lake would build first. Most are modules, and what imports them is not listed."""


def build(
    root: Path, lean: Toolchain, modules: Iterable[str], *options: str, on_line: Callable[[str], None] = lambda _: None
) -> NativeCode:
    # Lake also takes a header as JSON, but Lean's own syntax is the same in every release.
    with tempfile.NamedTemporaryFile("w", suffix=".lean", encoding="utf-8") as header:
        header.writelines(f"import {quoted(module)}\n" for module in modules)
        header.flush()
        printed = lean.lake(root, "setup-file", header.name, *options, on_line=on_line)
    # A lakefile.lean may print something first.
    return msgspec.json.decode(printed.rstrip().rpartition("\n")[2], type=NativeCode)


def inspect(root: Path, lean: Toolchain, modules: Iterable[str]) -> NativeCode | OutOfDate:
    """Returns the modules' native code, or what is out of date. It builds nothing, so it is safe beside a build."""
    try:
        return build(root, lean, modules, "--no-build")
    except LakeFailed as failed:
        if failed.code != _OUT_OF_DATE:
            raise
        summary = failed.output.rpartition("logged failures:")[2]
        return OutOfDate(set(re.findall(r"^- (.+)$", summary, re.MULTILINE)))

"""Writes the difference between a file on disk and its new text, for `git apply`."""

import codecs
import difflib
import re
from collections.abc import Iterator

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def _as_on_disk(old: list[str], text: str) -> list[str]:
    """Returns the lines of a text that has LF and no byte order mark, with the file's own endings and mark."""
    mark = codecs.BOM_UTF8.decode() if old and old[0].startswith(codecs.BOM_UTF8.decode()) else ""
    plain, new = [line.replace("\r\n", "\n") for line in old], _LINE.findall(mark + text)
    ending = "\r\n" if old and old[0].endswith("\r\n") else "\n"
    lines: list[str] = []
    for kind, first, last, new_first, new_last in difflib.SequenceMatcher(None, plain, new, False).get_opcodes():
        lines += (
            old[first:last] if kind == "equal" else [line.replace("\n", ending) for line in new[new_first:new_last]]
        )
    return lines


def _label(side: str, path: str) -> str:
    """Returns a file's name as git reads it. A tab ends a name that has a space."""
    if re.search(r'[\x00-\x1f"\\]', path):
        escaped = re.sub(r'[\x00-\x1f"\\]', lambda found: f"\\{ord(found[0]):03o}", path)
        return f'"{side}/{escaped}"'
    return f"{side}/{path}\t" if " " in path else f"{side}/{path}"


def unified(path: str, content: bytes, text: str) -> Iterator[str]:
    """Yields the lines of the diff from a file's content to this text."""
    old = _LINE.findall(content.decode())
    for line in difflib.unified_diff(old, _as_on_disk(old, text), _label("a", path), _label("b", path)):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"

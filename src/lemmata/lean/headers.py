"""Has Lean read the headers of files."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

import msgspec

from lemmata.lean.engine import Timings
from lemmata.lean.host import Base
from lemmata.lean.imports import Header, Import
from lemmata.lean.names import as_source, joined
from lemmata.lean.pool import Pool
from lemmata.lean.verdict import compile_error, reject
from lemmata.sandbox.watchdog import Limits
from lemmata.wire import Message

T = TypeVar("T")
# Reading a header runs no code, so one fork serves many, as a judge does.
_READER = Base("judge")
_LIMITS = Limits(seconds=120, memory_mb=4096, output_mb=16)
_NOTICE = re.compile(r"/-(?![-!])(?:(?!/-|-/).)*-/\n+", re.S)
"""A comment at the top, such as a copyright notice."""


class _Line(Import, frozen=True, kw_only=True):
    module: str = ""
    parts: list[str]
    span: tuple[tuple[int, int], tuple[int, int]]
    """Where its name starts and ends, as line and column."""

    def named(self, module: str) -> Import:
        return Import(module, self.import_all, self.is_exported, self.is_meta)


class _Parsed(msgspec.Struct, rename="camel"):
    errors: list[Message] = []
    imports: list[_Line] = []
    is_module: bool = False
    prelude: bool = False


def _read(pool: Pool, operation: str, kind: type[T], content: bytes, **fields: object) -> T:
    with pool.process(_READER, Timings()) as process:
        # Emptying the last file first would make ext4 write this one to disk at once.
        with open(os.open(f"{process.scratch}/source", os.O_WRONLY | os.O_CREAT, 0o666), "wb") as source:
            source.write(content)
            source.truncate()
        return process.call(operation, kind, _LIMITS, (), **fields).value


def _parse(pool: Pool, content: bytes) -> _Parsed:
    return _read(pool, "header", _Parsed, content)


def read_header(pool: Pool, text: str) -> Header:
    parsed = _parse(pool, text.encode())
    if parsed.errors:
        raise compile_error(parsed.errors)
    if parsed.prelude:
        raise reject("prelude")
    imports = []
    for line in parsed.imports:
        if (module := joined(line.parts)) is None:
            raise reject("unknown_import", ".".join(line.parts)[:200])
        imports.append(line.named(module))
    return Header(tuple(imports), parsed.is_module)


def with_imports(pool: Pool, text: str, added: Sequence[str]) -> str:
    """Returns the file with more imports after its own. In a `module` file they are public."""
    parsed, lines = _parse(pool, text.encode()), text.split("\n")
    new = [f"{'public ' if parsed.is_module else ''}import {as_source(module)}" for module in added]
    if not new:
        return text
    if parsed.imports:
        last = parsed.imports[-1].span[1][0]
        return "\n".join([*lines[:last], *new, *lines[last:]])
    if parsed.is_module:
        last = next(number for number, line in enumerate(lines, start=1) if line.partition("--")[0].strip() == "module")
        return "\n".join([*lines[:last], "", *new, *lines[last:]])
    notice = _NOTICE.match(text)
    at = notice.end() if notice else 0
    return text[:at] + "\n".join(new) + "\n\n" + text[at:]


def redirect_imports(pool: Pool, text: str, moves: Mapping[str, str]) -> str:
    """Returns the file with some imports replaced, and all else as it was."""
    parsed, lines = _parse(pool, text.encode()), text.split("\n")
    for imported in reversed(parsed.imports):
        if moved := moves.get(".".join(imported.parts)):
            (line, start), (_, end) = imported.span
            lines[line - 1] = lines[line - 1][:start] + as_source(moved) + lines[line - 1][end:]
    return "\n".join(lines)


def read_library_imports(pool: Pool, contents: Sequence[bytes]) -> list[list[Import]]:
    """Returns the imports of each of these files, but for `Init`."""
    spans = list(pairwise(accumulate(map(len, contents), initial=0)))
    headers = _read(pool, "library_imports", list[list[Import]], b"".join(contents), spans=spans)
    return [[line for line in lines if line.module != "Init"] for lines in headers]

"""Has Lean outline the files that were sent, each after those that it imports."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from lemmata import cancellation, wire
from lemmata.activity import doing
from lemmata.errors import BadInput
from lemmata.layout import without_bom
from lemmata.lean.checker import Checker
from lemmata.lean.imports import Header
from lemmata.lean.inspection import Fingerprints
from lemmata.lean.lakefile import CompileOptions, Option
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.names import joined, root_of
from lemmata.lean.outline import Outline, Outliner, read_foreign_lakefile
from lemmata.lean.scope import digest
from lemmata.lean.verdict import Rejection
from lemmata.service.core.lockfile import digest_of
from lemmata.service.core.project import Project
from lemmata.service.importing.memo import Memo
from lemmata.service.importing.source import Source, cut

_COSMETIC = ("linter", "weak", "pp", "warningAsError")
_AUTO_IMPLICIT = "autoImplicit"
_MAY_HAVE_A_GAP = re.compile(r"sorry|\b(admit|stop|axiom)\b")
"""A finished file that lacks these words, and imports no file that has them, need not be elaborated."""


@dataclass(frozen=True)
class Sent:
    """A file whose header has been read. Its lines end with LF."""

    file: wire.ImportFile
    text: str
    header: Header


class _Reading(msgspec.Struct):
    outline: Outline
    options: dict[str, str]
    fingerprints: Fingerprints
    parts: dict[str, bytes]
    needs_auto_implicit: bool


def _errors(outline: Outline) -> int:
    return sum(bool(command.error) for command in outline.commands)


class Reader:
    """Reads one project. After `read`, its attributes say what became of the files that are not among the sources."""

    def __init__(self, checker: Checker, outliner: Outliner, memo: Memo, request: wire.ImportRequest) -> None:
        self._checker, self.outliner, self.memo = checker, outliner, memo
        self._lakefile = self._read_lakefile(request.lakefile) if request.lakefile else {}
        self.project = str(self._lakefile.get("name") or f"{request.folder}/")
        self._ours = dict(checker.machinery.library.options["Theorems"].as_text)
        self._needs_auto_implicit = False
        self._keys: dict[str, str] = {}
        self._failed: set[str] = set()
        self.lost: list[wire.ImportedItem] = []
        self.sent = self.in_order(request.files)
        """By module, each after those that it imports."""
        self.finished: dict[str, bool] = {}
        """The modules that have no `sorry` in or beneath them, each with whether the library has it as it was sent."""

    def read(self, open_only: bool, imported: Collection[str] = ()) -> list[Source]:
        """Returns the files' outlines. With `open_only`, a finished file is left out unless the library lacks it.

        A file whose path is in `imported` has work to lose, so it is finished only if Lean finds no error in it.
        """
        sources: dict[str, Source] = {}

        def add(sent: Sent) -> None:
            for module in sent.header.imports:
                if self.finished.get(module) is False and module not in sources:
                    add(self.sent[module])
            if source := self._outline_or_lose(sent):
                sources[source.module] = source

        with doing("Reading the source", len(self.sent)) as activity:
            for module, sent in self.sent.items():
                cancellation.check()
                may_be_finished = open_only and all(m in self.finished for m in sent.header.imports if m in self.sent)
                if not may_be_finished or sent.file.path in imported or _MAY_HAVE_A_GAP.search(sent.text):
                    before = list(sources)
                    add(sent)
                    may_be_finished = may_be_finished and module in sources and not sources[module].has_gap
                    if may_be_finished:
                        sources = {name: sources[name] for name in before}
                if may_be_finished:
                    self.finished[module] = self._is_in_library(sent)
                    self.outliner.forget(module)
                    self._keys.pop(module, None)
                activity.done += 1
        return list(sources.values())

    def build(self, sent: Sent) -> Source:
        """Outlines another version of a file, with its project's own options. Those that follow import this version."""
        self._needs_auto_implicit = True
        return self._outline(sent, on_disk=False)

    def in_order(self, files: Sequence[wire.ImportFile]) -> dict[str, Sent]:
        read: dict[str, Sent] = {}
        for file in files:
            if joined(file.module.split(".")) is None or len(file.module.encode()) > 240:
                raise BadInput(f"`{file.module[:200]}` cannot be the name of a module.")
            if root_of(file.module) in WORKSPACE_ROOTS or file.module in read:
                raise BadInput(f"The name `{file.module}` is taken. Rename {file.path}.")
            text = without_bom(file.content.encode()).decode().replace("\r\n", "\n")
            try:
                read[file.module] = Sent(file, text, self._checker.header(text))
            except Rejection as rejection:
                self._lose(file, rejection.reason, rejection.text)
        imports = {module: [m for m in sent.header.imports if m in read] for module, sent in read.items()}
        try:
            return {module: read[module] for module in TopologicalSorter(imports).static_order()}
        except CycleError as error:
            raise BadInput(f"These files import each other: {', '.join(error.args[1][1:])}.") from None

    def _read_lakefile(self, lakefile: wire.Upload) -> dict[str, Any]:
        subject, key = "lakefile", digest(lakefile.path, lakefile.content)
        if (found := self.memo.recall(subject, key, dict[str, Any])) is None:
            found = read_foreign_lakefile(self._checker.machinery, lakefile.path, lakefile.content)
            self.memo.keep(subject, key, found)
        return found

    def _is_in_library(self, sent: Sent) -> bool:
        module = sent.file.module
        with suppress(Rejection):
            theirs = self._checker.machinery.library.outline([module])[1].get(module)
            is_same = theirs is not None and digest_of(Path(theirs.path).read_bytes()) == digest_of(
                sent.file.content.encode()
            )
            return is_same and all(self.finished.get(imported, True) for imported in sent.header.imports)
        return False

    def _outline_or_lose(self, sent: Sent) -> Source | None:
        if broken := next((module for module in sent.header.imports if module in self._failed), None):
            self._lose(sent.file, "needs_lost", f"It imports `{broken}`, which could not be read.")
            return None
        try:
            return self._outline(sent, on_disk=True)
        except Rejection as rejection:
            self._lose(sent.file, rejection.reason, rejection.text)
            return None

    def _lose(self, file: wire.ImportFile, reason: str, message: str) -> None:
        if reason == "unknown_import" and "lakefile" not in message:
            message += " Add what the project requires to the workspace's lakefile."
        self._failed.add(file.module)
        self.lost.append(
            wire.ImportedItem(
                kind="file", name=file.module, file=file.path, outcome="lost", reason=reason, message=message
            )
        )

    def _options(self, module: str) -> dict[str, str]:
        try:
            given = CompileOptions.of(self._lakefile, root_of(module)).as_text
        except (AttributeError, KeyError, TypeError, ValueError):
            raise BadInput("The options in the project's lakefile are malformed.") from None
        return {_AUTO_IMPLICIT: "true"} | {name: value for name, value in given if root_of(name) not in _COSMETIC}

    def _basis(self, imports: Collection[str]) -> object:
        """Returns a value that changes whenever something under these imports does."""
        others = [module for module in imports if module not in self._keys]
        if any(root_of(module) in WORKSPACE_ROOTS for module in others):
            below = self._checker.modules.scope(tuple(others)).fingerprint
        else:  # which spares a call of Lake
            below = self._checker.machinery.library.outline(others)[0].fingerprint
        return below, [self._keys.get(module) for module in imports]

    def _outline(self, sent: Sent, on_disk: bool) -> Source:
        module, header = sent.file.module, sent.header
        theirs, subject = self._options(module), f"{self.project} {module}"
        key = digest(sent.text, theirs, self._basis(header.imports))
        if reading := self.memo.recall(subject, key, _Reading):
            self.outliner.take(module, header, reading.parts)
        else:
            reading = self._ask_lean(sent, theirs)
            self.memo.keep(subject, key, reading, on_disk)
        self._keys[module] = key
        self._needs_auto_implicit |= reading.needs_auto_implicit
        extra: list[Option] = [item for item in reading.options.items() if self._ours.get(item[0]) != item[1]]
        source = Source(module, sent.file.path, sent.text.encode(), header.imports, extra, reading.fingerprints)
        cut(source, reading.outline)
        return source

    def _ask_lean(self, sent: Sent, theirs: dict[str, str]) -> _Reading:
        module = sent.file.module

        def outline_with(options: dict[str, str]) -> Outline:
            return self.outliner.outline(module, sent.text, sent.header, list(options.items()))

        # Most files that are allowed implicit variables have none, and read better without the option.
        options = theirs if self._needs_auto_implicit else theirs | {_AUTO_IMPLICIT: "false"}
        outline, is_needed = outline_with(options), False
        if options != theirs and (errors := _errors(outline)):
            outline = outline_with(theirs)
            is_needed = _errors(outline) < errors
            options = theirs if is_needed else options
        derived = {each.constant for command in outline.commands for each in command.derived}
        written = derived | {each.constant for command in outline.commands for each in command.declarations}
        constants = [
            constant for command in outline.commands for constant in command.constants if constant.id in written
        ]
        facts, others = [c for c in constants if c.is_fact], [c for c in constants if not c.is_fact]
        found = self.outliner.fingerprints(module, facts, others, [c for c in facts if c.id in derived])
        return _Reading(outline, options, found, self.outliner.parts(module), is_needed)


@contextmanager
def reading(project: Project, checker: Checker, request: wire.ImportRequest) -> Iterator[Reader]:
    """Yields a reader of the request's files, whose compiled forms last as long as the block."""
    for file in request.files:
        project.require_size(file.content.encode(), file.path)
    memo = Memo(project.workspace.import_memo, checker.machinery.runtime.key)
    with TemporaryDirectory(dir=checker.machinery.compiled) as folder:
        try:
            yield Reader(checker, Outliner(checker, Path(folder)), memo, request)
        finally:
            memo.close()

"""Has Lean outline the files that were sent, each after those that it imports."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from lemmata import wire
from lemmata.activity import doing
from lemmata.errors import BadInput
from lemmata.layout import without_bom
from lemmata.lean.checker import Checker
from lemmata.lean.imports import Header
from lemmata.lean.lakefile import CompileOptions, Option
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.names import joined, root_of
from lemmata.lean.outline import Outline, Outliner, read_foreign_lakefile
from lemmata.lean.verdict import Rejection
from lemmata.service.importing.source import Source, cut

_COSMETIC = ("linter", "weak", "pp", "warningAsError")
_AUTO_IMPLICIT = "autoImplicit"


def _errors(outline: Outline) -> int:
    return sum(bool(command.error) for command in outline.commands)


class Reader:
    def __init__(self, checker: Checker, outliner: Outliner, lakefile: wire.Upload | None) -> None:
        self._checker, self._outliner = checker, outliner
        self._lakefile = read_foreign_lakefile(checker.machinery, lakefile.path, lakefile.content) if lakefile else {}
        self._ours = dict(checker.machinery.library.options["Theorems"].as_text)
        self._needs_auto_implicit = False
        self._failed: set[str] = set()
        self.lost: list[wire.ImportedItem] = []

    def read(self, files: list[wire.ImportFile]) -> list[Source]:
        sources = []
        with doing("Reading the source", len(files)) as activity:
            for file, text, header in self._in_order(files):
                try:
                    if broken := next((module for module in header.imports if module in self._failed), None):
                        self._lose(file, "needs_lost", f"It imports `{broken}`, which could not be read.")
                    else:
                        sources.append(self._outline(file, text, header))
                except Rejection as rejection:
                    self._lose(file, rejection.reason, rejection.text)
                activity.done += 1
        return sources

    def _lose(self, file: wire.ImportFile, reason: str, message: str) -> None:
        if reason == "unknown_import":
            message += " Add what the project requires to the workspace's lakefile."
        self._failed.add(file.module)
        self.lost.append(
            wire.ImportedItem(
                kind="file", name=file.module, file=file.path, outcome="lost", reason=reason, message=message
            )
        )

    def _in_order(self, files: list[wire.ImportFile]) -> Iterator[tuple[wire.ImportFile, str, Header]]:
        read: dict[str, tuple[wire.ImportFile, str, Header]] = {}
        for file in files:
            if joined(file.module.split(".")) is None or len(file.module.encode()) > 240:
                raise BadInput(f"`{file.module[:200]}` cannot be the name of a module.")
            if root_of(file.module) in WORKSPACE_ROOTS or file.module in read:
                raise BadInput(f"The name `{file.module}` is taken. Rename {file.path}.")
            text = without_bom(file.content.encode()).decode().replace("\r\n", "\n")
            try:
                read[file.module] = file, text, self._checker.header(text)
            except Rejection as rejection:
                self._lose(file, rejection.reason, rejection.text)
        imports = {module: [m for m in header.imports if m in read] for module, (_, _, header) in read.items()}
        try:
            return (read[module] for module in list(TopologicalSorter(imports).static_order()))
        except CycleError as error:
            raise BadInput(f"These files import each other: {', '.join(error.args[1][1:])}.") from None

    def _options(self, module: str) -> dict[str, str]:
        try:
            given = CompileOptions.of(self._lakefile, root_of(module)).as_text
        except (AttributeError, KeyError, TypeError, ValueError):
            raise BadInput("The options in the project's lakefile are malformed.") from None
        return {_AUTO_IMPLICIT: "true"} | {name: value for name, value in given if root_of(name) not in _COSMETIC}

    def _outline(self, file: wire.ImportFile, text: str, header: Header) -> Source:
        def outline_with(options: dict[str, str]) -> Outline:
            return self._outliner.outline(file.module, text, header, list(options.items()))

        theirs = self._options(file.module)
        # Most files that are allowed implicit variables have none, and read better without the option.
        options = theirs if self._needs_auto_implicit else theirs | {_AUTO_IMPLICIT: "false"}
        outline = outline_with(options)
        if options != theirs and (errors := _errors(outline)):
            outline = outline_with(theirs)
            self._needs_auto_implicit = _errors(outline) < errors
            options = theirs if self._needs_auto_implicit else options
        extra: list[Option] = [(name, value) for name, value in options.items() if self._ours.get(name) != value]
        source = Source(file.module, file.path, text.encode(), header.imports, extra)
        cut(source, outline)
        return source

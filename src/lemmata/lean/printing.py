"""A registered file as a person is to read it: printed from the judge's terms, where none of its code runs."""

import logging

import msgspec

from lemmata.files import write_atomically
from lemmata.layout import path_of
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace
from lemmata.lean.engine import Stored, Timings
from lemmata.lean.inspection import job_for
from lemmata.lean.judge import Judge
from lemmata.lean.names import quoted
from lemmata.lean.process import LeanError
from lemmata.lean.scope import Scope
from lemmata.lean.verdict import Rejection
from lemmata.lean.warm_engine import opened
from lemmata.wire import Printed, PrintedDefinition

log = logging.getLogger(__name__)


class _Definition(msgspec.Struct):
    name: str
    module: str
    text: str


class _Answer(msgspec.Struct):
    statement: str
    definitions: list[_Definition]

    def for_wire(self) -> Printed:
        return Printed(self.statement, [PrintedDefinition(d.name, path_of(d.module), d.text) for d in self.definitions])


def with_notation(checker: Checker, module: str, scope: Scope, stored: dict[str, Stored]) -> Printed:
    """Prints a module with the library's notation, in a fork that has imported the library alone."""
    machinery = checker.machinery
    header = "".join(f"import {quoted(name)}\n" for name in scope.library.imports if name != "Init")
    exports = [(name, str(compiled.export)) for name, compiled in stored.items()]
    with opened(machinery, job_for(checker, header), machinery.limits) as process:
        answer = process.call("print_with_notation", _Answer, machinery.limits, module=module, stored=exports)
    return answer.value.for_wire()


def plainly(checker: Checker, module: str, scope: Scope, stored: dict[str, Stored]) -> Printed:
    machinery = checker.machinery
    judge = Judge(
        machinery, machinery.limits, machinery.library.slice(sorted(scope.library.imports)), stored, Timings()
    )
    return judge.ask("print_plainly", _Answer, b"", {"module": module}).value.for_wire()


def printed(checker: Checker, module: str) -> Printed:
    """Returns a module as the judge prints it, with the library's notation if possible.

    That text is remembered beside the compiled module, whose key covers all that it depends on.
    """
    scope = checker.modules.scope((module,))
    stored = checker.modules.stored(scope, Trace())
    if (memo := stored[module].folder / "printed.json").exists():
        return msgspec.json.decode(memo.read_bytes(), type=Printed)
    if checker.machinery.runtime.has("notation"):
        try:
            found = with_notation(checker, module, scope, stored)
        except (LeanError, Rejection) as error:
            log.warning("%s could not be printed with the library's notation: %s", module, error)
        else:
            write_atomically(memo, msgspec.json.encode(found))
            return found
    return plainly(checker, module, scope, stored)

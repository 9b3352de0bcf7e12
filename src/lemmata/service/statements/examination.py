"""Compiles statements and definitions again, and finds which of them have changed in meaning. It records nothing."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.layout import path_of
from lemmata.lean.checker import Checker
from lemmata.lean.comparison import NO_DECLARATIONS, Comparison, Use, compare
from lemmata.lean.elaboration import Trace
from lemmata.lean.modules import Compiled
from lemmata.lean.overlay import Overlay
from lemmata.lean.scope import digest
from lemmata.lean.verdict import Rejection, reject
from lemmata.service.core.project import Project
from lemmata.service.core.runner import Runner
from lemmata.service.statements.registration import module_for
from lemmata.store import change_queries
from lemmata.store.tables import Module

CHANGE_ID_LENGTH = 16
_NO_OLD_TERMS = (
    "The terms of its old meaning are not in this workspace, so it counts as changed. To have the two compared, "
    "go back to the old toolchain and library, run `lemmata sync` and `lemmata recheck`, and move forward again."
)


@dataclass(frozen=True)
class Subject:
    module: Module
    text: str
    is_registered: bool = True
    """False if only the lock lists it. Then `module` is not in the database."""


@dataclass
class Finding:
    subject: Subject
    above: frozenset[str]
    """The modules that it imports, directly or not, in which some constant has no equal."""
    compiled: Compiled | None = None
    """None if it has an `error`, or imports a file that has one."""
    error: str = ""
    differences: list[wire.Difference] = field(default_factory=list)
    rests_on: list[Use] | None = None
    """None if that could not be found out."""
    changed: list[str] = field(default_factory=list)
    """The constants that have changed, as in `Comparison`. The module's own name stands for all of its own."""
    note: str = ""
    """Why it counts as changed without the kernel's word."""
    change_id: str = ""
    """Empty unless its meaning has changed."""

    @property
    def module(self) -> Module:
        return self.subject.module


def _waves(subjects: Mapping[str, Subject]) -> Iterator[list[Subject]]:
    """Yields the subjects in groups, each module after those that it imports."""
    sorter = TopologicalSorter({name: [i for i in s.module.imports if i in subjects] for name, s in subjects.items()})
    try:
        sorter.prepare()
    except CycleError as error:
        raise BadInput(f"lemmata.lock lists files that import each other: {', '.join(error.args[1])}.") from None
    while wave := sorter.get_ready():
        yield [subjects[name] for name in wave]
        sorter.done(*wave)


class Examination:
    """Compiles each file against the new meanings of those that it imports, accepted or not."""

    def __init__(self, project: Project, checker: Checker, beneath: Mapping[str, Collection[str]]) -> None:
        """Starts with no findings. `beneath` has, by module, the changed constants that an earlier recheck accepted."""
        self._project, self._beneath = project, beneath
        self._overlay = Overlay(project.lean.registry)
        self._checker = Checker(checker.machinery, self._overlay, project.settings.engine)
        self.findings: dict[str, Finding] = {}
        """The finding for each module, leaves first."""

    def run(self, runner: Runner, user: int, subjects: Sequence[Subject]) -> Iterator[Finding]:
        for wave in _waves({subject.module.module: subject for subject in subjects}):
            for finding in runner.each(user, self._examine, wave):
                self.findings[finding.module.module] = finding
                yield finding

    def imports_of(self, module: Module) -> list[Finding]:
        return [self.findings[name] for name in module.imports if name in self.findings]

    def _examine(self, subject: Subject) -> Finding:
        module, imports = subject.module, self.imports_of(subject.module)
        nearest = frozenset(found.module.module for found in imports if found.changed)
        finding = Finding(subject, nearest.union(*(found.above for found in imports)))
        if not all(found.compiled for found in imports):
            return finding
        try:
            compiled = self._project.lean.insist(partial(self._compile, subject))
        except Rejection as rejection:
            return replace(finding, error=rejection.text)
        finding.compiled = compiled
        self._overlay.add(compiled.registered, subject.text)
        self._compare(finding, compiled)
        if finding.differences or finding.rests_on or finding.note:
            meanings = [(each.module, each.meaning) for each in self._checker.modules.scope((module.module,)).modules]
            finding.change_id = digest(module.meaning, meanings)[:CHANGE_ID_LENGTH]
        return finding

    def _compile(self, subject: Subject) -> Compiled:
        module = subject.module
        with self._project.lean.judging():
            compiled = self._checker.modules.compile(module.module, subject.text, Trace())
        if module.kind == "problem" and compiled.about.name != module.name:
            raise reject("unstable_name", module.name)
        if module.kind == "problem" and module.version == 1 and (due := module_for(compiled.about)) != module.module:
            raise reject("misnamed", path_of(due))
        return compiled

    def _compare(self, finding: Finding, compiled: Compiled) -> None:
        module = finding.module
        changed = {constant for name in finding.above for constant in self.findings[name].changed}
        changed.update(self._beneath.get(module.module, ()))
        is_identical = compiled.registered.meaning == module.meaning
        if is_identical and not changed:
            return

        def ask(terms: bytes, use_kernel: bool) -> Comparison:
            with self._project.lean.judging():
                return compare(self._checker, module.module, finding.subject.text, terms, changed, use_kernel)

        with self._project.database.reading() as session:
            old_terms = compiled.terms if is_identical else change_queries.terms_of(session, module.meaning)
        finding.changed = [module.module]
        if old_terms is None:
            finding.note = _NO_OLD_TERMS
            with suppress(Rejection):
                finding.differences = [replace(new, part="unknown") for new in ask(NO_DECLARATIONS, False).differences]
            return
        try:
            found = self._project.lean.insist(partial(ask, old_terms, True))
        except Rejection as rejection:
            finding.note = f"The kernel did not finish comparing the two ({rejection.reason}), so it counts as changed."
            try:
                found = ask(old_terms, False)
            except Rejection:
                return
        finding.differences, finding.rests_on, finding.changed = found.differences, found.rests_on, found.changed

"""`recheck`: judges again what a change of toolchain, library or options has made stale."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from lemmata import wire
from lemmata.activity import doing
from lemmata.errors import BadInput
from lemmata.graph import Status
from lemmata.layout import DEFINITION_PREFIX, PREFIXES, STATEMENT_PREFIX, decode, module_at, path_of, read_file
from lemmata.lean.checker import Checker
from lemmata.lean.verdict import Rejection
from lemmata.service.core import meanings
from lemmata.service.core.lockfile import DefinitionLine, digest_of
from lemmata.service.core.project import Project
from lemmata.service.core.runner import Runner
from lemmata.service.proofs import submitting
from lemmata.service.reading import theorems
from lemmata.service.statements import registration
from lemmata.service.statements.acceptance import Acceptance, Consent
from lemmata.service.statements.examination import Examination, Finding, Subject
from lemmata.store import bulk, change_queries, queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission, User, folded_key
from lemmata.wire.truncation import cut

_ONE_AT_A_TIME = threading.Lock()


def _module_of(line: DefinitionLine, imports: Sequence[str], author: User) -> Module:
    module = module_at(line.path)
    is_statement = module.startswith(STATEMENT_PREFIX)
    return Module(
        uid=line.id,
        kind="problem" if is_statement else "definition",
        name=line.name if is_statement or line.version > 1 else module.removeprefix(DEFINITION_PREFIX),
        module=module,
        folded=folded_key(module),
        sha256=line.sha256,
        meaning=line.meaning,
        imports=list(imports),
        author_id=author.id,
        version=line.version,
        replaced_by=line.replaced_by,
    )


def _only_in_lock(project: Project, checker: Checker, user: User) -> Iterator[Subject]:
    """Yields the modules that only the lock lists. In a clone made after the change, `sync` cannot register them."""
    for file in project.ledger.files():
        if file.stored or not isinstance(line := project.ledger.line_for(file.path), DefinitionLine):
            continue
        with suppress(BadInput, Rejection):
            content = read_file(project.workspace.root / line.path)
            project.require_size(content, line.path)
            if digest_of(content) == line.sha256:
                text = decode(content, line.path)
                module = _module_of(line, checker.header(text).imports, user)
                if module.module.startswith(PREFIXES[module.kind]) and registration.is_usable(module.module):
                    yield Subject(module, text, is_registered=False)


def _subjects(project: Project, checker: Checker, user: User) -> list[Subject]:
    """Returns the modules to examine. A replaced version counts only if a current file or a stale proof imports it."""
    unregistered = list(_only_in_lock(project, checker, user))
    meanings.recover(project.database, checker.machinery, [subject.module for subject in unregistered])
    with project.database.reading() as session:
        modules = change_queries.modules_to_examine(session)
        texts = bulk.contents(session, [module.sha256 for module in modules])
        stale = queries.stale_submissions(session, ["environment"])
    left = {s.module.module: s for s in [*(Subject(m, texts[m.sha256].decode()) for m in modules), *unregistered]}
    wanted = [name for name, subject in left.items() if not subject.module.replaced_by]
    wanted += [name for proof in stale for name in proof.details.get("imports", ())]
    subjects = []
    for name in wanted:
        if subject := left.pop(name, None):
            subjects.append(subject)
            wanted += subject.module.imports
    return subjects


class _Report:
    def __init__(self, examination: Examination, acceptance: Acceptance) -> None:
        self._findings, self._acceptance = examination.findings, acceptance

    def waits_for(self, modules: Sequence[str]) -> list[str]:
        return sorted(self._findings[name].module.name for name in self._acceptance.blockers_among(modules))

    def _change(self, finding: Finding) -> wire.ChangedStatement:
        assert finding.compiled
        module = finding.module
        return wire.ChangedStatement(
            name=module.name,
            path=path_of(module.module),
            old_type=module.type,
            new_type=finding.compiled.about.type,
            accepted=module.module not in self._acceptance.blocked_by,
            module=module.module,
            change_id=finding.change_id,
            differences=finding.differences,
            rests_on=sorted({use.name for use in finding.rests_on or ()}),
            note=finding.note,
            waits_for=self.waits_for(module.imports),
        )

    def of_modules(self) -> wire.Rechecked:
        result = wire.Rechecked()
        for name, finding in self._findings.items():
            module, path = finding.module, path_of(name)
            if finding.error:
                result.broken_statements.append(wire.Broken(module.name, path, finding.error))
            elif finding.change_id:
                result.changed_statements.append(self._change(finding))
            elif name in self._acceptance.blocked_by:
                result.waiting_statements.append(wire.Waiting(module.name, path, self.waits_for(module.imports)))
            elif finding.compiled and finding.compiled.registered.meaning != module.meaning:
                result.equivalent_statements.append(module.name)
        return result


def _recheck_modules(project: Project, runner: Runner, user: User, request: wire.Recheck) -> _Report:
    # A toolchain that cannot be had is one error here, and not thousands.
    with project.lean.checker() as checker:
        subjects = _subjects(project, checker, user)
        with project.database.reading() as session:
            pending = change_queries.pending_changes(session)
        consent = Consent.of(project, user, request, subjects, pending)
        examination = Examination(project, checker, {name: row.beneath for name, row in pending.items()})
        acceptance = Acceptance(project, user, examination, checker)
        with doing("Compiling statements again", len(subjects)) as progress, project.ledger.batch():
            for finding in examination.run(runner, user.id, subjects):
                acceptance.take_if_harmless(finding)
                progress.done += 1
            acceptance.finish(consent)
    return _Report(examination, acceptance)


def _recheck_proofs(project: Project, runner: Runner, report: _Report) -> wire.Rechecked:
    with project.database.reading() as session:
        stale = queries.stale_submissions(session, ["environment", "broken"])
        closed_before = GraphStore(session).closed_with([old.id for old in stale])
        targets = queries.by_ids(session, Module, {old.theorem_id for old in stale})
    ready, waiting = [], []
    for old in stale:
        target = targets[old.theorem_id]
        if blockers := report.waits_for([target.module, *old.details.get("imports", ())]):
            waiting.append(wire.Waiting(target.name, str(old.path), blockers))
        else:
            ready.append(old)
    again = [submitting.resubmit(project, old) for old in ready]
    with doing("Judging proofs again", len(again)) as progress:
        for _ in runner.settle(again):
            progress.done += 1
    with project.database.write_lock, project.database.reading() as session:
        verdicts = queries.by_ids(session, Submission, [new.id for new in again])
        failed = {old.id: verdicts[new.id] for old, new in zip(ready, again, strict=True) if not verdicts[new.id].path}
        reopened = [
            node.id for node in GraphStore(session).theorems(closed_before).values() if node.status == Status.OPEN
        ]
        result = replace(
            report.of_modules(),
            still_good=len(ready) - len(failed),
            broken=[cut(each) for each in theorems.submissions(session, list(failed.values()))],
            reopened=sorted(module.name for module in queries.by_ids(session, Module, reopened).values()),
            waiting=waiting,
            unsynced=project.ledger.unsynced(),
        )
    # An `ERROR` says nothing against a proof, so the audit still expects that one to pass.
    project.set_stale([id for id, verdict in failed.items() if verdict.status != "ERROR"], "broken")
    return result


def recheck(project: Project, runner: Runner, user: User, request: wire.Recheck) -> wire.Rechecked:
    """Rechecks modules, then proofs. The caller tells `acceptance.note_shown` of the changes that reach the user."""
    with _ONE_AT_A_TIME:
        return _recheck_proofs(project, runner, _recheck_modules(project, runner, user, request))

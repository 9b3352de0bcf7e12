"""`recheck`: judges again what a change of toolchain, library or options has made stale."""

from collections.abc import Iterator
from itertools import groupby

from lemmata import wire
from lemmata.activity import doing
from lemmata.graph import Status
from lemmata.layout import path_of
from lemmata.lean.elaboration import Trace
from lemmata.lean.modules import Compiled
from lemmata.lean.verdict import Rejection
from lemmata.service import evidence, registration, submitting, terms, views
from lemmata.service.project import Project
from lemmata.service.runner import Runner
from lemmata.store import queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission, User


def _waves(modules: list[Module]) -> Iterator[list[Module]]:
    """Each module after those that it imports. They are given in order of registration."""
    depth: dict[str, int] = {}
    for module in modules:
        depth[module.module] = 1 + max((depth.get(name, 0) for name in module.imports), default=0)
    for _, wave in groupby(sorted(modules, key=lambda m: depth[m.module]), key=lambda m: depth[m.module]):
        yield list(wave)


def _adopt(project: Project, module: Module, compiled: Compiled) -> None:
    changed = compiled.registered.meaning != module.meaning
    with project.database.write_lock:
        with project.database.writing() as session:
            module = session.get_one(Module, module.id)
            module.meaning = compiled.registered.meaning
            registration.take_note(module, compiled.about)
            terms.index_module(session, module)
            module.environment_id = evidence.environment_id(session, compiled.environment)
            module.verified &= not changed
        if changed:
            project.lean.forget(module.module)
            project.ledger.enter([module])


def _recheck_modules(
    project: Project, runner: Runner, user: User, accept: bool
) -> tuple[list[wire.ChangedStatement], list[wire.Broken]]:
    def compile_again(module: Module) -> Compiled | Rejection:
        try:
            with project.lean.judging() as checker:
                return checker.modules.compile(module.module, project.lean.registry.text_of(module.module), Trace())
        except Rejection as rejection:
            return rejection

    with project.database.reading() as session:
        modules = list(queries.modules_of_past_environments(session))
    changed, broken = [], []
    with doing("Compiling statements again", len(modules)) as progress, project.ledger.batch():
        for wave in _waves(modules):
            for module, result in zip(wave, runner.each(user.id, compile_again, wave), strict=True):
                progress.done += 1
                path = path_of(module.module)
                if isinstance(result, Rejection):
                    broken.append(wire.Broken(module.name, path, result.text))
                    continue
                if differs := result.registered.meaning != module.meaning:
                    changed.append(wire.ChangedStatement(module.name, path, module.type, result.about.type, accept))
                if accept or not differs:
                    _adopt(project, module, result)
    return changed, broken


def recheck(project: Project, runner: Runner, user: User, request: wire.Recheck) -> wire.Rechecked:
    with project.lean.checker():  # so that a toolchain that cannot be had is one error, not thousands
        pass
    changed, broken_statements = _recheck_modules(project, runner, user, request.accept_changes)
    with project.database.reading() as session:
        stale = queries.stale_submissions(session, ["environment", "broken"])
        closed_before = GraphStore(session).closed_with([old.id for old in stale])
    again = [submitting.resubmit(project, old) for old in stale]
    with doing("Judging proofs again", len(again)) as progress:
        for _ in runner.settle(again):
            progress.done += 1
    with project.database.write_lock, project.database.reading() as session:
        verdicts = queries.by_ids(session, Submission, [new.id for new in again])
        failed = {old.id: verdicts[new.id] for old, new in zip(stale, again, strict=True) if not verdicts[new.id].path}
        reopened = [
            node.id for node in GraphStore(session).theorems(closed_before).values() if node.status == Status.OPEN
        ]
        names = sorted(module.name for module in queries.by_ids(session, Module, reopened).values())
        result = wire.Rechecked(
            changed,
            broken_statements,
            len(stale) - len(failed),
            views.submissions(session, list(failed.values())),
            names,
        )
    # An `ERROR` says nothing against a proof, so the audit still expects that one to pass.
    project.set_stale([id for id, verdict in failed.items() if verdict.status != "ERROR"], "broken")
    return result

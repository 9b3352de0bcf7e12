"""The second half of `restate`: moves what rested on the old version to the new one.

The first half has made all of that stale in one transaction. So this half only adds, and is safe to repeat.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, dropwhile

from sqlmodel import Session

from lemmata import wire
from lemmata.activity import doing
from lemmata.cancellation import Cancelled
from lemmata.errors import Forbidden
from lemmata.layout import path_of
from lemmata.lean.elaboration import Trace
from lemmata.lean.modules import Compiled
from lemmata.lean.verdict import Rejection
from lemmata.service.core import staleness
from lemmata.service.core.events import announce
from lemmata.service.core.outages import Postponed
from lemmata.service.core.project import Project
from lemmata.service.core.runner import Runner
from lemmata.service.core.staleness import Affected
from lemmata.service.proofs import submitting
from lemmata.service.reading import theorems
from lemmata.service.statements import registration
from lemmata.service.statements.registration import NewModule
from lemmata.service.team import rights
from lemmata.store import queries, team_queries, version_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission, User
from lemmata.wire.truncation import cut

_FINISHING: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
"""A lock for each old version's id. Whoever repeats a restatement waits for the run that is under way."""


def next_module(session: Session, old: Module) -> str:
    """Returns a free module for the next version."""
    stem = old.module.removesuffix(f"_v{old.version}") if old.version > 1 else old.module
    names = (f"{stem}_v{number}" for number in count(old.version + 1))
    return next(name for name in names if not queries.modules_alike(session, name))


def compile_next(project: Project, old: Module, text: str) -> tuple[Compiled, Callable[[], bool]]:
    """Compiles the next version. Also returns a test, for use under the write lock, that it may still be registered."""
    with project.lean.judging() as checker:
        is_current, imports = project.lean.ticket(checker), checker.header(text).imports
        with project.database.reading() as session:
            staleness.refuse_old_imports(session, imports)
            module = next_module(session, old)
        compiled = checker.modules.compile(module, text, Trace())
        if compiled.about.name not in ("", old.name):
            compiled = checker.modules.compile(registration.module_for(compiled.about), text, Trace())
    return compiled, is_current


def _moves(session: Session, imports: Iterable[str]) -> dict[str, str]:
    replaced = (old for old in staleness.outdated_among(session, imports) if old.replaced_by)
    return {old.module: staleness.latest(session, old).module for old in replaced}


def _carry_module(project: Project, actor: User, id: int) -> None:
    """Registers the same text with its imports changed. It keeps its author, its flags and its deprecation."""

    def keep_marks(session: Session, old: Module, new: Module) -> list[int]:
        new.deprecated_at = old.deprecated_at
        team_queries.copy_flags(session, old.id, new.id)
        return []

    while True:
        with project.database.reading() as session:
            if (old := session.get_one(Module, id)).replaced_by or old.withdrawn_at or not old.outdated:
                return
            moves = _moves(session, old.imports)
        with project.lean.judging() as checker:
            text = checker.redirect_imports(project.lean.registry.text_of(old.module), moves)
        compiled, is_current = compile_next(project, old, text)
        name = compiled.about.name or old.name
        new_module = NewModule(
            old.kind, name, text.encode(), old.author_id, replaces=old, actor=actor, on_replace=keep_marks
        )
        with project.database.writing() as session:
            if is_current():
                rights.require_may_replace(project, session, actor, old)
                registration.register(project, session, new_module, compiled)
                return


def _carry_modules(project: Project, runner: Runner, actor: User, affected: Affected) -> list[wire.Broken]:
    failures = []
    waiting = [module for module in affected.modules if not module.replaced_by]
    with doing("Restating the files that import it", len(waiting)) as progress, project.ledger.batch():
        for module in waiting:
            try:
                carry = partial(_carry_module, project, actor, module.id)
                next(runner.each(actor.id, project.lean.insist, [carry]))
            except (Rejection, Forbidden) as cause:
                if isinstance(cause, Rejection) and cause.reason == "environment":  # which is not the file's fault
                    raise Postponed(cause.text) from None
                failures.append(wire.Broken(module.name, path_of(module.module), str(cause)))
            progress.done += 1
    return failures


def _carry_proofs(
    project: Project, runner: Runner, actor: User, affected: Affected
) -> tuple[list[wire.Submission], list[wire.Pinned]]:
    # A proof and its copy from an earlier restatement come to the same file, which is judged once.
    tried: dict[int, tuple[Submission, Submission]] = {}
    for proof in affected.proofs:
        with project.database.reading() as session:
            target = staleness.latest(session, session.get_one(Module, proof.theorem_id))
            moves = _moves(session, proof.details["imports"])
        if proof.stale_reason == "restated" or target.id != proof.theorem_id:
            retry = submitting.resubmit(project, proof, moves, target, actor)
            tried[retry.id] = proof, retry
    with doing("Trying proofs against the new version", len(tried)) as progress:
        for _ in runner.settle([retry for _, retry in tried.values()]):
            progress.done += 1
    with project.database.reading() as session:
        rows = queries.by_ids(session, Submission, tried)
        shown = [cut(each) for each in theorems.submissions(session, [rows[id] for id in tried])]
    stale = [
        wire.Pinned(proof.uid, retry.theorem_name, str(proof.path), retry)
        for (proof, _), retry in zip(tried.values(), shown, strict=True)
        if retry.status not in wire.ACCEPTING
    ]
    return [retry for retry in shown if retry.status in wire.ACCEPTING], stale


def _versions(session: Session, restated: Module, affected: Affected) -> list[wire.Version]:
    """Returns the new version that was asked for, and those that followed it."""
    olds = queries.by_ids(session, Module, [module.id for module in affected.modules]).values()
    previous = {old.replaced_by: old.module for old in olds if old.replaced_by}
    successors = sorted(queries.modules_named(session, list(previous), missing_ok=True), key=lambda new: new.id)
    return [
        wire.Version(new.name, new.uid, new.version, new.module, path_of(new.module), previous[new.module])
        for new in dropwhile(lambda new: previous[new.module] != restated.module, successors)
    ]


def _reopened(session: Session, affected: Affected) -> list[str]:
    """Returns the theorems that were closed, in this version or an earlier one, and are Open now."""
    graph = GraphStore(session)
    closed = graph.closed_with([proof.id for proof in affected.proofs])
    closed += [id for id, node in graph.theorems(affected.targets).items() if not node.is_open]
    rows = (staleness.latest(session, row) for row in queries.by_ids(session, Module, closed).values())
    names = {row.id: row.name for row in rows}
    return sorted(names[id] for id, node in graph.theorems(names).items() if node.is_open)


def _require_replaced(session: Session, restated: Module) -> None:
    if not session.get_one(Module, restated.id).replaced_by:
        raise Postponed(f"A checkout has set aside the new version of `{restated.name}`. This goes on when it is back.")


def _carry(project: Project, runner: Runner, actor: User, restated: Module) -> wire.Restated:
    with _FINISHING[restated.uid]:
        with project.reading() as session:
            _require_replaced(session, restated)
            affected = staleness.affected_by(session, restated)
        not_carried = _carry_modules(project, runner, actor, affected)
        carried, stale = _carry_proofs(project, runner, actor, affected)
        with project.database.writing() as session:
            _require_replaced(session, restated)
            version_queries.finish(session, restated.id)
            announce(session, "changed", restated, username=actor.username)  # a waiting `next` looks again
    with project.database.reading() as session:
        versions, reopened = _versions(session, restated, affected), _reopened(session, affected)
    return wire.Restated(versions, not_carried, carried, stale, reopened)


def _give_up(project: Project, restated: Module) -> None:
    """Leaves stale what has not been carried. The same file, sent again, carries it."""
    with project.database.writing() as session:
        version_queries.finish(session, restated.id)
        announce(session, "changed", restated)  # a waiting `next` looks again


def _carry_in_background(project: Project, runner: Runner, actor: User, restated: Module) -> None:
    work = partial(_carry, project, runner, actor, restated)
    runner.keep_restating(actor.id, restated, work, partial(_give_up, project, restated))


def finish(project: Project, runner: Runner, actor: User, restated: Module) -> wire.Restated:
    """Carries what rested on the old version. If that fails, as on a full disk, the server goes on trying."""
    try:
        return _carry(project, runner, actor, restated)
    except Cancelled:
        _give_up(project, restated)
        raise
    except Exception:
        _carry_in_background(project, runner, actor, restated)
        raise


def resume(project: Project, runner: Runner) -> None:
    """Finishes the restatements that the last server left, with their authors' rights."""
    project.ledger.look()  # or the lock's lack of the marks made here would be taken for git's doing
    with project.database.writing() as session:
        project.ledger.enter_submissions(session, staleness.refresh(session))
    with project.database.reading() as session:
        for job in version_queries.unfinished(session):
            actor = User.model_validate(session.get_one(User, job.author_id), update={"is_admin": job.by_admin})
            _carry_in_background(project, runner, actor, session.get_one(Module, job.module_id))

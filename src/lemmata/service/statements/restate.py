"""`restate` and `withdraw`: the two ways to be rid of a wrong statement or definition."""

from dataclasses import replace
from functools import partial

from sqlmodel import Session

from lemmata import cancellation, wire
from lemmata.errors import BadInput, LemmataError, Refused
from lemmata.files import write_atomically
from lemmata.layout import decode, path_of, without_bom
from lemmata.lean.verdict import Rejection
from lemmata.service.core import staleness
from lemmata.service.core.events import announce
from lemmata.service.core.limits import BYTES, STATEMENTS
from lemmata.service.core.lockfile import digest_of
from lemmata.service.core.project import Project
from lemmata.service.core.runner import Runner
from lemmata.service.statements import dependents, registration
from lemmata.service.statements.registration import NewModule
from lemmata.service.team import reliance, rights
from lemmata.store import bulk, queries, team_queries
from lemmata.store.database import on_commit
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, User, now
from lemmata.store.team_tables import Restatement
from lemmata.wire.truncation import MAX_BYTES, shorten

_REFUSAL_LENGTH = MAX_BYTES // 4  # a character takes up to four bytes


def _replace(project: Project, author: User, old: Module, text: str) -> None:
    """Registers the next version and, in the same transaction, makes stale all that rests on the old one."""

    def reach_all(session: Session, old: Module, new: Module) -> list[int]:
        if any(module.module in new.imports for module in affected.modules):
            raise BadInput(f"The new version of `{old.name}` cannot import the old one, nor a file that does.")
        session.add(Restatement(module_id=old.id, author_id=author.id, by_admin=author.is_admin))
        return staleness.mark(session, replace(affected, targets=affected.targets | {old.id: old}))

    while True:
        compiled, is_current = dependents.compile_next(project, old, text)
        name = compiled.about.name or old.name
        new_module = NewModule(old.kind, name, text.encode(), author.id, replaces=old, on_replace=reach_all)
        with project.database.writing() as session:
            cancellation.check()
            if is_current():
                affected = staleness.affected_by(session, old)
                rights.require_may_restate(project, session, author, old, affected)
                registration.register(project, session, new_module, compiled)
                return


def restate(project: Project, runner: Runner, author: User, reference: str, request: wire.Restate) -> wire.Restated:
    """Replaces a module with its next version. The same file, sent again, retries what could not be carried."""
    content = without_bom(request.content.encode())
    project.require_size(content, "The file")
    sha256 = digest_of(content)
    with project.reading() as session:
        old = project.module(session, reference)
        if old.sha256 == sha256 and (earlier := queries.predecessor_of(session, old.module)):
            old = earlier
        successor = queries.module_named(session, old.replaced_by) if old.replaced_by else None
        if successor:
            rights.require_author(author, successor)
        elif not author.is_admin:  # so that a refusal does not wait for Lean
            affected = staleness.affected_by(session, old)
            rights.require_may_restate(project, session, author, old, affected)
            versions = {old.id, *(module.id for module in affected.modules if not module.replaced_by)}
            project.limits.spend(author, {STATEMENTS: len(versions), BYTES: len(content)})
    if old.sha256 == sha256:
        raise BadInput(f"This file is what `{old.name}` says already.")
    if old.replaced_by and not (successor and successor.sha256 == sha256):
        raise BadInput(f"That version of `{old.name}` has been replaced. Restate {old.replaced_by} instead.")
    if not successor:
        try:
            next(runner.each(author.id, partial(_replace, project, author, old), [decode(content, "The file")]))
        except Rejection as rejection:
            kind = LemmataError if rejection.status == "ERROR" else Refused
            raise kind(shorten(rejection.text, _REFUSAL_LENGTH)) from None
    restated = dependents.finish(project, runner, author, old)
    # If the correction was made in the old file itself, it now has a file of its own. Until here that file must keep
    # it, or the same command, run again, would send the old text as yet another version.
    if (file := project.workspace.root / path_of(old.module)).exists() and digest_of(file.read_bytes()) == sha256:
        write_atomically(file, project.lean.registry.text_of(old.module).encode())
    return restated


def _require_unused(session: Session, module: Module, ignoring: set[int]) -> None:
    name, imported = module.name, module.module
    users = [path_of(m) for _, m, imports in queries.imports_of_modules(session) if imported in imports]
    users += [
        path
        for id, theorem, path, imports, _ in bulk.proof_uses(session)
        if id not in ignoring and (theorem == module.id or imported in imports)
    ]
    if module.version > 1 or module.replaced_by:
        raise Refused(f"`{name}` has other versions, so it stays. Restate or deprecate it.")
    if users:
        raise Refused(f"`{name}` is used by {users[0]}, so it stays. Restate or deprecate it.")
    if queries.awaiting_verdict(session, [module.id]):
        raise Refused(f"A submission for `{name}` is being judged. Try again when it has its verdict.")
    if rooted := team_queries.missions_rooted_at(session, module.id):
        raise Refused(f"`{name}` is the goal of the mission `{rooted[0].name}`. Restate it, or edit the mission.")


def take_out(project: Project, session: Session, user: User, module: Module) -> None:
    """Withdraws the row of a module that nothing uses. The caller has the ledger remove its file."""
    team_queries.relink_milestones(session, module.id, None)
    team_queries.drop_claims(session, [module.id])
    announce(session, "withdrawn", module, username=user.username)
    project.forget(session, module.module)
    module.withdrawn_at, module.replaced_by, module.outdated = now(), None, False
    module.module = module.folded = f"withdrawn {module.uid}"
    GraphStore(session).remove_theorem(module.id)


def withdraw(project: Project, user: User, reference: str) -> wire.Withdrawn:
    """Frees the name. The row stays, for the rejected submissions that refer to it. A probe's proofs go with it."""
    with project.database.writing() as session:
        module = project.module(session, reference)
        reliance.require_unnamed(project, module)
        rights.require_may_remove(session, user, module, "withdraw")
        name, imported = module.name, module.module
        accepted = session.exec(queries.submissions_of(module.id, wire.ACCEPTING)).all()
        probes = [proof for proof in accepted if rights.is_probes(session, proof)]
        _require_unused(session, module, ignoring={proof.id for proof in probes})
        take_out(project, session, user, module)
        for proof in probes:
            session.delete(proof)
        for path in {str(proof.path) for proof in probes}:
            on_commit(session, project.ledger.remove, path)
        kept: list[str] = []
        on_commit(session, lambda: kept.append(project.ledger.remove(path_of(imported))))
    return wire.Withdrawn(name, kept[0])

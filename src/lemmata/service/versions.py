"""`restate` and `withdraw`: the two ways to be rid of a wrong statement or definition."""

from functools import partial
from itertools import count

from lemmata import wire
from lemmata.activity import doing
from lemmata.errors import BadInput, Forbidden, LemmataError, Refused
from lemmata.files import write_atomically
from lemmata.layout import DEFINITION_PREFIX, decode, path_of, without_bom
from lemmata.lean.elaboration import Trace
from lemmata.lean.verdict import Rejection
from lemmata.service import registration, submitting, views
from lemmata.service.events import announce
from lemmata.service.ledger import digest_of
from lemmata.service.project import Project
from lemmata.service.registration import Draft
from lemmata.service.runner import Runner
from lemmata.service.tasks import reliance
from lemmata.store import bulk, queries, team_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission, User, now


def _free_module(project: Project, old: Module) -> str:
    stem = old.module.removesuffix(f"_v{old.version}") if old.version > 1 else old.module
    with project.database.reading() as session:
        names = (f"{stem}_v{number}" for number in count(old.version + 1))
        return next(name for name in names if not queries.module_folded(session, registration.fold(name)))


def _next_version(project: Project, author: User, old: Module, text: str) -> Module:
    module = _free_module(project, old)
    while True:
        with project.lean.judging() as checker:
            is_current = project.lean.ticket(checker)
            compiled = checker.modules.compile(module, text, Trace())
            name = compiled.about.name or old.name
            if name != old.name:
                compiled = checker.modules.compile(registration.module_for(compiled.about), text, Trace())
        draft = Draft(old.kind, name, text.encode(), author.id, replaces=old)
        with project.database.write_lock:
            reliance.require_may_restate(project, author, old)
            if is_current():
                return registration.register(project, draft, compiled)[0]


def _successor(project: Project, runner: Runner, author: User, old: Module, text: str) -> Module:
    """A restatement that was cut short goes on from where it stopped."""
    if old.replaced_by is None:
        return next(runner.each(author.id, partial(_next_version, project, author, old), [text]))
    with project.database.reading() as session:
        return queries.modules_named(session, [old.replaced_by])[0]


class _Moves:
    """Where each replaced module leads in the end, and which of them this restatement bears on."""

    def __init__(self, project: Project) -> None:
        with project.database.reading() as session:
            self._next = queries.replacements(session)
        self._previous = {new: old for old, new in self._next.items()}
        self.versions: dict[str, Module] = {}
        self.affected: set[str] = set()
        """With their earlier versions, to which some proofs may still be pinned."""

    def add(self, old: str, new: Module) -> None:
        self.versions[old], self._next[old], self._previous[new.module] = new, new.module, old
        earlier: str | None = old
        while earlier and earlier not in self.affected:
            self.affected.add(earlier)
            earlier = self._previous.get(earlier)

    def is_new(self, module: str) -> bool:
        return self._previous.get(module) in self.versions

    def latest(self, module: str) -> str:
        while module in self._next:
            module = self._next[module]
        return module

    def of(self, imports: list[str]) -> dict[str, str]:
        return {module: self.latest(module) for module in imports if module in self._next}


def _carry_modules(project: Project, runner: Runner, author: User, moves: _Moves) -> list[wire.Broken]:
    """Gives each file that imports a replaced one a next version that imports the new one."""
    with project.database.reading() as session:
        modules = queries.imports_of_modules(session)
    failures = []
    for id, name, imports in modules:
        if moves.affected.isdisjoint(imports) or moves.is_new(name):
            continue
        with project.database.reading() as session:
            importer = session.get_one(Module, id)
        try:
            with project.lean.judging() as checker:
                text = checker.redirect_imports(project.lean.registry.text_of(name), moves.of(imports))
            successor = _successor(project, runner, author, importer, text)
            if successor.sha256 == digest_of(text.encode()):  # and not some earlier restatement of its own
                moves.add(name, successor)
        except Rejection as rejection:
            failures.append(wire.Broken(importer.name, path_of(name), rejection.text))
        except Forbidden as refusal:
            failures.append(wire.Broken(importer.name, path_of(name), str(refusal)))
    return failures


def _carry_proofs(project: Project, runner: Runner, moves: _Moves) -> tuple[list[wire.Submission], list[wire.Pinned]]:
    definitions = {module for module in moves.affected if module.startswith(DEFINITION_PREFIX)}
    with project.database.reading() as session:
        restated = {module.id for module in queries.modules_named(session, list(moves.affected))}
        ids = [
            id
            for id, theorem, _, imports, children in bulk.proof_uses(session)
            if theorem in restated or not moves.affected.isdisjoint(children) or not definitions.isdisjoint(imports)
        ]
        affected = [proof for _, proof in sorted(queries.by_ids(session, Submission, ids).items())]
        old = queries.by_ids(session, Module, {proof.theorem_id for proof in affected})
        targets = dict(
            zip(old, queries.modules_named(session, [moves.latest(m.module) for m in old.values()]), strict=True)
        )
    # A proof of an old version stays good for that version.
    project.set_stale([proof.id for proof in affected if not old[proof.theorem_id].replaced_by], "restated")
    # A proof and its copy from an earlier restatement come to the same file, which is judged once.
    tried = {}
    for proof in affected:
        retry = submitting.resubmit(project, proof, moves.of(proof.details["imports"]), targets[proof.theorem_id])
        tried[retry.id] = proof, retry
    affected, retries = [proof for proof, _ in tried.values()], [retry for _, retry in tried.values()]
    with doing("Trying proofs against the new version", len(retries)) as progress:
        for _ in runner.settle(retries):
            progress.done += 1
    with project.database.reading() as session:
        rows = queries.by_ids(session, Submission, [retry.id for retry in retries])
        shown = views.submissions(session, [rows[retry.id] for retry in retries])
    stale = [
        wire.Pinned(proof.uid, retry.theorem_name, str(proof.path), retry)
        for proof, retry in zip(affected, shown, strict=True)
        if retry.status not in wire.ACCEPTING
    ]
    return [retry for retry in shown if retry.status in wire.ACCEPTING], stale


def restate(project: Project, runner: Runner, author: User, reference: str, request: wire.Restate) -> wire.Restated:
    content = without_bom(request.content.encode())
    project.require_size(content, "The file")
    sha256 = digest_of(content)
    with project.reading() as session:
        old = project.module(session, reference)
        if old.sha256 == sha256 and (earlier := queries.predecessor_of(session, old.module)):
            old = earlier
        successor = old.replaced_by and queries.module_named(session, old.replaced_by)
    project.require_author(author, old)
    reliance.require_may_restate(project, author, old)
    if old.sha256 == sha256:
        raise BadInput(f"This file is what `{old.name}` says already.")
    if successor and successor.sha256 != sha256:
        raise BadInput(f"That version of `{old.name}` has been replaced. Restate {successor.module} instead.")
    moves = _Moves(project)
    try:
        moves.add(old.module, _successor(project, runner, author, old, decode(content, "The file")))
    except Rejection as rejection:
        raise (LemmataError if rejection.status == "ERROR" else Refused)(rejection.text) from None
    # If the correction was made in the old file itself, it now has a file of its own.
    if (file := project.workspace.root / path_of(old.module)).exists() and digest_of(file.read_bytes()) == sha256:
        write_atomically(file, project.lean.registry.text_of(old.module).encode())
    with doing("Restating the files that import it"), project.ledger.batch():
        not_carried = _carry_modules(project, runner, author, moves)
    shown = [
        wire.Version(new.name, new.uid, new.version, new.module, path_of(new.module), replaced)
        for replaced, new in moves.versions.items()
    ]
    return wire.Restated(shown, not_carried, *_carry_proofs(project, runner, moves))


def withdraw(project: Project, user: User, reference: str) -> wire.Withdrawn:
    """Frees the name. The row stays, for the rejected submissions that refer to it."""
    with project.database.write_lock:
        with project.database.writing() as session:
            module = project.module(session, reference)
            reliance.require_unnamed(project, module)
            project.require_author(user, module)
            name, imported = module.name, module.module
            users = [path_of(m) for _, m, imports in queries.imports_of_modules(session) if imported in imports]
            users += [
                path
                for _, theorem, path, imports, _ in bulk.proof_uses(session)
                if theorem == module.id or imported in imports
            ]
            if module.version > 1 or module.replaced_by:
                raise Refused(f"`{name}` has other versions, so it stays. Restate or deprecate it.")
            if users:
                raise Refused(f"`{name}` is used by {users[0]}, so it stays. Restate or deprecate it.")
            if queries.awaiting_verdict(session, [module.id]):
                raise Refused(f"A submission for `{name}` is being judged. Try again when it has its verdict.")
            if rooted := team_queries.missions_rooted_at(session, module.id):
                raise Refused(
                    f"`{name}` is the goal of the mission `{rooted[0].name}`. Restate it, or edit the mission."
                )
            team_queries.relink_milestones(session, module.id, None)
            team_queries.drop_claims(session, [module.id])
            announce(session, "withdrawn", module, username=user.username)
            module.withdrawn_at = now()
            module.module = module.folded = f"withdrawn {module.uid}"
            GraphStore(session).remove_theorem(module.id)
        project.lean.forget(imported)
        return wire.Withdrawn(name, project.ledger.remove(path_of(imported)))

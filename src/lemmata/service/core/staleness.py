"""What rests on an old version, however far up.

A module is `outdated` if it has been replaced, or imports one that is outdated. Nothing new is built on it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlmodel import Session

from lemmata.graph.tasks import reached
from lemmata.layout import DEFINITION_PREFIX, PREFIXES
from lemmata.lean.verdict import Rejection, reject
from lemmata.service.core import evidence
from lemmata.store import bulk, queries, version_queries
from lemmata.store.tables import Module, Submission

_OURS = tuple(PREFIXES.values())


@dataclass(frozen=True)
class Affected:
    modules: list[Module]
    """The restated one, all that import it, and their earlier versions. Each comes after those that it imports."""
    proofs: list[Submission]
    """The proofs of these modules, those that use them, and those that import one of the definitions."""
    targets: dict[int, Module]
    """Each proof's theorem."""

    def standing_proofs(self) -> list[Submission]:
        """Returns the proofs that no restatement has reached before."""
        current = (proof for proof in self.proofs if not self.targets[proof.theorem_id].replaced_by)
        return [proof for proof in current if proof.stale_reason != "restated"]


def _importers(session: Session) -> defaultdict[str, list[str]]:
    importers = defaultdict[str, list[str]](list)
    for _, module, imports in queries.imports_of_modules(session):
        for imported in imports:
            importers[imported].append(module)
    return importers


def _with_proofs(session: Session, names: Collection[str], definitions: set[str]) -> Affected:
    modules = sorted(queries.modules_named(session, list(names), missing_ok=True), key=lambda module: module.id)
    theorems, used = {module.id for module in modules}, set(names)
    ids = [
        id
        for id, theorem, _, imports, children in bulk.proof_uses(session)
        if theorem in theorems or not used.isdisjoint(children) or not definitions.isdisjoint(imports)
    ]
    proofs = list(queries.by_ids(session, Submission, ids).values())
    return Affected(modules, proofs, queries.by_ids(session, Module, {proof.theorem_id for proof in proofs}))


def affected_by(session: Session, restated: Module) -> Affected:
    """Returns what rests on a module. What stayed with an earlier version is included, since it may fit the new one."""
    following = _importers(session)
    for old, new in queries.replacements(session).items():
        following[new].append(old)
    names = reached([restated.module], following.__getitem__)
    return _with_proofs(session, names, {name for name in names if name.startswith(DEFINITION_PREFIX)})


def mark(session: Session, affected: Affected) -> list[int]:
    """Returns the proofs that this makes stale. A proof of a version that has been replaced stays good for that."""
    queries.update(session, Module, [module.id for module in affected.modules], outdated=True)
    stale = [proof.id for proof in affected.standing_proofs()]
    evidence.set_stale(session, stale, "restated")
    evidence.settle_verified(session)
    return stale


def refresh(session: Session) -> list[int]:
    """Follows replacements that `restate` did not make here: those of a restored lock, or of an older Lemmata."""
    replaced, marked = queries.replacements(session), version_queries.outdated_modules(session)
    due = set(reached(replaced, _importers(session).__getitem__)) if replaced else set()
    cleared = queries.modules_named(session, list(marked - due))
    queries.update(session, Module, [module.id for module in cleared], outdated=False)
    # Not only the newly outdated modules are looked at, since a proof may have come back from being set aside.
    affected = _with_proofs(session, due, set()) if due else None
    return mark(session, affected) if affected and (due - marked or affected.standing_proofs()) else []


def outdated_among(session: Session, imports: Iterable[str]) -> list[Module]:
    return version_queries.outdated_among(session, [name for name in imports if name.startswith(_OURS)])


def latest(session: Session, module: Module) -> Module:
    while module.replaced_by and (successor := queries.module_named(session, module.replaced_by)):
        module = successor
    return module


def what_to_restate(session: Session, module: Module) -> str:
    """Says which file to restate first, for an outdated module with no next version: the lowest such beneath it."""
    while below := [row for old in outdated_among(session, module.imports) if (row := latest(session, old)).outdated]:
        if below[0].id >= module.id:  # later versions can lead round in a circle
            break
        module = below[0]
    return f"Restate `{module.name}` first."


def advice(session: Session, old: Module) -> str:
    if (new := latest(session, old)).outdated:
        return f"`{new.name}` rests on an old version of a file that it imports. {what_to_restate(session, new)}"
    return f"`{old.module}` is an old version. Import `{new.module}` instead."


def refusal(session: Session, outdated: Sequence[Module]) -> Rejection:
    told = dict.fromkeys(advice(session, old) for old in outdated)
    return reject("replaced_statement", " ".join(told))


def refuse_old_imports(session: Session, imports: Iterable[str]) -> None:
    if outdated := outdated_among(session, imports):
        raise refusal(session, outdated)

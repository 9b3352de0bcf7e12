"""Takes out of the graph what the source no longer has: its old proofs, and its deleted statements and definitions.

What someone's work uses stays as it is. What only old or stale files refer to is deprecated. The rest is withdrawn.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress

from msgspec import structs
from sqlmodel import Session

from lemmata.graph.tasks import reached
from lemmata.layout import path_of
from lemmata.service.core import evidence, origins
from lemmata.service.core.events import announce
from lemmata.service.core.project import Project
from lemmata.service.importing.followers import is_imported
from lemmata.service.statements.restate import take_out
from lemmata.service.team import reliance, rights
from lemmata.store import origin_queries, queries, team_queries
from lemmata.store.database import on_commit
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission, User, now


def goals_among(project: Project, rows: Sequence[Module]) -> set[str]:
    """Returns those of these modules that a mission, a milestone or a task's contract names."""
    named = reliance.named(project) if rows else {}
    with project.database.reading() as session:
        rooted = {mission.theorem_id for mission in team_queries.missions_rooted_among(session, [r.id for r in rows])}
        return {
            row.module
            for row in rows
            if row.module in named or row.id in rooted or team_queries.milestones_linked_to(session, row.id, 1)
        }


def _drop(session: Session, proofs: Sequence[Submission]) -> set[str]:
    """Takes proofs out of the graph and out of sight. Returns their files."""
    paths = {str(proof.path) for proof in proofs}
    evidence.apply_outcome(session, GraphStore(session).remove_sketches([proof.id for proof in proofs]))
    queries.update(session, Submission, [proof.id for proof in proofs], path=None, stale_reason="set_aside")
    return paths


def _remove_files(project: Project, paths: Collection[str]) -> None:
    project.ledger.remove_all(paths)
    for folder in {(project.workspace.root / path).parent for path in paths if path.count("/") > 1}:
        with suppress(OSError):  # it has other proofs
            folder.rmdir()


def _is_accepted(session: Session, theorem: Module, sha256: str) -> bool:
    return any(proof.path for proof in queries.same_bytes(session, theorem.id, sha256))


def drop_old_proofs(project: Project, settled: Collection[str], others: Collection[str]) -> None:
    """Drops the proofs that the source has since changed or deleted, and its proofs of old versions.

    `settled` are the modules that the source has now, with a lasting verdict on its proofs. `others` are the rest that
    came from it, old versions too. One of those keeps its earlier proofs until a later one has been accepted.
    """
    with project.database.writing() as session:
        due = {}
        for row in queries.modules_named(session, [*settled, *others], missing_ok=True):
            if not (origin := origins.read(row.origin)):
                continue
            is_settled = project.latest(session, row).module in settled
            if is_settled and row.replaced_by:
                if origin.proof or origin.earlier_proofs:
                    due[row.id] = row, structs.replace(origin, earlier_proofs=(), proof="")
            elif origin.earlier_proofs and (is_settled or _is_accepted(session, row, origin.proof)):
                due[row.id] = row, structs.replace(origin, earlier_proofs=())
        old = [
            proof
            for proof in origin_queries.accepted_for(session, due)
            if is_imported(proof, due[proof.theorem_id][0]) and proof.sha256 != due[proof.theorem_id][1].proof
        ]
        for row, origin in due.values():
            origins.give(row, origin)
        project.ledger.enter(session, *(row for row, _ in due.values()))
        if old:
            on_commit(session, _remove_files, project, _drop(session, old))
            evidence.settle_verified(session)


def retire(project: Project, user: User, modules: Collection[str]) -> None:
    """Withdraws these modules with their old versions, or deprecates those that some file still refers to."""
    with project.database.writing() as session:
        rows = {row.module: row for row in origin_queries.standing(session)}
        names = {row.id: module for module, row in rows.items()}
        versions = defaultdict[str, list[str]](list)
        for module, row in rows.items():
            if row.replaced_by in rows:
                versions[module].append(row.replaced_by)
                versions[row.replaced_by].append(module)
        going = set(reached((module for module in modules if module in rows), versions.__getitem__))
        proofs = origin_queries.accepted_for(session, names)
        pinned = [module for module in rows if module not in going]
        pinned += map(names.__getitem__, queries.awaiting_verdict(session, [rows[module].id for module in going]))
        refers = {module: [*row.imports, *versions[module]] for module, row in rows.items()}
        for proof in proofs:
            target = names[proof.theorem_id]
            refers[target] += [*proof.details.get("imports", ()), *proof.details.get("child_modules", ())]
            if target in going and not (is_imported(proof, rows[target]) or rights.is_probes(session, proof)):
                pinned.append(target)
        going.difference_update(reached(pinned, lambda module: refers.get(module, ())))
        paths = _drop(session, [proof for proof in proofs if names[proof.theorem_id] in going])
        for module in sorted(going, key=lambda module: -rows[module].id):
            take_out(project, session, user, rows[module])
        for row in (rows[module] for module in modules if module in rows and module not in going):
            if not row.deprecated_at:
                row.deprecated_at = now()
                team_queries.drop_claims(session, [row.id])
                announce(session, "changed", row, username=user.username)
                project.ledger.enter(session, row)
        if going:
            on_commit(session, _remove_files, project, paths | set(map(path_of, going)))

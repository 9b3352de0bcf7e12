"""Takes note of an audit: the theorems that it linked become `verified`."""

import msgspec

from lemmata import wire
from lemmata.errors import Refused
from lemmata.layout import path_of
from lemmata.lean.names import joined
from lemmata.lean.verdict import Rejection
from lemmata.service.core import evidence
from lemmata.service.core.events import announce
from lemmata.service.core.project import Project
from lemmata.store import queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Audit, User

_OF_THE_BASELINE = {"goal_changed", "goal_missing", "no_longer_linked"}
_OF_ANOTHER_GOAL = {"open_leaf", "cycle", "disproved", "placeholder"}


def _doubted(certificate: wire.Certificate) -> list[str]:
    """Returns the names of the goals that a failed audit may have found fault with."""
    reasons = {failure.reason for failure in certificate.failures} - _OF_THE_BASELINE
    if certificate.theorem_name:
        return [certificate.theorem_name] if reasons else []
    return [goal.name for goal in certificate.goals] if reasons - _OF_ANOTHER_GOAL else []


def _holds_here(project: Project, certificate: wire.Certificate) -> bool:
    with project.lean.checker() as checker:
        if not all(joined(name.split(".")) for name in certificate.library_imports):
            return False
        try:
            library, _ = checker.machinery.library.outline(certificate.library_imports)
        except Rejection:
            return False
        here = checker.machinery.environment(library)
    return (here.toolchain, here.library_rev) == (certificate.toolchain, certificate.library_rev)


def record_audit(project: Project, user: User, certificate: wire.Certificate) -> wire.AuditRecorded:
    linked = certificate.linked if certificate.passed else []
    if linked and not _holds_here(project, certificate):
        raise Refused("The audit was made with another toolchain or library than this server's.")
    audited = {(file.path, file.sha256, file.meaning) for file in certificate.files}
    with project.database.writing() as session:
        modules = queries.modules_named(session, linked, missing_ok=True)
        # What rests on a placeholder is not verified, and so neither is anything above it.
        modules = [module for module in modules if not module.placeholders]
        same = [module.id for module in modules if (path_of(module.module), module.sha256, module.meaning) in audited]
        closed = [node.id for node in GraphStore(session).theorems(same).values() if not node.is_open]
        queries.set_audited(session, closed, [file.path for file in certificate.files])
        doubted = [queries.find_module(session, name) for name in _doubted(certificate)]
        queries.set_audited(session, [goal.id for goal in doubted if goal], [])
        evidence.settle_verified(session)
        left_out: dict[str, object] = {"files": [], "linked": [], "disproved": [], "since": None}
        goals = [{"name": goal.name, "verified": goal.verified} for goal in certificate.goals]
        summary = msgspec.to_builtins(certificate) | left_out | {"goals": goals}
        session.add(Audit(author_id=user.id, certificate=summary))
        result = "passed" if certificate.passed else "failed"
        announce(session, "audit", theorem_name=certificate.theorem_name, status=result, username=user.username)
    return wire.AuditRecorded(len(closed))

"""Accepted proofs, and the states that their tactics go through."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from lemmata import wire
from lemmata.errors import BadInput, LemmataError
from lemmata.graph.tasks import reached
from lemmata.layout import decode
from lemmata.lean import inspection
from lemmata.lean.verdict import Rejection
from lemmata.service.core.project import Project
from lemmata.service.reading.theorems import require
from lemmata.store import bulk, queries
from lemmata.store.tables import Module, Submission


def _under(root: str, proofs: Sequence[Any]) -> set[str]:
    children: defaultdict[str, list[str]] = defaultdict(list)
    for proof in proofs:
        children[proof.module] += proof.children
    return set(reached([root], children.__getitem__))


def accepted_proofs(project: Project, reference: str | None) -> list[wire.AcceptedProof]:
    with project.reading() as session:
        root = project.theorem(session, reference) if reference else None
        proofs = bulk.evidence(session)
    wanted = _under(root.module, proofs) if root else None
    return [
        wire.AcceptedProof(uid, name, proof_type, path, status == "ACCEPTED")
        for uid, proof_type, path, status, name, module, _ in proofs
        if wanted is None or module in wanted
    ]


def trace(project: Project, uid: str) -> list[wire.TracedDeclaration]:
    with project.database.reading() as session:
        proof = require(session, Submission, uid, "submission")
        if proof.status not in wire.ACCEPTING:
            raise BadInput(f"Only an accepted file is traced, and this one is {proof.status}.")
        text = decode(queries.content(session, proof.sha256), "The file")
        target = session.get_one(Module, proof.theorem_id).module
    try:
        with project.lean.judging() as checker:
            job = inspection.job_for(checker, text, checker.candidate(text, target).module)
            return inspection.tactics(checker.machinery, job)
    except Rejection as rejection:
        raise LemmataError(f"{proof.path} could not be traced. {rejection.text}") from None

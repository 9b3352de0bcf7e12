"""Accepted proofs, and the states that their tactics go through."""

from collections import defaultdict

from lemmata import wire
from lemmata.errors import BadInput, LemmataError
from lemmata.layout import decode
from lemmata.lean import inspection
from lemmata.lean.verdict import Rejection
from lemmata.service.project import Project
from lemmata.service.views import require
from lemmata.store import queries
from lemmata.store.tables import Module, Submission


def _under(root: str, proofs: list[Submission], theorems: dict[int, Module]) -> set[str]:
    children: defaultdict[str, list[str]] = defaultdict(list)
    for proof in proofs:
        children[theorems[proof.theorem_id].module] += proof.details["child_modules"]
    reached, todo = set(), [root]
    while todo:
        if (module := todo.pop()) not in reached:
            reached.add(module)
            todo += children[module]
    return reached


def accepted_proofs(project: Project, reference: str | None) -> list[wire.AcceptedProof]:
    with project.reading() as session:
        root = project.theorem(session, reference) if reference else None
        proofs = [proof for proof in queries.current_proofs(session) if not (proof.stale_reason or proof.deprecated_at)]
        theorems = queries.by_ids(session, Module, {proof.theorem_id for proof in proofs})
    wanted = _under(root.module, proofs, theorems) if root else None
    return [
        wire.AcceptedProof(proof.uid, theorem.name, proof.proof_type, str(proof.path), proof.status == "ACCEPTED")
        for proof in proofs
        for theorem in [theorems[proof.theorem_id]]
        if wanted is None or theorem.module in wanted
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

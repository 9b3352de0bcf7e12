"""Keeps an audit from verifying what rests on a definition that has yet to be written."""

from collections.abc import Iterable

from lemmata.service.audit.checkout import AuditFailed, Checkout
from lemmata.service.core.lockfile import ProofLine
from lemmata.wire import AuditFailure


def refuse_placeholders(checkout: Checkout, proofs: Iterable[ProofLine]) -> None:
    """Fails the audit if the statement of one of these proofs unfolds to a placeholder."""
    statements = (checkout.modules[proof.target] for proof in proofs)
    failures = [
        AuditFailure(line.name, "placeholder", f"It rests on `{line.placeholders[0]}`, which has yet to be defined.")
        for line in statements
        if line.placeholders
    ]
    if failures:
        raise AuditFailed(*failures)

"""Accepted proofs as training data. The keys of a tactic are LeanDojo's."""

from dataclasses import dataclass

from lemmata.wire.common import ProofType


@dataclass(frozen=True)
class AcceptedProof:
    submission_id: str
    theorem_name: str
    proof_type: ProofType
    path: str
    complete: bool
    """False for a sketch with a child that is not Proved."""


@dataclass(frozen=True)
class TracedTactic:
    tactic: str
    state_before: str
    state_after: str


@dataclass(frozen=True)
class TracedDeclaration:
    name: str
    start: tuple[int, int]
    end: tuple[int, int]
    """Line and column, both from 1."""
    tactics: list[TracedTactic]

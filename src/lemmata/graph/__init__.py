"""The proof graph: statuses, live sketches, leaves and closability. No SQL, no Lean, no I/O."""

from lemmata.graph.model import AcceptedSketch, Outcome, SketchState, Status, TheoremState

__all__ = ["AcceptedSketch", "Outcome", "SketchState", "Status", "TheoremState"]

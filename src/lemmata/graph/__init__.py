"""The proof graph: statuses, live sketches, leaves and closability. No SQL, no Lean, no I/O."""

from lemmata.graph.editor import GraphEditor
from lemmata.graph.model import AcceptedSketch, Outcome, SketchState, Status, TheoremState
from lemmata.graph.survey import Survey
from lemmata.graph.view import Source, View

__all__ = [
    "AcceptedSketch",
    "GraphEditor",
    "Outcome",
    "SketchState",
    "Source",
    "Status",
    "Survey",
    "TheoremState",
    "View",
]

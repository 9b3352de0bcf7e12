"""`split`: a proof with holes, made into statements and a sketch."""

from dataclasses import dataclass, field

from lemmata.wire.common import TheoremStatus
from lemmata.wire.verdicts import Check, Goal


@dataclass(frozen=True, kw_only=True)
class Part:
    """The statement that stands for one or more holes."""

    theorem_id: str | None
    """None for a new statement in a preview."""
    theorem_name: str
    status: TheoremStatus
    existing: bool
    """Whether a statement with this type was registered already."""
    type: str
    path: str
    content: str
    holes: list[Goal]


@dataclass(frozen=True, kw_only=True)
class Obstacle(Goal):
    """A hole that cannot become a statement."""

    cause: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Split(Check):
    """The verdict on the sketch. `id` is its submission's; without one, nothing was registered or recorded."""

    preview: bool = False
    statements: list[Part] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    sketch: str = ""
    """The file with its holes filled. If there is one, `messages` point into it."""

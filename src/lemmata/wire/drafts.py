"""A check of a proof together with statements and definitions that are not registered yet."""

from dataclasses import dataclass, field

from lemmata.wire.common import Intent, Strict
from lemmata.wire.registration import Upload
from lemmata.wire.verdicts import Check

MAX_DRAFTS = 200


@dataclass(frozen=True)
class DraftCheckRequest(Strict):
    theorem_id: str
    """An id or a Lean name; for a theorem among the drafts, its slug."""
    content: str
    drafts: list[Upload] = field(metadata={"max_length": MAX_DRAFTS})
    """Each with the path that it is to have. One that is registered already is ignored."""
    proof_type: Intent = "prove"


@dataclass(frozen=True, kw_only=True)
class DraftCheck(Check):
    """The verdict as if the drafts were registered, except that a sound file is always `SKETCH_ACCEPTED`."""

    missing: list[str] = field(default_factory=list)
    """The paths of files that it needs, and that are neither registered nor among the drafts."""
    needs: list[str] = field(default_factory=list)
    """The paths of the drafts that it needs."""
    at_fault: str = ""
    """The path of the draft that a rejection is about, if it is not about the proof."""

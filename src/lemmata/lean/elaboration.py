"""The untrusted half of a check: picks the engine, and reads what it reports."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from lemmata.lean import lake_engine, warm_engine
from lemmata.lean.engine import Description, Elaborated, Job, Timings
from lemmata.lean.launcher import HostDied
from lemmata.lean.machinery import Machinery
from lemmata.lean.process import LeanError
from lemmata.lean.verdict import Rejection, compile_error, reject
from lemmata.sandbox.watchdog import Limits
from lemmata.settings import Engine
from lemmata.wire import Goal, Message

MAX_MESSAGE_LENGTH = 20_000
_SORRY_WARNING = "declaration uses `sorry`"


@dataclass
class Trace:
    """How a check went, whatever its verdict."""

    engine: str = ""
    timings: Timings = field(default_factory=Timings)
    limits: Limits | None = None
    """In place of the workspace's."""
    worker: str = ""
    """Which one did it, if the queue is shared."""


Elaborator = Callable[[Machinery, Job, Engine, Trace], Elaborated]


def why_not_warm(machinery: Machinery, job: Job, engine: Engine) -> str:
    """Returns why the job needs the lake engine, or an empty string if the warm engine is to be tried."""
    if engine == "lake":
        return "it was asked for"
    if job.options.needs_lake:
        return "the lakefile gives `lean` an argument that the warm engine does not take"
    return "" if machinery.runtime.has("fork") else "this Lean has no warm engine (see `lemmata doctor`)"


def elaborate(machinery: Machinery, job: Job, engine: Engine, trace: Trace) -> Elaborated:
    limits = trace.limits or machinery.limits
    if not (why := why_not_warm(machinery, job, engine)):
        trace.engine = "warm"
        # When a fork does not get to the end, the reference engine decides whether the file is at fault.
        try:
            return warm_engine.elaborate(machinery, job, limits)
        except (LeanError, HostDied):
            pass
        except Rejection as rejection:
            if rejection.reason != "lean_crashed":
                raise
        why = "the warm engine could not finish the file"
    trace.engine = "lake"
    trace.timings.paid_for(f"The lake engine, which imports for every file, was used because {why}.")
    try:
        return lake_engine.elaborate(machinery, job, limits)
    except LeanError as error:
        raise reject("lean_crashed", detail=str(error)[:MAX_MESSAGE_LENGTH]) from None


def goals_of(machinery: Machinery, job: Job, elaborated: Elaborated, trace: Trace) -> list[Goal]:
    """Returns the goals at `job.place`, or else at each `sorry`.

    Lake keeps none, so after the lake engine the file is elaborated once more.
    """
    if elaborated.engine == "lake":
        with suppress(Rejection, LeanError, HostDied):
            job = replace(job, on_early_export=None)
            elaborated = warm_engine.elaborate(machinery, job, trace.limits or machinery.limits)
    return elaborated.goals_at_place if job.place else elaborated.goals


def messages_of(elaborated: Elaborated) -> list[Message]:
    """Returns all of the messages, errors first. `output_mb` bounds their size."""
    order = ("error", "warning", "info")
    return sorted(elaborated.messages, key=lambda m: (order.index(m.severity), m.line, m.column))


def description_of(elaborated: Elaborated) -> Description:
    if elaborated.description is None:
        raise compile_error(messages_of(elaborated))
    return elaborated.description


def refuse_sorry(elaborated: Elaborated) -> None:
    if sorried := description_of(elaborated).sorried:
        raise reject("sorry", f"`{sorried[0][:200]}`")
    # An `example` leaves only this warning behind.
    for message in elaborated.messages:
        if message.severity == "warning" and message.text.startswith(_SORRY_WARNING):
            raise reject("sorry", f"The declaration on line {message.line}")


def export_of(elaborated: Elaborated) -> bytes:
    if defect := description_of(elaborated).defect:
        raise reject("bad_export", detail=defect[:MAX_MESSAGE_LENGTH])
    return elaborated.export

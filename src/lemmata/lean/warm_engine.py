"""The warm engine: each file is elaborated in a fork of a host that has its library imported.

The fork is new, unless an agent asks about a file whose last version it has been kept for.
"""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

import msgspec

from lemmata.lean.engine import EXPORT, MODULE_PARTS, Description, Elaborated, Job, Site
from lemmata.lean.host import Base, HostFailed
from lemmata.lean.launcher import HostDied
from lemmata.lean.layering import bare_base, exact_base, layered_base
from lemmata.lean.lemma_indexes import indexes_for
from lemmata.lean.machinery import Machinery
from lemmata.lean.process import Answer, Keeper, LeanError, LeanProcess
from lemmata.lean.scope import digest
from lemmata.lean.verdict import Rejection, reject
from lemmata.sandbox.channel import Call
from lemmata.sandbox.watchdog import Limits, Watchdog
from lemmata.wire import Goal, Message

Copier = Callable[[], AbstractContextManager[LeanProcess]]
_WORTH_KEEPING_SECONDS = 0.2
_OPENING = re.compile(
    r"(?:\s|(?:--|module|import |public import |open |set_option ).*)*+"
    r"((?:(?:theorem|lemma) (?s:.*?):=\s*(?:by\s+)?)?[^;\n]*)"
)
_LONGEST_OPENING = 20_000
_FROM_WEAR = ("out_of_memory", "lean_crashed", "scratch_full", "too_many_processes")
"""A kept fork may meet these because of its earlier files, or of the snapshots that it holds."""


class _Compiled(msgspec.Struct):
    notes: list[Message]
    goals: list[Goal]
    description: Description | None = None


def best_base(machinery: Machinery, job: Job) -> Base:
    if machinery.runtime.has("graft"):
        return layered_base(job, machinery.graph)
    return exact_base(job, "with this Lean each header needs a process of its own (see `lemmata doctor`)")


def with_indexes(machinery: Machinery, job: Job, base: Base) -> Base:
    if machinery.runtime.has("lemma_index") and machinery.runtime.has("fork"):
        return machinery.indexes.base_for(base, job.indexes | indexes_for(job.text))
    return base


def _opening(text: str) -> str:
    """Returns the first step of a file that takes any time.

    A version that differs there has nothing to gain from the last.
    """
    found = _OPENING.match(text[:_LONGEST_OPENING])
    return found[1] if found else ""


def _keeper(machinery: Machinery, job: Job) -> Keeper | None:
    if job.agent and machinery.runtime.has("incremental"):
        return Keeper(job.agent, digest(job.module, job.header, job.scope.fingerprint, _opening(job.text)))
    return None


@contextmanager
def importing(machinery: Machinery, job: Job, base: Base, limits: Limits, from_host: bool) -> Iterator[LeanProcess]:
    """Gives a process that has imported `base`: a fork of a host, or else one that imports for itself."""
    forked = with_indexes(machinery, job, base) if from_host else bare_base(job)
    with machinery.pool.process(forked, job.timings, _keeper(machinery, job)) as process:
        if not from_host and not process.keeper:
            with job.timings.phase("import"):
                base.import_into(process, machinery.pool.search_path(), limits)
        yield process


@contextmanager
def _opened_on(machinery: Machinery, job: Job, base: Base, limits: Limits) -> Iterator[LeanProcess]:
    with importing(machinery, job, base, limits, from_host=not (job.is_passing and base.held)) as process:
        if not process.keeper:
            with job.timings.phase("import"):
                (process.scratch / "source").write_bytes(job.text.encode())
                process.call("open", type(None), exact_base(job).limits(limits), setup=job.setup())
        yield process


@contextmanager
def opened(machinery: Machinery, job: Job, limits: Limits) -> Iterator[LeanProcess]:
    """Gives a process that has read the file's header."""
    base = best_base(machinery, job)
    with ExitStack() as stack:
        try:
            process = stack.enter_context(_opened_on(machinery, job, base, limits))
        except LeanError as refusal:
            if isinstance(refusal, HostFailed) or not base.grafts:
                raise
            # The graft refuses what it cannot do exactly.
            base = exact_base(job, f"{str(refusal)[:200]}, so this header needs a warm process of its own")
            process = stack.enter_context(_opened_on(machinery, job, base, limits))
        yield process


def _elaborated(answer: Answer[_Compiled], limits: Limits) -> Elaborated:
    compiled = answer.value
    if sum(len(note.text.encode()) for note in compiled.notes) > limits.output_mb * 2**20:
        raise reject("too_much_output", limits=limits)
    parts = {suffix: answer.files[name] for suffix in MODULE_PARTS if (name := f"module{suffix}") in answer.files}
    return Elaborated(
        "warm", compiled.notes, compiled.description, answer.files.get(EXPORT, b""), parts, compiled.goals
    )


def _incrementally(process: LeanProcess, job: Job, limits: Limits, is_edit: bool, exports_ahead: bool) -> Elaborated:
    def hand_over(files: dict[str, bytes]) -> None:
        if job.on_early_export:
            job.on_early_export(files.get(EXPORT, b""))

    fields = {"text": job.text if is_edit else None, "keepsSnapshots": bool(job.agent), "exportsAhead": exports_ahead}
    call = Call("elaborate_incrementally", msgspec.json.encode(fields), [EXPORT], repeats=True)
    return replace(_elaborated(process.ask(call, _Compiled, limits, (), hand_over), limits), is_fresh=not is_edit)


def elaborate_edit(process: LeanProcess, job: Job, limits: Limits) -> Elaborated:
    """Elaborates a file in a fork that has elaborated another version of it."""
    return _incrementally(process, job, limits, is_edit=True, exports_ahead=False)


def _elaborate_in(machinery: Machinery, process: LeanProcess, job: Job, limits: Limits) -> Elaborated:
    with job.timings.phase("elaborate"):
        exports_ahead = bool(job.on_early_export and machinery.pool.free_cores())
        if (job.agent or exports_ahead) and machinery.runtime.has("incremental"):
            return _incrementally(process, job, limits, is_edit=bool(process.keeper), exports_ahead=exports_ahead)
        parts = [f"module{suffix}" for suffix in MODULE_PARTS if job.keep]
        return _elaborated(process.call("elaborate", _Compiled, limits, [EXPORT, *parts], keep=job.keep), limits)


def _is_clean(process: LeanProcess, watchdog: Watchdog) -> bool:
    """Returns whether the fork is within its limits, and has no file or process that the next version could meet."""
    with suppress(OSError):
        return (
            not watchdog.breach() and watchdog.processes == 1 and {*os.listdir(process.scratch)} <= {"source", EXPORT}
        )
    return False


@contextmanager
def _after_elaborating(
    machinery: Machinery, job: Job, limits: Limits, is_questioned: bool
) -> Iterator[tuple[LeanProcess, Elaborated]]:
    """Gives the fork that has elaborated the file. It is then kept, if that is worth it and within its limits."""
    with ExitStack() as stack:
        while True:
            process = stack.enter_context(opened(machinery, job, limits))
            was_kept, started = bool(process.keeper), time.monotonic()
            try:
                elaborated = _elaborate_in(machinery, process, job, limits)
                break
            except (LeanError, Rejection) as error:
                process.keeper = None
                if not was_kept or (isinstance(error, Rejection) and error.reason not in _FROM_WEAR):
                    raise
                stack.close()
        keeper = _keeper(machinery, job)
        if not (keeper and (is_questioned or was_kept or time.monotonic() - started > _WORTH_KEEPING_SECONDS)):
            yield process, elaborated
            return
        process.stop_between_calls()
        if not process.watchdog:
            process.watchdog = Watchdog(process.pid, process.scratch, limits)
            process.watchdog.count_all_writes()
        yield process, elaborated
        # A quick call ends before the watchdog has looked.
        process.keeper = keeper if _is_clean(process, process.watchdog) else None


def _site(process: LeanProcess, job: Job, limits: Limits) -> Site | None:
    site: Site | None = process.call("find_site", Site | None, limits, place=job.place).value  # type: ignore[arg-type]
    return site


def elaborate(machinery: Machinery, job: Job, limits: Limits) -> Elaborated:
    try:
        with _after_elaborating(machinery, job, limits, bool(job.place)) as (process, elaborated):
            site = _site(process, job, limits) if job.place else None
    except Rejection as rejection:
        # Snapshots take memory that `lake build` does not need.
        if rejection.reason != "out_of_memory" or not job.agent or job.place:
            raise
        return elaborate(machinery, replace(job, agent=""), limits)
    return replace(elaborated, goals_at_place=site.goals if site else [])


@contextmanager
def questioned(machinery: Machinery, job: Job) -> Iterator[tuple[Elaborated, Site | None, Copier]]:
    """Elaborates an agent's file and finds the site of `job.place`. Also gives a maker of copies of that process."""
    try:
        with _after_elaborating(machinery, job, machinery.limits, True) as (process, elaborated):
            yield elaborated, _site(process, job, machinery.limits), partial(machinery.pool.copy_of, process)
    except (LeanError, HostDied) as error:
        raise reject("lean_crashed", detail=str(error)[:2000]) from None

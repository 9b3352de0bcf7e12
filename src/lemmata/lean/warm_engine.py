"""The warm engine: each file is elaborated in a new fork of a host that has its library imported."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import msgspec

from lemmata.lean.engine import EXPORT, MODULE_PARTS, Description, Elaborated, Job
from lemmata.lean.host import Base, HostFailed
from lemmata.lean.layering import bare_base, exact_base, layered_base
from lemmata.lean.machinery import Machinery
from lemmata.lean.verdict import reject
from lemmata.lean.worker import LeanError, Worker
from lemmata.sandbox.watchdog import Limits
from lemmata.wire import Goal, Message


class _Compiled(msgspec.Struct):
    notes: list[Message]
    goals: list[Goal]
    description: Description | None = None


def best_base(machinery: Machinery, job: Job) -> Base:
    if machinery.runtime.has("graft"):
        return layered_base(job, machinery.graph)
    return exact_base(job, "with this Lean each header needs a process of its own (see `lemmata doctor`)")


@contextmanager
def importing(machinery: Machinery, job: Job, base: Base, limits: Limits, is_kept: bool) -> Iterator[Worker]:
    """A new worker that has imported `base`: forked from a host if that `is_kept`, or else for itself."""
    with machinery.pool.worker(base if is_kept else bare_base(job), job.timings) as worker:
        if not is_kept:
            with job.timings.phase("import"):
                base.import_into(worker, machinery.pool.search_path(), limits)
        yield worker


@contextmanager
def _opened_on(machinery: Machinery, job: Job, base: Base, limits: Limits) -> Iterator[Worker]:
    with importing(machinery, job, base, limits, is_kept=not (job.is_passing and base.held)) as worker:
        with job.timings.phase("import"):
            (worker.scratch / "source").write_bytes(job.text.encode())
            worker.call("open", type(None), exact_base(job).limits(limits), setup=job.setup())
        yield worker


@contextmanager
def opened(machinery: Machinery, job: Job, limits: Limits) -> Iterator[Worker]:
    """A new worker that has processed the file's header."""
    base = best_base(machinery, job)
    with ExitStack() as stack:
        try:
            worker = stack.enter_context(_opened_on(machinery, job, base, limits))
        except LeanError as refusal:
            if isinstance(refusal, HostFailed) or not base.grafts:
                raise
            # The graft refuses what it cannot do exactly.
            base = exact_base(job, f"{str(refusal)[:200]}, so this header needs a warm process of its own")
            worker = stack.enter_context(_opened_on(machinery, job, base, limits))
        yield worker


def elaborate(machinery: Machinery, job: Job, limits: Limits) -> Elaborated:
    parts = {f"module{suffix}": suffix for suffix in MODULE_PARTS if job.keep}
    with opened(machinery, job, limits) as worker, job.timings.phase("elaborate"):
        answer = worker.call("elaborate", _Compiled, limits, [EXPORT, *parts], keep=job.keep)
    compiled = answer.value
    if sum(len(note.text.encode()) for note in compiled.notes) > limits.output_mb * 2**20:
        raise reject("too_much_output", limits=limits)
    return Elaborated(
        "warm",
        compiled.notes,
        compiled.description,
        answer.files.get(EXPORT, b""),
        {suffix: answer.files[name] for name, suffix in parts.items() if name in answer.files},
        compiled.goals,
    )

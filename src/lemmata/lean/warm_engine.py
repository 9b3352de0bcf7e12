"""The warm engine: each file is elaborated in a new fork of a host that has the library imported."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

import msgspec

from lemmata.lean.engine import EXPORT, MODULE_PARTS, Description, Elaborated, Job
from lemmata.lean.host import Base
from lemmata.lean.names import quoted
from lemmata.lean.pool import Pool
from lemmata.lean.verdict import reject
from lemmata.lean.watchdog import Limits
from lemmata.lean.worker import LeanError, Worker
from lemmata.wire import Goal, Message

T = TypeVar("T")
_IMPORT_SECONDS = 120
"""Imports are not charged to the file."""


class _Compiled(msgspec.Struct):
    notes: list[Message]
    goals: list[Goal]
    description: Description | None = None


def bare_base(job: Job) -> Base:
    """A host with nothing imported, whose workers import for real."""
    library = job.scope.library
    plugins = tuple(p if isinstance(p, str) else p["path"] for p in map(msgspec.json.decode, library.plugins))
    return Base("elaborator", dynlibs=library.dynlibs, stack_kb=job.options.stack_kb, readable=plugins)


def on_best_host(job: Job, work: Callable[[Base], T]) -> T:
    if not job.is_module:
        library = job.scope.library
        # The graft refuses what it cannot do exactly, and then a real import does it.
        with suppress(LeanError):
            return work(replace(bare_base(job), imports=library.imports, plugins=library.plugins))
    return work(bare_base(job))


def elaborate(pool: Pool, job: Job, limits: Limits) -> Elaborated:
    return on_best_host(job, lambda base: _elaborate(pool, base, job, limits))


@contextmanager
def opened(pool: Pool, base: Base, job: Job, limits: Limits) -> Iterator[Worker]:
    """A new worker that has processed the file's header."""
    job.timings.was_warm = bool(base.imports) and pool.has_host(base)
    with pool.worker(base, job.timings) as worker:
        with job.timings.phase("import"):
            (worker.scratch / "source").write_bytes(job.text.encode())
            patient = replace(limits, seconds=max(limits.seconds, _IMPORT_SECONDS))
            worker.call("open", type(None), patient, setup=job.setup(), early=[*map(quoted, job.scope.early)])
        yield worker


def _elaborate(pool: Pool, base: Base, job: Job, limits: Limits) -> Elaborated:
    parts = {f"module{suffix}": suffix for suffix in MODULE_PARTS if job.keep}
    with opened(pool, base, job, limits) as worker, job.timings.phase("elaborate"):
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

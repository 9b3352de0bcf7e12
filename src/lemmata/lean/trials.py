"""Runs tactics on the goal at one place in a file, each in a copy of the fork that has elaborated it."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import replace
from typing import Literal

import msgspec

from lemmata import wire
from lemmata.lean import warm_engine
from lemmata.lean.elaboration import messages_of
from lemmata.lean.engine import Elaborated, Job, Site
from lemmata.lean.lemma_indexes import indexes_for
from lemmata.lean.machinery import Machinery
from lemmata.lean.process import LeanError, LeanProcess
from lemmata.lean.verdict import Rejection, compile_error
from lemmata.wire.truncation import shorten

_ITS_OWN_FAULT = ("timeout", "out_of_memory", "too_much_output", "stack_overflow", "lean_crashed", "scratch_full")
_MOST_BYTES = 2**20


class _Trial(msgspec.Struct, rename="camel"):
    outcome: Literal["closed", "progress", "failed"]
    goals: list[str] = []
    message: str = ""
    is_provisional: bool = False
    is_costly: bool = False


def _errors(elaborated: Elaborated) -> list[wire.Message]:
    return [message for message in elaborated.messages if message.severity == "error"]


def _filled(text: str, site: Site, tactic: str) -> str:
    """Returns the file with the tactic in place of the site's `sorry`."""
    assert site.span
    read = text.replace("\r\n", "\n").encode()  # as Lean does
    before, after = (part.decode(errors="replace") for part in (read[: site.span[0]], read[site.span[1] :]))
    opening = "(by " if site.is_term else "("
    margin = "\n" + " " * len(before.rpartition("\n")[2] + opening)
    return before + opening + margin.join([*tactic.split("\n"), ")"]) + after


class _Trials:
    def __init__(self, machinery: Machinery, job: Job, original: Elaborated, site: Site, seconds: float) -> None:
        self._machinery, self._job, self._original, self._site = machinery, job, original, site
        self._limits = replace(machinery.limits, seconds=min(seconds, machinery.limits.seconds))
        self._deadline = time.monotonic() + machinery.limits.seconds

    def run(self, tactics: Sequence[str], copy: warm_engine.Copier) -> list[wire.Trial]:
        todo, lock = iter(enumerate(tactics)), threading.Lock()
        results: dict[int, wire.Trial] = {}

        def take_turns() -> None:
            process = None
            with ExitStack() as stack:
                while True:
                    with lock:
                        place, tactic = next(todo, (None, ""))
                    if place is None:
                        return
                    if time.monotonic() > self._deadline:
                        results[place] = wire.Trial(tactic, "failed", [], "Not run: the others took `timeout_seconds`.")
                        continue
                    process = process or stack.enter_context(copy())
                    trial, is_spent = self._try(process, tactic)
                    results[place] = wire.Trial(tactic, trial.outcome, trial.goals, trial.message)
                    if is_spent:
                        process = None
                        stack.close()

        # The fork that they copy is idle meanwhile, so its core is free too.
        cores = min(self._machinery.pool.free_cores() + 1, len(tactics))
        with ThreadPoolExecutor(cores, thread_name_prefix="trial") as threads:
            for turn in [threads.submit(copy_context().run, take_turns) for _ in range(cores)]:
                turn.result()
        return [results[place] for place in range(len(tactics))]

    def _try(self, process: LeanProcess, tactic: str) -> tuple[_Trial, bool]:
        """Runs one tactic. Returns its outcome, and whether the process is of no more use."""
        try:
            trial = process.call("try_tactic", _Trial, self._limits, tactic=tactic).value
            if sum(map(len, [trial.message, *trial.goals])) > _MOST_BYTES:
                trial.goals = [shorten(goal, _MOST_BYTES // 200) for goal in trial.goals[:100]]
                trial.message = shorten(trial.message, _MOST_BYTES // 2)
            if trial.outcome == "closed" and (trial.is_provisional or trial.is_costly):
                return self._confirmed(process, tactic, trial), True
            return trial, False
        except LeanError as error:
            return _Trial("failed", message=str(error)), True
        except Rejection as rejection:
            if rejection.reason not in _ITS_OWN_FAULT:
                raise
            late = f"It took more than {self._limits.seconds:g} s."
            return _Trial("failed", message=late if rejection.reason == "timeout" else rejection.text), True

    def _confirmed(self, process: LeanProcess, tactic: str, trial: _Trial) -> _Trial:
        """Elaborates the file with the tactic in it, and returns a failure if that adds an error."""
        (first, last), known = self._site.lines, _errors(self._original)
        # Lean does not look at the termination of a declaration that has an error.
        if not self._site.span or any(first <= error.line <= last for error in known):
            if not trial.is_provisional:
                return trial
            return _Trial(
                "failed",
                message="It closes this goal, but Lean may refuse the whole proof. To find out, put a `sorry` "
                "there and correct the errors around it.",
            )
        job = replace(self._job, text=_filled(self._job.text, self._site, tactic))
        edited = warm_engine.elaborate_edit(process, job, self._machinery.limits)
        new = Counter(error.text for error in _errors(edited)) - Counter(error.text for error in known)
        return _Trial("failed", message=next(iter(new))) if new else trial


def try_tactics(machinery: Machinery, job: Job, tactics: Sequence[str], seconds: float) -> wire.Trials | str:
    """Tries each tactic at `job.place`, or else at the first `sorry`. If there is no goal, returns the reason."""
    for part in ("fork", "incremental", "goals"):
        machinery.runtime.require(part)
    job = replace(job, indexes=indexes_for("\n".join(tactics)))
    with warm_engine.questioned(machinery, job) as (elaborated, site, copy):
        if site and site.goals:
            with job.timings.phase("try"):
                results = _Trials(machinery, job, elaborated, site, seconds).run(tactics, copy)
            return wire.Trials(site.goals[0], results)
    missing = "There is no goal at that place." if job.place else "Lean came to no `sorry` in this file."
    hint = compile_error(messages_of(elaborated)).text if _errors(elaborated) else "`--at LINE` names a tactic's line."
    return f"{missing} {hint}"

"""Runs a submission's commands, and records the evidence."""

import logging
import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from lemmata import git_objects, wire
from lemmata.activity import doing
from lemmata.errors import LemmataError
from lemmata.lean.verdict import Rejection
from lemmata.sandbox.opened_files import noting_opened
from lemmata.sandbox.shell import Cell, Ended, end_commands, new_cell, remove_cells
from lemmata.sandbox.watchdog import MAX_SCRATCH_BYTES, Limits
from lemmata.service.core.events import announce
from lemmata.service.core.outages import OUTAGES, postpone_if_full
from lemmata.service.core.project import Project
from lemmata.service.core.task_board import Version
from lemmata.service.reading.theorems import require
from lemmata.service.tasks import output, revisions, submissions
from lemmata.service.tasks.stand_ins import StandIns
from lemmata.store import task_queries
from lemmata.store.tables import User, now
from lemmata.store.task_tables import TaskSubmission

_PROCESSES, _FILES = 128, 200_000
_BREACHES = {
    "timeout": "took more than {limits.seconds:.0f} s",
    "out_of_memory": "needed more than {limits.memory_mb} MiB of memory (`memory_mb`)",
    "too_much_output": "printed more than {limits.output_mb} MiB (`output_mb`)",
    "too_many_processes": f"started more than {_PROCESSES} processes, or too many threads",
    "scratch_full": f"wrote more than {MAX_SCRATCH_BYTES >> 20} MiB, or {_FILES:,} files",
}
_ERRORS = {"killed_worker": ("server_died", "The server died each time that it ran these checks.")}

log = logging.getLogger(__name__)


@dataclass
class Evidence:
    checks: list[wire.CheckResult]
    result: wire.TaskResult = "PASSED"
    reason: str = ""
    error_message: str = ""


def clear_away(project: Project) -> None:
    """Ends the commands that are running, and removes their folders and those of an earlier server."""
    end_commands()
    remove_cells(project.workspace.task_cells)


def _postpone_if_full(project: Project) -> None:
    for folder in (project.workspace.state, Path(tempfile.gettempdir())):
        postpone_if_full(folder)


def _enter(evidence: Evidence, place: int, ended: Ended, limits: Limits) -> None:
    evidence.checks[place] = done = replace(
        evidence.checks[place],
        outcome="passed" if ended.exit_code == 0 else "failed",
        exit_code=ended.exit_code,
        seconds=round(ended.seconds, 3),
        output=output.stored(ended.output),
    )
    if done.outcome == "failed":
        fault = _BREACHES[ended.breach].format(limits=limits) if ended.breach else f"exited with {ended.exit_code}"
        evidence.result, evidence.reason = "FAILED", ended.breach or "check_failed"
        evidence.error_message = f"The {done.level} check `{done.name}` {fault}."


def _database_ports(project: Project) -> list[int]:
    with project.database.reading() as session:
        return task_queries.ports(session)


def _lay_out(
    project: Project, cell: Cell, inputs: wire.TaskInputs, contract: wire.Contract, real: dict[str, Version]
) -> StandIns:
    (cell.folder / "deps").mkdir()
    places = {name: (cell.scratch if name == "revision" else cell.folder) / name for name in inputs.trees}
    with project.database.reading() as session:
        for name, tree in inputs.trees.items():
            git_objects.write_out(tree, places[name], revisions.loader(session))
        return StandIns(contract, real, inputs.trees, revisions.loader(session), places)


def check(project: Project, uid: str) -> Evidence:
    """Runs a submission's checks in one checkout, up to the first that fails."""
    with project.tasks.reading() as index:
        row = require(index.session, TaskSubmission, uid, "task submission")
        if row.result != "PENDING":  # since it was asked for again
            return Evidence([])
        contract = index.versions[index.board.runs[row.id].task][row.version].contract
        inputs = submissions.inputs_of(index, row)
        # A run on any mock verifies nothing, and defers the integration checks, which may be what reads the rest.
        used = [] if any(each.mock for each in inputs.dependencies) else inputs.dependencies
        real = {each.task_name: index.versions[each.task_name][each.version] for each in used}
    evidence, settings = Evidence(msgspec.convert(row.checks, list[wire.CheckResult])), project.settings
    seconds = {check.name: check.seconds or settings.timeout_seconds for check in contract.checks}
    try:
        with ExitStack() as stack:
            cell = stack.enter_context(new_cell(project.workspace.task_cells, _database_ports(project)))
            stand_ins = _lay_out(project, cell, inputs, contract, real)
            opened = stack.enter_context(noting_opened(stand_ins.to_watch()))
            folders = {name.upper(): str(cell.folder / name) for name in ("contract", "deps")}
            variables = folders | {"TASK": contract.name, "REVISION": row.revision}
            for place, due in enumerate(evidence.checks):
                if due.outcome != "deferred" and evidence.result == "PASSED":
                    limits = Limits(seconds[due.name], settings.memory_mb, settings.output_mb, _PROCESSES, _FILES, True)
                    with doing(f"Checking {contract.name}: {due.name}"):
                        ended = cell.run(due.command, cell.scratch / "revision", variables, due.network, limits)
                    _enter(evidence, place, replace(ended, output=cell.shortened(ended.output)), limits)
    except OUTAGES:
        raise
    except Exception as error:
        _postpone_if_full(project)
        log.exception("a task's checks could not be run", extra={"job": uid})
        cause = error if isinstance(error, LemmataError) else "Lemmata failed. See .lemmata/server.log."
        return Evidence(evidence.checks, "ERROR", "not_run", f"{output.stored(str(cause).encode())} Submit it again.")
    if evidence.result == "FAILED":
        _postpone_if_full(project)
    elif fault := stand_ins.fault(opened):
        return Evidence(evidence.checks, "FAILED", "stand_in", output.stored(os.fsencode(fault)))
    return evidence


def fail(project: Project, uid: str, rejection: Rejection) -> None:
    """Records ERROR for a pending submission, without running its checks."""
    reason, text = _ERRORS.get(rejection.reason, (rejection.reason, rejection.text))
    record(project, uid, Evidence([], "ERROR", reason, text))


def record(project: Project, uid: str, evidence: Evidence) -> None:
    with project.tasks.writing() as index:
        if (row := require(index.session, TaskSubmission, uid, "task submission")).result != "PENDING":
            return
        values = msgspec.to_builtins(evidence)
        row.sqlmodel_update(values | {"checks": values["checks"] or row.checks, "finished_at": now()})
        index.enter_submission(row)
        task, author = index.tasks[index.board.runs[row.id].task], index.session.get_one(User, row.author_id)
        announce(index.session, "task_submission", task, subject_id=uid, status=row.result, username=author.username)
        index.settle()
        if evidence.result == "PASSED" and index.board.summary(task.name).needs != "work":
            task_queries.drop_claim(index.session, task.id)

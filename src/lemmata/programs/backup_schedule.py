"""The backups that a running server makes."""

import logging
import subprocess
import sys
import threading

import msgspec

from lemmata.errors import LemmataError
from lemmata.service.core.project import Project
from lemmata.service.upkeep import automatic_backups
from lemmata.wire import ProgramEvent
from lemmata.wire.upkeep import UpkeepRequest

_LOOK_SECONDS, _RETRY_SECONDS = 60, 3600

log = logging.getLogger(__name__)


def _back_up(project: Project) -> None:
    """Makes the daily backup, in a process of its own so that no verdict waits for it."""
    request = msgspec.json.encode(UpkeepRequest("daily", str(project.workspace.root)))
    command = [sys.executable, "-P", "-Xutf8", "-m", "lemmata.programs.upkeep"]
    said = subprocess.run(command, input=request, stdout=subprocess.PIPE).stdout.splitlines()
    outcome = msgspec.json.decode(said[-1], type=ProgramEvent) if said else ProgramEvent()
    if not outcome.result:
        raise LemmataError(outcome.error or "Its process ended without a result.")


def _keep_backing_up(project: Project) -> None:
    pause = 0
    while not project.database.closed.wait(pause):
        pause = _LOOK_SECONDS
        try:
            if automatic_backups.daily_is_due(project):
                _back_up(project)
        except (LemmataError, OSError) as error:
            pause = _RETRY_SECONDS
            if not project.database.closed.is_set():
                log.warning("the daily backup failed", extra={"cause": str(error)})


def rescue(project: Project) -> None:
    try:
        if file := automatic_backups.rescue(project):
            log.error("the database has been deleted; `lemmata restore` brings it back", extra={"file": str(file)})
    except Exception:
        log.exception("the database has been deleted, and could not be rescued")


def start_backups(project: Project) -> None:
    threading.Thread(target=_keep_backing_up, args=[project], name="backups", daemon=True).start()

"""`lemmata worker`: `python -m lemmata.programs.worker ROOT [--json]`."""

import gc
import itertools
import json
import logging
import os
import shutil
import sys
import time
from pathlib import Path
from typing import IO, NoReturn

from lemmata import installation
from lemmata.errors import BadInput, LemmataError, naming_access_errors
from lemmata.files import try_lock
from lemmata.layout import Workspace
from lemmata.programs import logs
from lemmata.programs.shutdown import Signals, end
from lemmata.service.jobs.worker import Worker
from lemmata.settings import NO_SANDBOX, Settings, sandbox_is_off

_AGAIN = "--again"

log = logging.getLogger("lemmata.worker")


def _own_folder(workspace: Workspace) -> tuple[Path, IO[str]]:
    """Returns the first folder that no other worker holds, and its lock. Its caches outlast a restart."""
    workspace.make_state()
    for number in itertools.count(1):
        (folder := workspace.state / "workers" / str(number)).mkdir(parents=True, exist_ok=True)
        lock = (folder / "lock").open("a")
        if try_lock(lock):
            break
        lock.close()
    shutil.rmtree(folder / "scratch", ignore_errors=True)
    return folder, lock


@naming_access_errors()
def _work(workspace: Workspace, as_json: bool) -> NoReturn:
    if sandbox_is_off():
        raise BadInput(f"A worker checks other people's files, so it does not run with {NO_SANDBOX} set.")
    settings = Settings.load(workspace)
    if not settings.database:
        raise BadInput(
            "A worker needs the server's PostgreSQL database, and `database` is not set. On the server, "
            "`lemmata database move URL` moves the workspace there."
        )
    logs.start(settings.log_level)
    signals, (folder, _lock) = Signals(settings.drain_seconds), _own_folder(workspace)
    while True:
        try:
            worker = Worker.standalone(workspace, settings, folder)
            break
        except LemmataError as error:
            # After an upgrade the server may have yet to migrate the database.
            if _AGAIN not in sys.argv or signals.draining:
                raise
            log.warning("refusing work", extra={"cause": str(error)})
            time.sleep(5)
    if as_json:
        print(json.dumps({"worker": worker.name, "cores": settings.workers}), flush=True)
    upgraded = installation.watch_for_upgrade("lemmata.programs.worker")
    gc.freeze()
    while not (signals.draining or upgraded.is_set()):
        time.sleep(0.1)
    log.info("stopping")
    while not worker.drain() and not signals.time_is_up:
        time.sleep(0.05)
    worker.abandon()
    end(
        folder / "scratch",
        [] if signals.draining else [*sys.orig_argv[: 1 - len(sys.argv)], str(workspace.root), _AGAIN],
    )


def main(root: str, *flags: str) -> int:
    os.chdir("/")
    try:
        _work(Workspace(Path(root)), "--json" in flags)
    except LemmataError as error:
        print(error, file=sys.stderr)
        if "--json" in flags:
            print(json.dumps({"error": str(error)}))
        return error.exit_code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

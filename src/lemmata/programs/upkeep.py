"""The process that backs up, restores, moves and rebuilds: `python -m lemmata.programs.upkeep`."""

import os
from pathlib import Path

from lemmata.layout import Workspace
from lemmata.programs import pipe
from lemmata.service.upkeep import automatic_backups, backup, move, rebuild, restore
from lemmata.wire.upkeep import UpkeepRequest, UpkeepResult


def _carry_out(request: UpkeepRequest) -> UpkeepResult:
    workspace, file = Workspace(Path(request.root)), Path(request.file) if request.file else None
    match request.work:
        case "backup":
            return backup.backup(workspace, file)
        case "daily":
            os.nice(10)
            return backup.backup(workspace, None, "daily")
        case "restore":
            return restore.restore(workspace, file, request.database, request.exact, request.take_over)
        case "move":
            return move.move(workspace, request.database)
        case "take-over":
            return move.take_over(workspace, request.database)
        case "rebuild":
            return rebuild.rebuild(workspace)
        case "new":
            return automatic_backups.start_anew(workspace)


if __name__ == "__main__":
    pipe.run(UpkeepRequest, _carry_out)

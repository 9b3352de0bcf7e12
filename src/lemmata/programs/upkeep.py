"""The process that backs up, restores, moves and rebuilds: `python -m lemmata.programs.upkeep`."""

import os
from pathlib import Path

from lemmata.layout import Workspace
from lemmata.programs import pipe
from lemmata.service.upkeep import automatic_backups, backup, move, rebuild, restore
from lemmata.wire.upkeep import UpkeepOrder, Upkept


def _carry_out(order: UpkeepOrder) -> Upkept:
    workspace, file = Workspace(Path(order.root)), Path(order.file) if order.file else None
    match order.work:
        case "backup":
            return backup.backup(workspace, file)
        case "daily":
            os.nice(10)
            return backup.backup(workspace, None, "daily")
        case "restore":
            return restore.restore(workspace, file, order.database, order.exact, order.take_over)
        case "move":
            return move.move(workspace, order.database)
        case "take-over":
            return move.take_over(workspace, order.database)
        case "rebuild":
            return rebuild.rebuild(workspace)
        case "new":
            return automatic_backups.start_anew(workspace)


if __name__ == "__main__":
    pipe.run(UpkeepOrder, _carry_out)

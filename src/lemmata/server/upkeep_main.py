"""The process that backs up, restores, moves and rebuilds: `python -m lemmata.server.upkeep_main`."""

from pathlib import Path

from lemmata.layout import Workspace
from lemmata.server import errand
from lemmata.service.upkeep import backup, moving, rebuilding, restore
from lemmata.wire.upkeep import UpkeepOrder, Upkept


def _carry_out(order: UpkeepOrder) -> Upkept:
    workspace = Workspace(Path(order.root))
    match order.work:
        case "backup":
            return backup.backup(workspace, Path(order.file) if order.file else None)
        case "restore":
            return restore.restore(workspace, Path(order.file), order.database, order.exact, order.take_over)
        case "move":
            return moving.move(workspace, order.database)
        case "take-over":
            return moving.take_over(workspace, order.database)
        case "rebuild":
            return rebuilding.rebuild(workspace)


if __name__ == "__main__":
    errand.run(UpkeepOrder, _carry_out)

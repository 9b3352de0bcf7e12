"""The process that backs up, restores, moves and rebuilds: `python -m lemmata.server.upkeep_main`.

It reads its order from stdin, since that may hold a password, and prints a line of JSON per event.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import msgspec

from lemmata import activity
from lemmata.errors import BadInput, LemmataError
from lemmata.layout import Workspace
from lemmata.service.upkeep import backup, moving, rebuilding, restore
from lemmata.wire import Progress
from lemmata.wire.upkeep import UpkeepEvent, UpkeepOrder, Upkept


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


def _emit(event: UpkeepEvent) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
    sys.stdout.flush()


def main() -> None:
    order = msgspec.json.decode(sys.stdin.buffer.read(), type=UpkeepOrder)
    work = ThreadPoolExecutor().submit(_carry_out, order)
    # Without the CLI it ends at once. Every step is safe to cut short and repeat.
    with suppress(BrokenPipeError, KeyboardInterrupt):
        while not wait([work], timeout=0.25).done:
            _emit(UpkeepEvent([Progress(each.text, each.done, each.total) for each in activity.running()]))
        try:
            _emit(UpkeepEvent(result=work.result()))
        except (LemmataError, OSError) as error:
            _emit(UpkeepEvent(error=str(error), bad_input=isinstance(error, BadInput)))
    os._exit(0)


if __name__ == "__main__":
    main()

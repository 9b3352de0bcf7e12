"""`database rebuild`: makes the graph's tables and the lock anew from what was registered and accepted."""

from contextlib import closing

from lemmata.activity import doing
from lemmata.files import is_locked, write_atomically
from lemmata.layout import Workspace
from lemmata.service.core import lockfile
from lemmata.service.core.ledger import Ledger
from lemmata.service.upkeep import automatic_backups, maintenance
from lemmata.service.upkeep.consistency import agrees, orders_in, stored_files
from lemmata.settings import Settings
from lemmata.store import home, location
from lemmata.store.graph_check import Recomputed
from lemmata.wire.upkeep import UpkeepResult


def rebuild(workspace: Workspace) -> UpkeepResult:
    automatic_backups.before_opening(workspace, Settings.load(workspace))
    with (
        maintenance.work_folder(workspace),
        maintenance.paused(workspace),
        closing(home.open_as_server(workspace, Settings.load(workspace))) as database,
        doing("Rebuilding the graph"),
    ):
        ledger = Ledger(workspace, database, lambda _: None, is_locked(workspace.serve_lock))
        ledger.require_settled()  # or the files of another branch would be listed in this one's lock
        ledger.take_in_present()
        lines, kept = lockfile.read_lock(workspace.lock_file), []
        with database.writing() as session:
            graph = Recomputed(session, orders_in(lines))
            mended = sum(1 for _ in graph.differences())
            graph.save()
        with database.reading() as session:
            wrong = {line.path: line for line, _ in stored_files(session) if not agrees(lines.get(line.path), line)}
        if wrong:
            kept = [str(workspace.root / workspace.set_aside(workspace.lock_file.name))] if lines else []
            write_atomically(workspace.lock_file, lockfile.encode(list((lines | wrong).values())))
    return UpkeepResult(location.shown(database.engine.url), set_aside=kept, mended=mended + len(wrong))

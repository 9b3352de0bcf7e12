"""`database move` takes a workspace's tables to PostgreSQL. `database take-over` brings their server to this folder."""

from contextlib import closing

from sqlalchemy import URL, Connection

from lemmata.errors import BadInput
from lemmata.layout import Workspace
from lemmata.service.upkeep import automatic_backups, maintenance
from lemmata.settings import Settings
from lemmata.store import home, location, schema, transfer
from lemmata.store.database import Database, altering
from lemmata.wire.upkeep import UpkeepResult

_UNUSED = "moved"
"""The epoch of a copy that no server has yet run on, and that a repeated move may therefore replace."""


def _postgres(workspace: Workspace, given: str) -> URL:
    if not location.is_postgres(url := maintenance.chosen_database(workspace, given)):
        raise BadInput("Give the database's URL: postgresql://USER@HOST:PORT/NAME.")
    return url


def _is_done(workspace: Workspace, target: Connection) -> bool:
    """Returns whether the tables have moved already. Refuses a database that they cannot move to."""
    schema.require_fit(target)
    found = home.find(target)
    is_ours = found is not None and home.is_ours(workspace, found)
    if not home.has_sqlite_data(workspace):
        if is_ours:
            return True
        if workspace.last_database.exists():
            raise BadInput(
                f"This workspace's data is in {workspace.last_database.read_text()} already. "
                "To take it to another database, use `lemmata backup` and `lemmata restore --database URL`."
            )
    is_unused_copy = found is not None and is_ours and found.epoch == _UNUSED
    if (found and not is_ours) or (home.has_data(target) and not is_unused_copy):
        raise BadInput(f"The database {location.shown(target.engine.url)} is not empty. Make a new one to move to.")
    return False


def move(workspace: Workspace, given: str) -> UpkeepResult:
    """Moves the tables to PostgreSQL. The copy counts for nothing until the SQLite file is set aside."""
    url, rows = _postgres(workspace, given), {}
    with maintenance.work_folder(workspace), maintenance.connected(url) as engine:
        with engine.connect() as target:  # before the server is disturbed
            _is_done(workspace, target)
        with maintenance.paused(workspace):
            with altering(engine) as target:
                if not _is_done(workspace, target):
                    automatic_backups.before_opening(workspace, Settings())
                    with closing(Database(location.sqlite_url(workspace))) as old, old.engine.begin() as source:
                        rows = transfer.copy(source, target)
                    home.start_epoch(workspace, target, _UNUSED)
            home.remember(workspace, url)
            if given:
                maintenance.name_in_settings(workspace, url)
            return UpkeepResult(location.shown(url), rows, set_aside=maintenance.set_sqlite_aside(workspace))


def take_over(workspace: Workspace, given: str) -> UpkeepResult:
    url = _postgres(workspace, given)
    home.require_no_sqlite_data(workspace, url)
    with maintenance.work_folder(workspace), maintenance.connected(url) as engine:
        with engine.connect() as connection:
            if not home.find(connection):
                raise BadInput(f"No server has used {location.shown(url)}, so there is nothing to take over.")
        with maintenance.paused(workspace):
            # This tree may be older than the database, and has no record of what was written elsewhere.
            workspace.ask_first.touch()
            workspace.written_lines.unlink(missing_ok=True)
            with altering(engine) as connection:
                home.start_epoch(workspace, connection)
            home.remember(workspace, url)
            if given:
                maintenance.name_in_settings(workspace, url)
    return UpkeepResult(location.shown(url))

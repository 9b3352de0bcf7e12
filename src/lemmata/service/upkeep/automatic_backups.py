"""The backups that nobody has to ask for, and the offer of the last one when the database is missing."""

import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL

from lemmata.errors import BadInput, LemmataError
from lemmata.layout import Workspace
from lemmata.service.core.project import Project
from lemmata.service.upkeep import archive, backup, backup_folder, maintenance
from lemmata.settings import Settings
from lemmata.store import home, location, schema, sqlite
from lemmata.wire.upkeep import UpkeepResult

DAY_SECONDS = 86_400
_FIRST_AFTER_SECONDS = 300
"""When the first backup is due. A scratch workspace is gone by then."""


def _revision(workspace: Workspace, url: URL) -> str | None:
    """Returns the schema's revision: None if there is no database, and empty for a file that is new or damaged."""
    if not location.is_postgres(url):
        home.require_not_elsewhere(workspace, "no database")
        return (sqlite.peek(workspace.database, schema.REVISION_QUERY) or "") if workspace.database.exists() else None
    with maintenance.connected(url) as engine, engine.connect() as connection:
        home.require_right_place(workspace, connection)
        return schema.revision_of(connection)


def _offer_last_backup(workspace: Workspace) -> None:
    for file in backup_folder.newest_first(workspace):
        if manifest := archive.manifest_of(file):
            raise BadInput(
                f"This workspace's database is missing. Its last backup is of {manifest.created_at}: {file}. "
                "`lemmata restore` brings that back. To go on with only what the files here hold, run "
                "`lemmata database new`."
            )


def before_opening(workspace: Workspace, settings: Settings) -> None:
    """Offers the last backup if the database is missing, and backs up one that is about to be migrated."""
    url = location.locate(workspace, settings)
    if (revision := _revision(workspace, url)) is None:
        _offer_last_backup(workspace)
    elif revision in schema.REVISIONS[:-1]:
        try:
            with maintenance.connected(url) as engine:
                backup.to_default_folder(workspace, engine, "before-migration", live=False)
        except OSError as error:
            raise LemmataError(f"The database is not migrated, since it could not be backed up: {error}") from None


def start_anew(workspace: Workspace) -> UpkeepResult:
    """Makes an empty database where one is missing, in place of restoring the last backup."""
    settings = Settings.load(workspace)
    with maintenance.work_folder(workspace):
        url = location.locate(workspace, settings)
        if _revision(workspace, url) is not None:
            raise BadInput(f"This workspace has a database, {location.shown(url)}. Nothing has been changed.")
        with maintenance.paused(workspace), closing(home.open_as_server(workspace, settings)):
            return UpkeepResult(location.shown(url))


def _has_data(project: Project) -> bool:
    with project.database.reading() as session:
        return home.has_data(session.connection())


def daily_is_due(project: Project) -> bool:
    if backups := backup_folder.newest_first(project.workspace):
        last, wait = backups[0], DAY_SECONDS
    else:  # the secret is as old as the workspace's first server
        last, wait = project.workspace.token_secret, _FIRST_AFTER_SECONDS
    return abs(time.time() - last.stat().st_mtime) >= wait and _has_data(project)


def is_deleted(project: Project) -> bool:
    return not (project.database.is_shared or project.workspace.database.exists())


def rescue(project: Project) -> Path | None:
    """Backs up a database that has been deleted, as by `git clean`. The open connections can still read it."""
    if project.workspace.root.exists() and _has_data(project):
        return backup.to_default_folder(project.workspace, project.database.engine, "rescued", live=False)[0]
    return None

"""`backup`: one snapshot of the database, taken beside a running server, with the workspace's files."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection, Engine

from lemmata import __version__
from lemmata.activity import doing
from lemmata.errors import BadInput
from lemmata.files import is_locked
from lemmata.layout import PROOFS, Workspace
from lemmata.service.upkeep import archive, backup_folder
from lemmata.service.upkeep.maintenance import chosen_database, connected, dated, work_folder
from lemmata.store import file_queries, home, location, schema, sqlite, transfer
from lemmata.wire.upkeep import UpkeepResult

_CLOCK_TICK = 0.05


def workspace_files(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        prefix = "" if folder == str(root) else f"{os.path.relpath(folder, root)}/"
        # A name that is not UTF-8 is no Lean module's.
        paths = (prefix + name for name in files)
        yield from (path for path in paths if archive.is_workspace_file(path) and path.isprintable())


def _unstored_files(root: Path, snapshot: Connection, taken_at: float) -> Iterator[tuple[str, bytes]]:
    for path in workspace_files(root):
        with suppress(FileNotFoundError), open(f"{root}/{path}", "rb") as file:
            content = file.read()
            is_later = path.startswith(f"{PROOFS}/") and os.fstat(file.fileno()).st_ctime >= taken_at
            if not is_later and not file_queries.is_stored(snapshot, path, hashlib.sha256(content).hexdigest()):
                yield path, content


def write(workspace: Workspace, source: Engine | None, scratch: Path, file: Path, live: bool) -> archive.Manifest:
    """Writes a backup, and leaves its snapshot in `scratch`. With no `source`, it has the files and empty tables.

    The database is written before the lock, and copied after it, so the lock's copy lists nothing later than the
    snapshot. If a server is `live`, the proofs that it accepts from here on are left out too.
    """
    scratch.mkdir(exist_ok=True)
    parts = {archive.DATABASE: scratch / archive.DATABASE, archive.SECRET: workspace.token_secret}
    with suppress(FileNotFoundError):
        parts[archive.LOCK] = shutil.copyfile(workspace.lock_file, scratch / archive.LOCK)
    taken_at = time.time() - _CLOCK_TICK if live else float("inf")
    manifest = archive.Manifest(archive.FORMAT, __version__, datetime.now(UTC).isoformat(timespec="seconds"), {})
    with sqlite.scratch(parts[archive.DATABASE]) as snapshot:
        with snapshot.begin():
            if source is None:
                schema.migrate(snapshot)
            else:
                options = {"isolation_level": "REPEATABLE READ"} if location.is_postgres(source.url) else {}
                with source.execution_options(**options).begin() as reading:
                    manifest.rows = transfer.copy(reading, snapshot)
        with doing("Writing the backup"), archive.writing(file, manifest) as members:
            for name, path in parts.items():
                if path.exists():
                    members.write(path, name)
            for name, content in _unstored_files(workspace.root, snapshot, taken_at):
                members.writestr(f"{archive.FILES}/{name}", content)
    return manifest


def to_default_folder(
    workspace: Workspace, source: Engine, occasion: backup_folder.Occasion, live: bool
) -> tuple[Path, archive.Manifest]:
    with backup_folder.place(workspace, occasion) as (scratch, file):
        return file, write(workspace, source, scratch, file, live)


def _require_database(workspace: Workspace, engine: Engine) -> None:
    if location.is_postgres(engine.url) or workspace.database.exists():
        with engine.connect() as connection:
            home.require_right_place(workspace, connection)
            if schema.revision_of(connection):
                return
    home.require_not_elsewhere(workspace, "no database")
    raise BadInput("This folder has no database to back up. Run `lemmata backup` in the server's own folder.")


def backup(workspace: Workspace, file: Path | None, occasion: backup_folder.Occasion = "manual") -> UpkeepResult:
    url = chosen_database(workspace, "")
    with connected(url) as engine:
        _require_database(workspace, engine)
        if file:
            file = dated(file, "lemmata-{}.zip") if file.is_dir() else file
            archive.require_replaceable(file)
        engine.dispose()  # a restore that has the work folder may be about to replace the file
        with work_folder(workspace) as scratch:
            live = is_locked(workspace.server_lock)
            if file:
                manifest = write(workspace, engine, scratch, file, live)
            else:
                file, manifest = to_default_folder(workspace, engine, occasion, live)
    return UpkeepResult(location.shown(url), manifest.rows, str(file), manifest.created_at)

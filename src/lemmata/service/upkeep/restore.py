"""`restore`: puts a backup's tables and files in place of the workspace's, which are first backed up themselves."""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Engine
from sqlmodel import Session

from lemmata import case_clashes
from lemmata.activity import doing
from lemmata.errors import BadInput, LemmataError
from lemmata.files import flush_to_disk, write_atomically, write_privately
from lemmata.layout import PROOFS, Workspace, module_at, path_of
from lemmata.service.core import evidence, lockfile
from lemmata.service.core.lockfile import DefinitionLine, Line, ProofLine
from lemmata.service.upkeep import archive, backup, backup_folder, maintenance
from lemmata.service.upkeep.consistency import stored_files
from lemmata.store import file_queries, home, location, queries, schema, sqlite, team_queries, transfer
from lemmata.store.database import Database, altering
from lemmata.store.faults import Damaged
from lemmata.wire.upkeep import UpkeepResult


def _open_staged(file: Path, staged: Path) -> Database:
    """Opens a backup's database. An older schema is migrated here, apart from the workspace."""
    revision = sqlite.peek(staged, schema.REVISION_QUERY)
    if revision is None or sqlite.peek(staged, "PRAGMA quick_check") != "ok":
        raise archive.unsound(file, "its database cannot be read")
    if revision not in schema.REVISIONS:
        raise BadInput("This backup is from a newer Lemmata. Upgrade Lemmata to restore it.")
    return Database(location.sqlite_file(staged))


def _keep_revocations(staged: Database, present: Path) -> None:
    """Revokes in the backup the keys that have been revoked since, so that they do not work again."""
    with closing(Database(location.sqlite_file(present))) as database, database.reading() as session:
        revoked = {key.uid: key.revoked_at for key, _ in team_queries.keys(session)}
    with staged.writing() as session:
        for key, _ in team_queries.keys(session):
            key.revoked_at = key.revoked_at or revoked.get(key.uid)


def _follow_restatements(session: Session, present: dict[str, Line], newer: dict[str, Line]) -> None:
    """Marks as replaced the versions whose successors `sync` is about to register, as a clone's lock would."""
    replaced = False
    for line in present.values():
        if isinstance(line, DefinitionLine) and line.replaced_by and path_of(line.replaced_by) in newer:
            module = queries.module_named(session, module_at(line.path))
            if module and module.uid == line.id and not module.replaced_by:
                module.replaced_by, replaced = line.replaced_by, True
    if not replaced:
        return
    for line in present.values():
        if isinstance(line, ProofLine) and line.stale == "restated":
            evidence.set_stale(session, queries.others_at(session, line.path, 0), "restated")


class _Restore:
    def __init__(self, workspace: Workspace, scratch: Path, file: Path, exact: bool) -> None:
        self._workspace, self._root = workspace, workspace.root
        self._scratch, self._exact = scratch, exact
        self._unpacked = scratch / "backup"
        with doing("Checking the backup"):
            self.manifest = archive.unpack(file, self._unpacked)
            self._staged_file = self._unpacked / archive.DATABASE
            self.staged = _open_staged(file, self._staged_file)
            with self.staged.reading() as session:
                self._withdrawn, self._stored = file_queries.withdrawn(session), queries.file_paths(session)
        if strange := next((path for path in self._stored if not archive.is_workspace_file(path)), None):
            raise archive.unsound(file, f"{strange!r} does not belong in it")
        self._listed = self._standing(lockfile.read_lock(self._unpacked / archive.LOCK, lenient=True))
        self._require_room(file)
        self._present: dict[str, Line] = {}
        self.newer: dict[str, Line] = {}
        self.set_aside: list[str] = []
        self.kept: list[str] = []

    def _require_room(self, file: Path) -> None:
        """Refuses a restore that would write two files in one place, or over a file of another name."""
        with zipfile.ZipFile(file) as packed:  # which has them both, even if unpacking has lost one
            folder = f"{archive.FILES}/"
            working = [name.removeprefix(folder) for name in packed.namelist() if name.startswith(folder)]
        paths = {*self._stored, *self._listed, *working}
        try:
            case_clashes.require_apart(self._root, sorted({*paths, *case_clashes.files_beside(self._root, paths)}))
        except LemmataError:
            self.staged.close()
            raise

    def _standing(self, lines: dict[str, Line]) -> dict[str, Line]:
        return {path: line for path, line in lines.items() if getattr(line, "id", None) not in self._withdrawn}

    def keep_the_present(self, target: Engine) -> None:
        """Backs up the present state, so that restoring that backup undoes this one."""
        workspace, scratch = self._workspace, self._scratch / "present"
        self._present = lockfile.read_lock(workspace.lock_file, lenient=True)
        file = maintenance.dated(workspace.state / "set-aside", "before-restore-{}.zip")
        source = None
        try:
            if location.is_postgres(target.url) or workspace.database.exists():
                with target.connect() as connection:
                    source = target if schema.revision_of(connection) else None
            shutil.rmtree(scratch, ignore_errors=True)
            if not source and self.set_aside:  # the files are there already
                return
            if not (source or workspace.lock_file.exists() or any(backup.workspace_files(self._root))):
                return
            backup.write(workspace, source, scratch, file, live=False)
        except Damaged:
            target.dispose()
            self.set_aside += maintenance.set_sqlite_aside(workspace)
            shutil.rmtree(scratch, ignore_errors=True)
            backup.write(workspace, None, scratch, file, live=False)
        self.set_aside.append(str(file))
        _keep_revocations(self.staged, scratch / archive.DATABASE)

    def keep_what_is_newer(self) -> None:
        if not self._exact:
            known = self._stored | self._listed.keys()
            self.newer = {path: line for path, line in self._standing(self._present).items() if path not in known}
            with self.staged.writing() as session:
                _follow_restatements(session, self._present, self.newer)

    def replace_tables(self, target: Engine) -> Database:
        """Replaces the tables, all at once or not at all. Returns a SQLite database that has the same rows."""
        workspace = self._workspace
        if location.is_postgres(target.url):
            with self.staged.engine.begin() as source, altering(target) as connection:
                transfer.copy(source, connection)
                home.start_epoch(workspace, connection)
            home.remember(workspace, target.url)
            self.set_aside += maintenance.set_sqlite_aside(workspace)
            return self.staged
        self.staged.close()
        target.dispose()
        flush_to_disk(self._staged_file)
        for log in sqlite.files_of(workspace.database):
            if log != workspace.database:
                log.unlink()
        self._staged_file.replace(workspace.database)
        flush_to_disk(workspace.state)
        home.remember(workspace, target.url)
        return Database(target.url)

    def _write_stored_files(self, database: Database) -> dict[str, Line]:
        lines = {}
        with database.reading() as session, doing("Writing the files", len(self._stored)) as progress:
            for line, content in stored_files(session):
                lines[line.path], file = line, self._root / line.path
                if not file.is_file() or file.read_bytes() != content:
                    # The database has these, so they are spared the wait for the disk.
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.unlink(missing_ok=True)
                    file.write_bytes(content)
                progress.done += 1
        return lines

    def _write_working_files(self) -> None:
        """Writes the backup's working files. They replace ours if `exact`, or if nothing is registered here."""
        folder, settings = self._unpacked / archive.FILES, self._workspace.settings_file
        for path in sorted(backup.workspace_files(folder)):
            content, file = (folder / path).read_bytes(), self._root / path
            found = file.read_bytes() if file.exists() else None
            if file == settings:  # the database that the backup came from may still be in use
                content = maintenance.with_database_setting(content, maintenance.database_setting(found or b""))
            if found is None or (found != content and (self._exact or not self._present)):
                write_atomically(file, content)
            elif found != content:
                self.kept.append(path)
        settings.touch()

    def replace_secret(self) -> None:
        if (secret := self._unpacked / archive.SECRET).exists():
            write_privately(self._workspace.token_secret, secret.read_bytes())

    def fill_gaps(self, database: Database) -> None:
        """Leaves the checked-out tree as it is, but for missing files. The server sets aside what its lock lacks."""
        self._workspace.written_lines.unlink(missing_ok=True)
        with database.reading() as session:
            for line, content in stored_files(session):
                listed, file = self._present.get(line.path), self._root / line.path
                if listed and listed.sha256 == line.sha256 and not file.exists():
                    write_atomically(file, content, durably=False)
        if self._listed.keys() <= self._present.keys():  # or else its working files are those of another branch
            self._write_working_files()

    def replace_files(self, database: Database) -> None:
        """Writes the files and then the lock, so that a restore that is cut short does the same when it is repeated."""
        lines = self._listed | self._write_stored_files(database) | self.newer
        for path in self._present.keys() - lines.keys():
            (file := self._root / path).unlink(missing_ok=True)
            if path.startswith(f"{PROOFS}/"):
                with suppress(OSError):  # unless it has other proofs
                    file.parent.rmdir()
        self._write_working_files()
        write_atomically(self._workspace.lock_file, lockfile.encode(list(lines.values())))


def _require_ours(workspace: Workspace, target: Engine, take_over: bool) -> None:
    if location.is_postgres(target.url):
        with target.connect() as connection:
            schema.require_fit(connection)
            if not take_over:
                home.require_ours(workspace, connection)


def _fence(workspace: Workspace, target: Engine) -> None:
    """Stops a server on another machine from writing anything that the backup of the present would miss."""
    if location.is_postgres(target.url):
        with altering(target) as connection:
            if home.find(connection):
                home.start_epoch(workspace, connection)


@contextmanager
def _leaving_no_trace(workspace: Workspace) -> Iterator[None]:
    """Removes, after a refusal, the folders that the block had to make."""
    made = [folder for folder in (workspace.state, workspace.root) if not folder.exists()]
    workspace.root.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except LemmataError:
        if made and not workspace.pause_lock.exists():
            shutil.rmtree(made[-1], ignore_errors=True)
        raise


def _last_backup(workspace: Workspace) -> Path:
    if found := next(filter(archive.manifest_of, backup_folder.newest_first(workspace)), None):
        return found
    raise BadInput(f"There is no backup of {workspace.root} in the default place. Give the backup's file.")


def restore(workspace: Workspace, file: Path | None, database: str, exact: bool, take_over: bool) -> UpkeepResult:
    url = maintenance.chosen_database(workspace, database)
    is_lost = not (location.is_postgres(url) or workspace.database.exists())
    # The last backup may be from another branch, and then must not undo the checkout.
    follows_tree = is_lost and not (file or exact) and workspace.lock_file.exists()
    file = file or _last_backup(workspace)
    # Its server may have the setting in an environment that this shell lacks.
    if not database and not location.is_postgres(url) and workspace.last_database.exists():
        raise BadInput(
            f"This workspace's data is in {workspace.last_database.read_text()}, which the settings do not name. "
            "Say where to restore to, with `--database URL` or `--database sqlite`."
        )
    with (
        _leaving_no_trace(workspace),
        maintenance.work_folder(workspace) as scratch,
        maintenance.connected(url) as target,
    ):
        _require_ours(workspace, target, take_over)
        work = _Restore(workspace, scratch, file, exact)
        with closing(work.staged), maintenance.paused(workspace):
            _fence(workspace, target)
            if location.shown(former := maintenance.chosen_database(workspace, "")) != location.shown(url):
                # That it is lost may be the reason for this restore. In any case its data is left as it is.
                with suppress(LemmataError), maintenance.connected(former) as engine:
                    _require_ours(workspace, engine, take_over=False)
                    work.keep_the_present(engine)
            work.keep_the_present(target)
            if not follows_tree:
                work.keep_what_is_newer()
            with closing(work.replace_tables(target)) as restored:
                work.replace_secret()
                (work.fill_gaps if follows_tree else work.replace_files)(restored)
            if database:
                maintenance.name_in_settings(workspace, url)
    rows, created_at = work.manifest.rows, work.manifest.created_at
    return UpkeepResult(location.shown(url), rows, str(file), created_at, work.set_aside, list(work.newer), work.kept)

"""What all upkeep needs: a folder to work in, a server that stands aside, and a place for what is replaced."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import tomlkit
from sqlalchemy import URL, Engine

from lemmata.activity import doing
from lemmata.disks import require_local_disk
from lemmata.errors import BadInput
from lemmata.files import locked, try_lock, write_atomically
from lemmata.layout import Workspace, decode
from lemmata.settings import Settings
from lemmata.store import database, location, sqlite

_VARIABLE, _SQLITE = "LEMMATA_DATABASE", "sqlite"


@contextmanager
def work_folder(workspace: Workspace) -> Iterator[Path]:
    """Yields an empty folder on the workspace's disk. One piece of upkeep has it at a time."""
    require_local_disk(workspace)
    workspace.make_state()
    folder = workspace.state / "upkeep"
    with locked(workspace.state / "upkeep.lock"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def paused(workspace: Workspace) -> Iterator[None]:
    """Keeps any server from running during the block. Commands wait, and `serve` starts again afterwards."""
    with locked(workspace.pause_lock), workspace.server_lock.open("a") as lock:
        with doing("Waiting for the server to stop"):
            while not try_lock(lock):
                workspace.socket.unlink(missing_ok=True)  # which is how a server is asked to finish and end
                time.sleep(0.02)
        yield


@contextmanager
def connected(url: URL) -> Iterator[Engine]:
    engine = database.connect(url)
    try:
        yield engine
    finally:
        engine.dispose()


def chosen_database(workspace: Workspace, given: str) -> URL:
    """Returns the one that is given, or else the settings'. The folder may not have its lemmata.toml yet."""
    overriding = os.environ.get(_VARIABLE, "")
    settings = Settings.load(workspace) if workspace.settings_file.exists() else Settings(database=overriding)
    url = location.locate(workspace, Settings(database="" if given == _SQLITE else given) if given else settings)
    if overriding and location.shown(location.postgres_url(overriding)) != location.shown(url):
        raise BadInput(f"{_VARIABLE} names another database, and would go on overriding this one. Unset it.")
    return url


def database_setting(text: bytes) -> str:
    return str(tomlkit.parse(decode(text, "lemmata.toml")).get("database", ""))


def with_database_setting(text: bytes, value: str) -> bytes:
    """Returns lemmata.toml with `database` set, keeping its comments and line endings."""
    if database_setting(text) == value:
        return text
    document = tomlkit.parse(decode(text, "lemmata.toml").replace("\r\n", "\n"))
    if value:
        document["database"] = value
    else:
        del document["database"]
    return document.as_string().replace("\n", "\r\n" if b"\r\n" in text else "\n").encode()


def name_in_settings(workspace: Workspace, url: URL) -> None:
    file, value = workspace.settings_file, ""
    if location.is_postgres(url):
        location.keep_password(workspace, url)
        value = location.shown(url)
    write_atomically(file, with_database_setting(file.read_bytes(), value))


def dated(folder: Path, name: str) -> Path:
    """Returns a new path in the folder. `name` has `{}` for the time."""
    folder.mkdir(exist_ok=True)
    return folder / name.format(datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")[:-3] + "Z")


def set_sqlite_aside(workspace: Workspace) -> list[str]:
    """Returns where the file now is, if there was one."""
    if not workspace.database.exists():
        return []
    kept = dated(workspace.state / "set-aside", "lemmata-{}.db")
    for file in sqlite.files_of(workspace.database):
        file.rename(kept.with_name(file.name.replace(workspace.database.name, kept.name)))
    return [str(kept)]

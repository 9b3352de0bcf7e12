"""Ties a PostgreSQL database to the one folder whose server may write it.

lemmata.toml travels with every clone, so naming a database is not enough to own it.
"""

import secrets
import threading
from contextlib import suppress
from functools import partial

from sqlalchemy import URL, Connection, Row, insert, inspect, select, update

from lemmata import __version__
from lemmata.errors import BadInput, LemmataError
from lemmata.files import write_atomically
from lemmata.layout import Workspace
from lemmata.settings import Settings
from lemmata.store import schema, sqlite, text_index
from lemmata.store.database import Database
from lemmata.store.location import is_postgres, locate, shown
from lemmata.store.prepared import table_of
from lemmata.store.shared_tables import Home

_homes = table_of(Home)
_SQLITE_TABLES = "SELECT group_concat(name) FROM sqlite_master WHERE type = 'table'"
_SQLITE_PAGE = 4096
_LOOK_SECONDS = 1


def _name(workspace: Workspace) -> str:
    """Returns the folder's name. It includes the path, so that a copy of the folder has another."""
    if not workspace.folder_name.exists():
        workspace.make_state()
        write_atomically(workspace.folder_name, secrets.token_hex(16).encode())
    return f"{workspace.folder_name.read_text().strip()} {str(workspace.root)!a}"


def find(connection: Connection) -> Row[str, str] | None:
    """Returns the folder and the epoch of the database's server, or None if it has had none."""
    if schema.revision_of(connection) is None or not inspect(connection).has_table(_homes.name):
        return None
    return connection.execute(select(_homes.c.folder, _homes.c.epoch)).first()


def is_ours(workspace: Workspace, home: Row[str, str]) -> bool:
    return workspace.folder_name.exists() and bool(home.folder == _name(workspace))


def require_ours(workspace: Workspace, connection: Connection) -> bool:
    """Returns whether the database has a home at all."""
    if (home := find(connection)) and not is_ours(workspace, home):
        raise BadInput(
            f"The database {shown(connection.engine.url)} belongs to another folder, "
            f"{home.folder.partition(' ')[2]} on its server's machine. To reach that server, give --url or set `url` "
            "in lemmata.toml; to judge for it, run `lemmata worker`. If this folder is to be the server from now "
            "on, run `lemmata database take-over`."
        )
    return home is not None


def _any_rows(tables: list[str]) -> str:
    """Returns a query for whether any table has rows, apart from those that have some once a server has started."""
    passed_over = ("alembic_version", "account", _homes.name, *(index.name for index in text_index.ALL))
    tests = (f'EXISTS (SELECT 1 FROM "{table}")' for table in tables if not table.startswith(passed_over))
    return f"SELECT {' OR '.join(['false', *tests])}"


def has_sqlite_data(workspace: Workspace) -> bool:
    """Returns whether the SQLite file has data. One that cannot be read counts as having some, unless it is tiny."""
    tables = sqlite.peek(workspace.database, _SQLITE_TABLES)
    found = sqlite.peek(workspace.database, _any_rows(tables.split(","))) if tables else None
    if found is None:
        return workspace.database.exists() and workspace.database.stat().st_size > _SQLITE_PAGE
    return bool(found)


def has_data(connection: Connection) -> bool:
    return bool(connection.exec_driver_sql(_any_rows(schema.own_tables(connection))).scalar())


def require_no_sqlite_data(workspace: Workspace, url: URL) -> None:
    if has_sqlite_data(workspace):
        raise BadInput(
            f"This workspace's data is in .lemmata/{workspace.database.name}, and the settings name {shown(url)}. "
            "Run `lemmata database move` to take the data there, or remove the setting `database`."
        )


def require_not_elsewhere(workspace: Workspace, instead: str) -> None:
    if workspace.last_database.exists():
        raise BadInput(
            f"This workspace's data was in {workspace.last_database.read_text()}, and the settings name {instead}. "
            "Set `database` in lemmata.toml or LEMMATA_DATABASE to where the data is, or `lemmata restore` a backup. "
            f"To start afresh, delete .lemmata/{workspace.last_database.name}."
        )


def require_right_place(workspace: Workspace, connection: Connection) -> None:
    """Refuses a database that is not the workspace's own, unless the workspace has none yet."""
    if not is_postgres(url := connection.engine.url):
        return require_not_elsewhere(workspace, "no database")
    has_home = require_ours(workspace, connection)
    require_no_sqlite_data(workspace, url)
    if not has_home:
        require_not_elsewhere(workspace, "an empty database")


def start_epoch(workspace: Workspace, connection: Connection, epoch: str = "") -> str:
    """Starts a new epoch. It waits for a write that an older server has under way, and fences out the rest."""
    values = {"folder": _name(workspace), "epoch": epoch or secrets.token_hex(16)}
    if not connection.execute(update(_homes).values(values)).rowcount:
        connection.execute(insert(_homes).values(id=1, version=__version__, **values))
    return values["epoch"]


def remember(workspace: Workspace, url: URL) -> None:
    """Records where the data is, so that a change of the settings cannot pass for an empty project."""
    if not is_postgres(url):
        workspace.last_database.unlink(missing_ok=True)
    elif not workspace.last_database.exists() or workspace.last_database.read_text() != shown(url):
        write_atomically(workspace.last_database, shown(url).encode())


def _move_in(workspace: Workspace, connection: Connection) -> str:
    require_right_place(workspace, connection)
    if find(connection):  # before the tables change under an older server
        start_epoch(workspace, connection)
    schema.migrate(connection)
    return start_epoch(workspace, connection)


def _watch(database: Database) -> None:
    """Looks out for another server taking the database, which a server that only reads would never notice."""
    while not database.is_displaced and not database.closed.wait(_LOOK_SECONDS):
        with suppress(LemmataError):
            database.require_home()


def open_as_server(workspace: Workspace, settings: Settings) -> Database:
    """Opens the workspace's database for writing. The caller holds the workspace's server lock."""
    if not is_postgres(url := locate(workspace, settings)):
        require_not_elsewhere(workspace, "no database")
        return Database(url)
    database = Database(url, prepare=partial(_move_in, workspace))
    remember(workspace, url)
    threading.Thread(target=_watch, args=[database], name="home", daemon=True).start()
    return database

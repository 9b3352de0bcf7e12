"""Where a workspace's database is: a SQLite file, unless the settings name a PostgreSQL database."""

import os
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from lemmata.addresses import is_this_machine
from lemmata.errors import BadInput
from lemmata.files import write_privately
from lemmata.layout import Workspace
from lemmata.settings import PASSWORD_KEYS, Settings

# A peer that has vanished is given up after half a minute. A URL's own values go before these.
_LIBPQ_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "30000",
    "fallback_application_name": "lemmata",
}


def postgres_url(text: str) -> URL:
    try:
        url = make_url(text.strip())
        # With a bare `@` in the password, the rest of it would be taken for the host and be shown in messages.
        if url.drivername in ("postgresql", "postgres") and "@" not in f"{url.host}{url.database}":
            return url.set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        pass
    # The text may hold a password, so it is not repeated.
    raise BadInput("A database's URL has the form postgresql://USER@HOST:PORT/NAME. In a password, write @ as %40.")


def sqlite_file(path: Path) -> URL:
    return URL.create("sqlite", database=str(path))


def sqlite_url(workspace: Workspace) -> URL:
    return sqlite_file(workspace.database)


def is_postgres(url: URL) -> bool:
    return url.get_backend_name() == "postgresql"


def _in_full(url: URL) -> str:
    return url.set(drivername="postgresql").render_as_string(hide_password=False)


def shown(url: URL) -> str:
    """Returns a URL with no password, fit for a message and for lemmata.toml."""
    if not is_postgres(url):
        return str(url.database)
    return _in_full(url._replace(password=None).difference_update_query(PASSWORD_KEYS))


def keep_password(workspace: Workspace, url: URL) -> None:
    if shown(url) != _in_full(url):
        write_privately(workspace.database_login, _in_full(url).encode())


def with_kept_password(workspace: Workspace, url: URL) -> URL:
    """Adds the kept password to a URL, only if it was given for that one, since anyone may have committed another."""
    if shown(url) == _in_full(url) and workspace.database_login.exists():
        kept = postgres_url(workspace.database_login.read_text())
        return kept if shown(kept) == shown(url) else url
    return url


def _require_named_for_password(url: URL) -> None:
    """Refuses to send PGPASSWORD to a host that only lemmata.toml names, since that file may be anyone's."""
    if not os.environ.get("PGPASSWORD") or os.environ.get("LEMMATA_DATABASE") or shown(url) != _in_full(url):
        return
    query = url.normalized_query
    for host in ",".join([url.host or "", *query.get("host", ()), *query.get("hostaddr", ())]).split(","):
        if host and not (host.startswith("/") or is_this_machine(host) or host == os.environ.get("PGHOST")):
            raise BadInput(
                f"lemmata.toml names a database on {host}, which would be sent your PGPASSWORD. If that is your "
                "database, name it in PGHOST too, or put the password in ~/.pgpass."
            )


def locate(workspace: Workspace, settings: Settings) -> URL:
    if not settings.database:
        return sqlite_url(workspace)
    url = with_kept_password(workspace, postgres_url(settings.database))
    _require_named_for_password(url)
    return url


def for_libpq(url: URL) -> str:
    import psycopg.conninfo  # slow to import, and SQLite does without

    given = url.translate_connect_args(username="user", database="dbname")
    query = {key: ",".join(values) for key, values in url.normalized_query.items()}
    try:
        return psycopg.conninfo.make_conninfo(**_LIBPQ_DEFAULTS | given | query | {"client_encoding": "UTF8"})
    except psycopg.ProgrammingError as error:
        raise BadInput(f"The database's URL is wrong: {str(error).strip()}.") from None

"""Where a workspace's database is: a SQLite file, unless the settings name a PostgreSQL database."""

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from lemmata.errors import BadInput
from lemmata.layout import Workspace
from lemmata.settings import Settings


def postgres_url(text: str) -> URL:
    try:
        if (url := make_url(text)).drivername in ("postgresql", "postgres"):
            return url.set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        pass
    # The text may hold a password, so it is not repeated.
    raise BadInput("A database's URL has the form postgresql://USER@HOST:PORT/NAME.")


def sqlite_url(workspace: Workspace) -> URL:
    return URL.create("sqlite", database=str(workspace.database))


def locate(workspace: Workspace, settings: Settings) -> URL:
    return postgres_url(settings.database) if settings.database else sqlite_url(workspace)


def for_libpq(url: URL) -> str:
    return url.set(drivername="postgresql").render_as_string(hide_password=False)

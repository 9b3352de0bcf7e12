"""Which version of the tables a database has, and bringing it up to date."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from lemmata.errors import BadInput, LemmataError
from lemmata.store import text_index

MIGRATIONS = Path(__file__).with_name("migrations")
REVISIONS = sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
REVISION_QUERY = "SELECT version_num FROM alembic_version"


def require_known(revision: str | None) -> None:
    if revision is not None and revision not in REVISIONS:
        raise LemmataError("This workspace's database is from a newer Lemmata. Upgrade Lemmata to open it.")


def revision_of(connection: Connection) -> str | None:
    """Returns the schema's revision, or None for an empty database. Refuses one from a newer version."""
    revision: str | None = None
    if inspect(connection).has_table("alembic_version"):
        require_known(revision := connection.scalar(text(REVISION_QUERY)))
    return revision


def require_current(connection: Connection) -> None:
    if (revision := revision_of(connection)) is None:
        raise LemmataError("The database is empty. Start the workspace's server first: it makes the tables.")
    if revision != REVISIONS[-1]:
        raise LemmataError("The database is from an older Lemmata. Upgrade its server and start that first.")


def own_tables(connection: Connection) -> list[str]:
    return [name for name in inspect(connection).get_table_names() if not name.startswith("procrastinate_")]


def require_fit(connection: Connection) -> None:
    if revision_of(connection) is None and (strangers := own_tables(connection)):
        raise BadInput(
            f"The database is not empty, and is not Lemmata's: it has a table `{strangers[0]}`. Use another."
        )


def migrate(connection: Connection, revision: str = REVISIONS[-1]) -> None:
    if revision_of(connection) != revision:
        require_fit(connection)
        # Alembic takes a while to import, and is seldom needed.
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, revision)
        if connection.dialect.name == "postgresql":
            from lemmata.store import postgres

            postgres.collate_by_bytes(connection, own_tables(connection))
    for index in text_index.ALL:
        index.create(connection)

"""Alembic's entry point. `Database` gives it an open connection."""

from alembic import context
from sqlmodel import SQLModel

from lemmata.store import graph_tables, shared_tables, tables, team_tables  # noqa: F401  (they fill the metadata)

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=SQLModel.metadata,
    render_as_batch=True,
)
context.run_migrations()

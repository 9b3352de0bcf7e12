"""Where an imported module came from, and the placeholders that a module rests on."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("module", sa.Column("origin", sa.JSON(none_as_null=True)))
    op.add_column("module", sa.Column("origin_file", sa.String()))
    op.add_column("module", sa.Column("placeholders", sa.JSON(none_as_null=True)))
    for name, column in [("origin_file", "origin_file"), ("placeholders", "id")]:
        where = sa.text(f"{name} IS NOT NULL")
        op.create_index(f"ix_module_{name}", "module", [column], sqlite_where=where, postgresql_where=where)

"""The changes of meaning that wait for a person."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "pending_change",
        sa.Column("module", sa.String(), primary_key=True),
        sa.Column("shown", sa.JSON(), nullable=False),
        sa.Column("beneath", sa.JSON(), nullable=False),
    )

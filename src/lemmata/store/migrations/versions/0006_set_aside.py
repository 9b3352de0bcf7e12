"""The files that a checkout has taken out of the graph."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "set_aside",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("uid", sa.String(), nullable=False, unique=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("module_id", sa.Integer(), sa.ForeignKey("module.id")),
        sa.Column("submission_id", sa.Integer(), sa.ForeignKey("submission.id")),
        sa.Column("path", sa.String(), nullable=False, index=True),
        sa.Column("line", sa.String(), nullable=False),
        sa.Column("needs", sa.JSON(), nullable=False),
        sa.Column("replaces", sa.Integer()),
        sa.Column("is_superseded", sa.Boolean(), nullable=False),
        sa.Column("copy_id", sa.Integer()),
    )

"""The tables that a server shares with its workers."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "home",
        sa.Column("id", sa.Integer(), autoincrement=False, primary_key=True),
        sa.Column("folder", sa.String(), nullable=False),
        sa.Column("epoch", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
    )
    op.create_table(
        "shared_job",
        sa.Column("uid", sa.String(), primary_key=True),
        sa.Column("owner", sa.String(), nullable=False),
        sa.Column("author_id", sa.Integer(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False, index=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("order", sa.LargeBinary(), nullable=False),
        sa.Column("starts", sa.Integer(), nullable=False),
        sa.Column("result", sa.LargeBinary()),
    )
    done = sa.text("result IS NOT NULL")
    op.create_index("ix_shared_job_author_turn", "shared_job", ["author_id", "turn"])
    op.create_index("ix_shared_job_done", "shared_job", ["turn"], sqlite_where=done, postgresql_where=done)

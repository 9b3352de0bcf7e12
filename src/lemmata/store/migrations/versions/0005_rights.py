"""Agents' own accounts, what rests on an old version, what an audit has built, and unfinished restatements."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("account", sa.Column("parent_id", sa.Integer()))
    op.add_column("account", sa.Column("agent", sa.String(), nullable=False, server_default=""))
    # The server works `outdated` out when it starts.
    op.add_column("module", sa.Column("outdated", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("submission", sa.Column("audited", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute(
        "UPDATE submission SET audited = true WHERE status = 'ACCEPTED' AND stale_reason = '' "
        "AND theorem_id IN (SELECT id FROM module WHERE verified)"
    )
    for name, condition in [("deprecated", "deprecated_at IS NOT NULL"), ("outdated", "outdated")]:
        where = sa.text(condition)
        op.create_index(f"ix_module_{name}", "module", ["id"], sqlite_where=where, postgresql_where=where)
    op.create_table(
        "restatement",
        sa.Column("module_id", sa.Integer(), sa.ForeignKey("module.id"), primary_key=True, autoincrement=False),
        sa.Column("author_id", sa.Integer(), sa.ForeignKey("account.id"), nullable=False),
        sa.Column("by_admin", sa.Boolean(), nullable=False),
    )

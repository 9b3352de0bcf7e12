"""Gives each share a queue of its own in Procrastinate, in place of a turn for each job."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for index in ("ix_shared_job_turn", "ix_shared_job_author_turn", "ix_shared_job_done"):
        op.drop_index(index)
    op.drop_column("shared_job", "turn")
    connection = op.get_bind()
    if connection.dialect.name != "postgresql":
        return
    if connection.exec_driver_sql("SELECT to_regclass('procrastinate_jobs')").scalar():
        share = "SELECT author_id FROM shared_job WHERE uid = args->>'uid'"
        op.execute(f"UPDATE procrastinate_jobs SET priority = 0, queue_name = coalesce(({share}), 0)")

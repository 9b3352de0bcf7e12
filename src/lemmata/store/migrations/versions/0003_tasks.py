"""Tasks, and their claims and notes."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"
_TIME = sa.DateTime(timezone=True)


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, type, nullable=False) for name, type in types.items()]


def _refers(name: str, table: str, **options: Any) -> sa.Column[int]:
    return sa.Column(name, sa.Integer(), sa.ForeignKey(f"{table}.id"), nullable=False, **options)


def _create_rows(table: str, *columns: Any) -> None:
    op.create_table(
        table,
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("uid", sa.String(), nullable=False, unique=True),
        *_required(created_at=_TIME),
        *columns,
    )


def upgrade() -> None:
    op.create_table(
        "git_object",
        sa.Column("id", sa.String(), primary_key=True),
        *_required(type=sa.String, size=sa.Integer, data=sa.LargeBinary),
    )
    _create_rows("task", sa.Column("name", sa.String(), nullable=False, unique=True))
    _create_rows(
        "task_contract",
        _refers("task_id", "task"),
        _refers("author_id", "account"),
        *_required(version=sa.Integer, terms=sa.JSON, theorem_ids=sa.JSON, files=sa.String),
        sa.Column("mock", sa.String()),
        sa.UniqueConstraint("task_id", "version"),
    )
    _create_rows(
        "task_submission",
        _refers("task_id", "task", index=True),
        _refers("author_id", "account"),
        sa.Column("revision", sa.String(), sa.ForeignKey("git_object.id"), nullable=False),
        sa.Column("result", sa.String(), nullable=False, index=True),
        *_required(version=sa.Integer, artifact=sa.String, seal=sa.String, final=sa.Boolean),
        *_required(**dict.fromkeys(["pins", "uses", "theorem_ids", "dependencies", "theorems", "checks"], sa.JSON)),
        *_required(explanation=sa.String, reason=sa.String, error_message=sa.String),
        sa.Column("finished_at", _TIME),
    )
    _create_rows(
        "task_sign_off",
        _refers("submission_id", "task_submission", index=True),
        _refers("author_id", "account"),
        *_required(check_name=sa.String, approve=sa.Boolean, comment=sa.String),
    )
    op.create_table(
        "task_claim",
        _refers("task_id", "task", primary_key=True, autoincrement=False),
        _refers("author_id", "account"),
        *_required(agent=sa.String, claimed_at=_TIME, expires_at=_TIME, times=sa.Integer),
    )
    # For a foreign key on SQLite, Alembic would copy the table and drop it, which its mentions forbid.
    op.execute("ALTER TABLE comment ADD COLUMN task_id INTEGER REFERENCES task (id)")

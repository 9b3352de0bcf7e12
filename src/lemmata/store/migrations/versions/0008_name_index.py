"""The index that finds a statement or a definition file by part of a name."""

import sqlalchemy as sa
from alembic import op
from sqlmodel import Session

from lemmata.store import name_index, text_index

revision = "0008"
down_revision = "0007"

_PAGE = sa.text(
    "SELECT id, name, CASE kind WHEN 'definition' THEN (SELECT data FROM content WHERE sha256 = module.sha256) END "
    "FROM module WHERE id > :after ORDER BY id LIMIT 2000"
)


def upgrade() -> None:
    connection = op.get_bind()
    text_index.NAMES.create(connection)
    op.execute(f"DELETE FROM {text_index.NAMES.name}")  # a restore may have left another graph's
    after = 0
    with Session(connection) as session:
        while rows := connection.execute(_PAGE, {"after": after}).all():
            entries = (
                (id, name_index.terms_of(name, (text or b"").decode(errors="replace"))) for id, name, text in rows
            )
            text_index.NAMES.add(session, entries)
            after = rows[-1].id

"""A flag names the confirmation that answered it. Until now any later confirmation did."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("review", sa.Column("answer", sa.String(), nullable=True))
    op.execute(
        "UPDATE review SET answer = (SELECT later.uid FROM review AS later WHERE later.theorem_id = review.theorem_id "
        "AND later.id > review.id AND later.decision = 'confirm' ORDER BY later.id LIMIT 1) WHERE decision = 'flag'"
    )

"""A database from before there were tasks."""

from contextlib import closing

import pytest
from sqlalchemy import text

from lemmata.store import schema, team_queries
from lemmata.store.database import Database

ROWS = """
INSERT INTO account VALUES (1, 'a', CURRENT_TIMESTAMP, 'ada', false)
INSERT INTO comment (id, uid, created_at, author_id, is_agent, body, tags, links, unresolved) \
VALUES (1, 'c', CURRENT_TIMESTAMP, 1, true, 'Kept.', '[]', '[]', '[]')
INSERT INTO mention (target, comment_id) VALUES ('t', 1)
"""


@pytest.mark.both_databases
def test_its_notes_are_kept(new_url):
    url = new_url()
    with closing(Database(url, prepare=lambda it: schema.migrate(it, "0002"))) as old, old.writing() as session:
        for row in ROWS.strip().split("\n"):
            session.connection().execute(text(row))
    with closing(Database(url)) as new, new.reading() as session:
        notes = session.exec(team_queries.comments(targets=["t"]))
        assert [(note.body, note.task_id) for note in notes] == [("Kept.", None)]

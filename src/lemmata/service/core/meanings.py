"""Keeps the terms behind each `meaning` hash in the database, where a later `recheck` can compare them.

Registration keeps them. Earlier releases had them only in the compiled cache, and they are copied from there.
"""

from collections.abc import Iterable
from itertools import islice

from lemmata.layout import Workspace
from lemmata.lean.comparison import cached_terms
from lemmata.lean.machinery import Machinery
from lemmata.store import change_queries, queries
from lemmata.store.database import Database
from lemmata.store.tables import Module

_AT_ONCE = 200


def recover(database: Database, machinery: Machinery, unregistered: Iterable[Module] = ()) -> None:
    with database.reading() as session:
        modules = [*change_queries.modules_without_terms(session), *unregistered]
    found = cached_terms(machinery, {m.meaning: m.name if m.kind == "problem" else "" for m in modules})
    while batch := list(islice(found, _AT_ONCE)):
        with database.writing() as session:
            for terms in batch:
                queries.keep_content(session, terms)


def recover_once(workspace: Workspace, database: Database, machinery: Machinery) -> None:
    """Runs `recover` at the first start after an upgrade, before anyone has had a reason to delete the cache."""
    if not (done := workspace.state / "meanings-kept").exists():
        recover(database, machinery)
        done.touch()

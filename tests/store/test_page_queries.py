"""The pages' queries give the same on both databases."""

from lemmata.service.upkeep.backup import backup
from lemmata.service.upkeep.restore import restore
from lemmata.store import page_queries as pages
from lemmata.store import queries
from tests.pages import rows
from tests.support import Space


def answers(space):
    with space.opened() as database, database.reading() as session:
        ids = [module.id for module in pages.standing(session, None)]
        found = {
            "leaves": pages.leaves(session, 50, 5),
            "audit": [pages.last_audit(session, name) for name in (None, "left", "right")],
            "mentioned": pages.mentioned(session, [module.uid for module in pages.standing(session, None)]),
            "latest": pages.latest_submissions(session, ids, 2),
            "roots": queries.roots(session, 10),
            "root_ids": pages.root_ids(session),
            "sketches": [pages.counting_sketches(session, tops) for tops in (None, ids[:5])],
            "definitions": pages.definitions(session),
            "imports": [pages.imports_of_statements(session, ids), pages.imports_of_submissions(session, [1, *ids])],
            "above": pages.edges_above(session, ids[-3:]),
            "results": set(pages.results_by_author(session, ["elaborate", "judge"])),
            "task_results": set(pages.task_results_by_author(session)),
            "starting": session.exec(pages.comments_starting("%")).all(),
        }
        for query in (pages.branches, pages.closing_submissions, pages.claims_on):
            found[query] = list(query(session, ids))
        found["parents"] = sorted(pages.parents(session, ids))
        for root in (None, queries.find_module(session, "goal").id, rows.FIRST + 1):
            found["standing", root], found["tally", root] = (
                pages.standing(session, root),
                set(pages.tally(session, root)),
            )
            for query in (pages.stated_over_time, pages.proved_over_time):
                found[query, root] = query(session, root, 7)
            for query in (pages.claims, pages.pending, pages.judged, pages.comments):
                found[query, root] = queries.page(session, query(root), 20, 0)
        return {key: plain(value) for key, value in found.items()}


def plain(value):
    """Without the columns in which the first schema let in a NUL."""
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return (
        value.model_dump(exclude={"error_message", "details"}, warnings=False)
        if hasattr(value, "model_dump")
        else value
    )


def test_every_query_of_the_pages(old, postgres, tmp_path):
    rows.plant(old, 200)
    backup(old.workspace, file := tmp_path / "backup.zip")
    shared = Space(tmp_path / "shared")
    restore(shared.workspace, file, postgres.new_database(), False, False)
    due = answers(old)
    assert due["leaves"][0] and due["audit"][1] and answers(shared) == due

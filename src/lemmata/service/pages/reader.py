"""The project at one moment, for one page or for a whole site."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from sqlmodel import Session

from lemmata import wire
from lemmata.service.core.project import Project
from lemmata.service.pages import details, document, labels, milestones, notes, redaction, summary, ways
from lemmata.service.pages.argument import Argument
from lemmata.service.reading import listing, search, terms, theorems
from lemmata.service.tasks.views import tally
from lemmata.store import bulk, page_queries, queries, task_queries
from lemmata.store.tables import Module, Submission
from lemmata.wire.pages import Extras, Label, Vertex

RESULTS_LISTED = 50
_BATCH = 200


class Reader:
    def __init__(self, project: Project, session: Session, root: str | None) -> None:
        """Reads through one session. With a `root`, the summaries are of what is under it."""
        self._project, self._session = project, session
        self._root = project.theorem(session, root) if root else None
        self.alarms, self.conflicts = labels.alarms(session)
        self.has_tasks = task_queries.has_tasks(session)

    def task_tally(self) -> dict[wire.TaskState, int]:
        return tally(self._project) if self.has_tasks else {}

    def overview(self) -> summary.Overview:
        return summary.overview(self._project, self._session, self._root)

    def frontier(self, page: int, claims: range) -> summary.FrontierPage:
        return summary.frontier(self._session, self._root, page, claims)

    def graph_start(self) -> summary.Start:
        return summary.graph_start(self._session, self._root)

    def foremost_goals(self) -> list[Label]:
        return summary.foremost_goals(self._session, self._root)

    @cached_property
    def _goals(self) -> list[int]:
        return summary.goal_ids(self._session, self._root)

    @cached_property
    def _argument(self) -> Argument:
        return Argument(self._session, milestones.tops(self._session, self._root.id) if self._root else None)

    @cached_property
    def _document(self) -> document.Document:
        return document.Document(self._project, self._session, self._argument, self._goals)

    def document(self, page: int) -> document.Part:
        return self._document.part(page)

    def map(self, page: int) -> milestones.MapPage:
        return milestones.map_page(self._session, self._argument, self._goals, page)

    def notes(self, limit: int) -> notes.Discussion:
        return notes.threads(self._session, page_queries.comments(None), limit)

    def theorem(self, reference: str, limit: int) -> details.TheoremPage:
        row = self._project.module(self._session, reference)
        return details.theorem_pages(self._project, self._session, [row], limit)[0]

    def submission(self, uid: str, limit: int) -> details.SubmissionPage:
        row = theorems.require(self._session, Submission, uid, "submission")
        return details.with_discussions(self._session, details.submission_pages(self._session, [row]), limit)[0]

    def search(self, words: str, status: wire.ModuleStatus | None, page: int) -> tuple[list[Label], bool]:
        """Returns a page of matches, or with no words of the newest, and whether there are more."""
        offset = (page - 1) * RESULTS_LISTED
        found: Sequence[wire.TheoremSummary]
        if words.strip():
            result = search.search(self._project, words, [], status, RESULTS_LISTED, offset)
            found, more = result.theorems, result.more
        else:
            wanted = listing.Filter(compact=True, limit=RESULTS_LISTED, offset=offset)
            listed = listing.list_theorems(self._project, None, status, wanted)
            found, more = listed.theorems, listed.total > offset + RESULTS_LISTED
        shown = labels.by_uids(self._session, [theorem.theorem_id for theorem in found])
        return [shown[theorem.theorem_id] for theorem in found if theorem.theorem_id in shown], more

    def contents(self, limit: int, extras: Extras) -> "Contents":
        rows = {row.id: row for row in page_queries.standing(self._session, self._root.id if self._root else None)}
        new = list(rows.values())
        while new := [row for row in details.imported_definitions(self._session, new) if row.id not in rows]:
            rows |= {row.id: row for row in new}
        return Contents(self._project, self._session, list(rows.values()), limit, extras)


class Contents:
    """All that a static site has a page for."""

    def __init__(self, project: Project, session: Session, rows: list[Module], limit: int, extras: Extras) -> None:
        self._project, self._session, self._rows, self._limit = project, session, rows, limit
        self._extras = extras
        self.vertices: list[Vertex] = labels.vertices_of_all(session, rows)
        self.submissions = page_queries.submission_uids(session, [row.id for row in rows], extras.attempts)

    def batches(self) -> Iterator[tuple[list[details.TheoremPage], Iterator[details.SubmissionPage]]]:
        for start in range(0, len(self._rows), _BATCH):
            rows = self._rows[start : start + _BATCH]
            pages = details.theorem_pages(self._project, self._session, rows, self._limit)
            yield [redaction.theorem(page, self._extras) for page in pages], self._submissions_of(rows)

    def _submissions_of(self, rows: list[Module]) -> Iterator[details.SubmissionPage]:
        uids = list(page_queries.submission_uids(self._session, [row.id for row in rows], self._extras.attempts))
        for start in range(0, len(uids), _BATCH):
            found = queries.by_uids(self._session, Submission, uids[start : start + _BATCH])
            pages = details.submission_pages(self._session, found)
            yield from details.with_discussions(self._session, pages, self._limit) if self._extras.discussion else pages

    def ways_up(self) -> dict[str, str]:
        return ways.among(self._session, self.vertices)

    def search_words(self) -> list[tuple[str, str, str]]:
        """Returns, for each module that a search can find, its UUID, the words of its name, and all its words."""
        rows = [row for row in self._rows if not (row.replaced_by or row.deprecated_at)]
        texts = bulk.contents(self._session, [row.sha256 for row in rows if row.kind == "definition"])
        return [
            (
                row.uid,
                " ".join(dict.fromkeys(terms.name_words(row))),
                " ".join(dict.fromkeys(terms.all_words(row, texts.get(row.sha256, b"").decode()))),
            )
            for row in sorted(rows, key=lambda row: row.id)
        ]


@contextmanager
def reading(project: Project, root: str | None = None) -> Iterator[Reader]:
    with project.reading() as session:
        yield Reader(project, session, root)

"""Tasks and their submissions as the wire has them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from lemmata import wire
from lemmata.graph.tasks import Run, reached
from lemmata.service.core.project import Project
from lemmata.service.core.task_board import Book
from lemmata.service.reading.theorems import authors, require
from lemmata.service.team import claims
from lemmata.store import task_queries
from lemmata.store.task_tables import TaskSubmission

_LISTED, _PARENTS_LISTED = 10, 50
_OUTPUT_LISTED = 2000


def open_reviews(book: Book, run: Run) -> list[str]:
    """A sign-off does not carry over to another submission, so none is taken for one that must be checked again."""
    terms, pins = book.board.terms[run.task, run.version], book.board.behind(run.pins)
    is_current = terms is book.board.wanted(run.task, pins) and run.ground == book.board.ground(terms, pins)
    return list(terms.reviews) if run.result == "PASSED" and run.final and is_current else []


def submissions(book: Book, rows: Sequence[TaskSubmission]) -> list[wire.TaskSubmission]:
    decisions = task_queries.sign_offs(book.session, [row.id for row in rows])
    people, signed = authors(book.session, [*rows, *decisions]), defaultdict[int, list[wire.SignOff]](list)
    for it in decisions:
        signer = people[it.author_id].username
        signed[it.submission_id].append(wire.SignOff(it.check_name, it.approve, it.comment, signer, it.created_at))
    return [
        wire.TaskSubmission(
            id=row.uid,
            task_id=book.tasks[run.task].uid,
            task_name=run.task,
            version=row.version,
            revision=row.revision,
            artifact=row.artifact,
            username=people[row.author_id].username,
            explanation=row.explanation,
            result=row.result,
            reason=row.reason,
            error_message=row.error_message,
            **book.board.standing(run)._asdict(),
            pins=row.pins,
            dependencies=msgspec.convert(row.dependencies, list[wire.UsedTask]),
            theorems=msgspec.convert(row.theorems, list[wire.UsedTheorem]),
            checks=msgspec.convert(row.checks, list[wire.CheckResult]),
            reviews=open_reviews(book, run),
            sign_offs=signed[row.id],
            created_at=row.created_at,
            finished_at=row.finished_at,
        )
        for row in rows
        for run in [book.board.runs[row.id]]
    ]


def _with_ends_of_output(shown: wire.TaskSubmission) -> wire.TaskSubmission:
    def end(output: str) -> str:
        return output if len(output) <= _OUTPUT_LISTED else "…" + output[-_OUTPUT_LISTED:]

    return replace(shown, checks=[replace(check, output=end(check.output)) for check in shown.checks])


def _pinned(book: Book, name: str) -> list[str]:
    runs = (run for run in book.board.runs_of[name].values() if run.pins and book.board.standing(run).state == "pinned")
    return [
        f"{task}@{version}" for task, version in sorted({pin for run in runs for pin in book.board.behind(run.pins)})
    ]


def summaries(book: Book, names: Sequence[str]) -> list[wire.TaskSummary]:
    rows = task_queries.claims_on(book.session, [book.tasks[name].id for name in names])
    held = {claim.task_name: claim for claim in claims.shown(book.session, rows)}
    return [
        wire.TaskSummary(
            task_id=book.tasks[name].uid,
            task_name=name,
            title=contract.title,
            version=contract.version,
            state=summary.state,
            needs=summary.needs,
            why=summary.why,
            pinned=[] if summary.state == "verified" else _pinned(book, name),
            claim=held.get(name),
        )
        for name in names
        for summary, contract in [(book.board.summary(name), book.version(book.board.latest[name]).contract)]
    ]


def _submissions_of(book: Book, name: str, limit: int, offset: int) -> wire.TaskSubmissions:
    query = task_queries.submissions_of(book.tasks[name].id).limit(limit).offset(offset)
    shown = submissions(book, book.session.exec(query).all())
    return wire.TaskSubmissions(list(map(_with_ends_of_output, shown)), len(book.board.runs_of[name]))


def whole(book: Book, name: str, limit: int = _LISTED) -> wire.Task:
    terms, parents, lead = book.board.latest[name], sorted(book.board.parents[name]), book.board.summary(name).lead
    this, *near = summaries(book, [name, *terms.depends, *parents[:_PARENTS_LISTED]])
    latest = _submissions_of(book, name, limit, 0)
    leading = book.session.get_one(TaskSubmission, lead.id) if lead else None
    if leading and all(listed.id != leading.uid for listed in latest.submissions):
        latest.submissions.extend(map(_with_ends_of_output, submissions(book, [leading])))
    return wire.Task(
        **vars(this),
        contract=book.version(terms).contract,
        versions=list(book.versions[name]),
        has_mock=terms.has_mock,
        submission_id=leading.uid if leading else None,
        dependencies=near[: len(terms.depends)],
        theorems=[book.statements[id] for id in terms.theorems],
        parents=near[len(terms.depends) :],
        total_parents=len(parents),
        submissions=latest.submissions,
        total_submissions=latest.total,
    )


def task(project: Project, reference: str) -> wire.Task:
    with project.tasks.reading() as book:
        return whole(book, book.task(reference).name)


def submission(project: Project, uid: str) -> wire.TaskSubmission:
    with project.tasks.reading() as book:
        return submissions(book, [require(book.session, TaskSubmission, uid, "task submission")])[0]


def submissions_of(project: Project, reference: str, limit: int, offset: int) -> wire.TaskSubmissions:
    with project.tasks.reading() as book:
        return _submissions_of(book, book.task(reference).name, limit, offset)


def listing(
    project: Project, limit: int, offset: int, state: wire.TaskState | None = None, words: str = "", under: str = ""
) -> wire.Tasks:
    """Oldest first or, `under` a task, nearest first."""
    with project.tasks.reading() as book:
        latest, wanted = book.board.latest, words.casefold().split()

        def has_words(contract: wire.Contract) -> bool:
            text = f"{contract.name} {contract.title} {contract.produces}".casefold()
            return all(word in text for word in wanted)

        names = reached([book.task(under).name], lambda name: latest[name].depends) if under else list(latest)
        names = [name for name in names if book.board.summary(name).state == state] if state else names
        names = [name for name in names if has_words(book.version(latest[name]).contract)] if wanted else names
        return wire.Tasks(summaries(book, names[offset : offset + limit]), len(names))


def tally(project: Project) -> dict[wire.TaskState, int]:
    with project.tasks.reading() as book:
        return dict(Counter(book.board.summary(name).state for name in book.tasks))

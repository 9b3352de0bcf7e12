"""Tasks and their submissions as the wire has them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from lemmata import wire
from lemmata.graph.tasks import Run, reached
from lemmata.service.core.project import Project
from lemmata.service.core.task_board import TaskIndex
from lemmata.service.reading.theorems import authors, require
from lemmata.service.team import claims
from lemmata.store import task_queries
from lemmata.store.task_tables import TaskSubmission

_LISTED, _PARENTS_LISTED = 10, 50
_OUTPUT_LISTED = 2000


def open_reviews(index: TaskIndex, run: Run) -> list[str]:
    """Returns the reviews that can be signed off. A submission that must be checked again has none."""
    terms, pins = index.board.terms[run.task, run.version], index.board.behind(run.pins)
    is_current = terms is index.board.wanted(run.task, pins) and run.ground == index.board.ground(terms, pins)
    return list(terms.reviews) if run.result == "PASSED" and run.final and is_current else []


def submissions(index: TaskIndex, rows: Sequence[TaskSubmission]) -> list[wire.TaskSubmission]:
    decisions = task_queries.sign_offs(index.session, [row.id for row in rows])
    people, signed = authors(index.session, [*rows, *decisions]), defaultdict[int, list[wire.SignOff]](list)
    for it in decisions:
        signer = people[it.author_id].username
        signed[it.submission_id].append(wire.SignOff(it.check_name, it.approve, it.comment, signer, it.created_at))

    def shown(row: TaskSubmission) -> wire.TaskSubmission:
        run = index.board.runs[row.id]
        return wire.TaskSubmission(
            id=row.uid,
            task_id=index.tasks[run.task].uid,
            task_name=run.task,
            version=row.version,
            revision=row.revision,
            artifact=row.artifact,
            username=people[row.author_id].username,
            explanation=row.explanation,
            result=row.result,
            reason=row.reason,
            error_message=row.error_message,
            **index.board.standing(run)._asdict(),
            pins=row.pins,
            dependencies=msgspec.convert(row.dependencies, list[wire.UsedTask]),
            theorems=msgspec.convert(row.theorems, list[wire.UsedTheorem]),
            checks=msgspec.convert(row.checks, list[wire.CheckResult]),
            reviews=open_reviews(index, run),
            sign_offs=signed[row.id],
            created_at=row.created_at,
            finished_at=row.finished_at,
        )

    return [shown(row) for row in rows]


def _with_ends_of_output(shown: wire.TaskSubmission) -> wire.TaskSubmission:
    def end(output: str) -> str:
        return output if len(output) <= _OUTPUT_LISTED else "…" + output[-_OUTPUT_LISTED:]

    return replace(shown, checks=[replace(check, output=end(check.output)) for check in shown.checks])


def _pinned(index: TaskIndex, name: str) -> list[str]:
    runs = (
        run for run in index.board.runs_of[name].values() if run.pins and index.board.standing(run).state == "pinned"
    )
    return [
        f"{task}@{version}" for task, version in sorted({pin for run in runs for pin in index.board.behind(run.pins)})
    ]


def _failure(index: TaskIndex, name: str) -> str:
    latest = next(reversed(index.board.runs_of[name].values()), None)
    return standing.why if latest and (standing := index.board.standing(latest)).state == "failed" else ""


def summaries(index: TaskIndex, names: Sequence[str]) -> list[wire.TaskSummary]:
    rows = task_queries.claims_on(index.session, [index.tasks[name].id for name in names])
    held = {claim.task_name: claim for claim in claims.shown(index.session, rows)}

    def shown(name: str) -> wire.TaskSummary:
        summary, contract = index.board.summary(name), index.version(index.board.latest[name]).contract
        return wire.TaskSummary(
            task_id=index.tasks[name].uid,
            task_name=name,
            title=contract.title,
            version=contract.version,
            state=summary.state,
            needs=summary.needs,
            why=summary.why,
            pinned=[] if summary.state == "verified" else _pinned(index, name),
            claim=held.get(name),
            failure=_failure(index, name) if summary.state == "open" else "",
        )

    return [shown(name) for name in names]


def _submissions_of(index: TaskIndex, name: str, limit: int, offset: int) -> wire.TaskSubmissions:
    query = task_queries.submissions_of(index.tasks[name].id).limit(limit).offset(offset)
    shown = submissions(index, index.session.exec(query).all())
    return wire.TaskSubmissions(list(map(_with_ends_of_output, shown)), len(index.board.runs_of[name]))


def whole(index: TaskIndex, name: str, limit: int = _LISTED) -> wire.Task:
    terms, parents, lead = index.board.latest[name], sorted(index.board.parents[name]), index.board.summary(name).lead
    this, *near = summaries(index, [name, *terms.depends, *parents[:_PARENTS_LISTED]])
    latest = _submissions_of(index, name, limit, 0)
    leading = index.session.get_one(TaskSubmission, lead.id) if lead else None
    if leading and all(listed.id != leading.uid for listed in latest.submissions):
        latest.submissions.extend(map(_with_ends_of_output, submissions(index, [leading])))
    return wire.Task(
        **vars(this),
        contract=index.version(terms).contract,
        versions=list(index.versions[name]),
        has_mock=terms.has_mock,
        submission_id=leading.uid if leading else None,
        dependencies=near[: len(terms.depends)],
        theorems=[index.statements[id] for id in terms.theorems],
        parents=near[len(terms.depends) :],
        total_parents=len(parents),
        submissions=latest.submissions,
        total_submissions=latest.total,
    )


def task(project: Project, reference: str) -> wire.Task:
    with project.tasks.reading() as index:
        return whole(index, index.task(reference).name)


def submission(project: Project, uid: str) -> wire.TaskSubmission:
    with project.tasks.reading() as index:
        return submissions(index, [require(index.session, TaskSubmission, uid, "task submission")])[0]


def submissions_of(project: Project, reference: str, limit: int, offset: int) -> wire.TaskSubmissions:
    with project.tasks.reading() as index:
        return _submissions_of(index, index.task(reference).name, limit, offset)


def listing(
    project: Project, limit: int, offset: int, state: wire.TaskState | None = None, words: str = "", under: str = ""
) -> wire.Tasks:
    """Lists tasks, oldest first or, `under` a task, nearest first."""
    with project.tasks.reading() as index:
        latest, wanted = index.board.latest, words.casefold().split()

        def has_words(contract: wire.Contract) -> bool:
            text = f"{contract.name} {contract.title} {contract.produces}".casefold()
            return all(word in text for word in wanted)

        names = reached([index.task(under).name], lambda name: latest[name].depends) if under else list(latest)
        names = [name for name in names if index.board.summary(name).state == state] if state else names
        names = [name for name in names if has_words(index.version(latest[name]).contract)] if wanted else names
        return wire.Tasks(summaries(index, names[offset : offset + limit]), len(names))


def tally(project: Project) -> dict[wire.TaskState, int]:
    with project.tasks.reading() as index:
        return dict(Counter(index.board.summary(name).state for name in index.tasks))

"""Takes out of an exported page what was not asked for, before any template sees it."""

from dataclasses import replace
from typing import TypeVar

from lemmata import wire
from lemmata.service.pages import notes
from lemmata.service.pages.details import TheoremPage
from lemmata.service.pages.summary import FrontierPage, Overview
from lemmata.service.pages.tasks import TaskList, TaskPage, TaskVertex
from lemmata.wire.pages import Extras

T = TypeVar("T", bound=wire.TaskSummary)


def _accepted(submissions: list[wire.Submission]) -> list[wire.Submission]:
    return [submission for submission in submissions if submission.status in wire.ACCEPTING]


def theorem(page: TheoremPage, extras: Extras) -> TheoremPage:
    if not extras.attempts:
        page = replace(page, attempts=_accepted(page.attempts))
    if not extras.discussion:
        reviews = [replace(review, comment="") for review in page.theorem.audits]
        page = replace(page, discussion=notes.NONE, theorem=replace(page.theorem, audits=reviews))
    return page


def overview(page: Overview, extras: Extras) -> Overview:
    if not extras.attempts:
        page = replace(page, queue=[], verdicts=_accepted(page.verdicts))
    return page if extras.discussion else replace(page, discussion=notes.NONE)


def frontier(page: FrontierPage, extras: Extras) -> FrontierPage:
    if extras.attempts:
        return page
    return replace(page, leaves=[(leaf, record._replace(rejections=0)) for leaf, record in page.leaves])


def _summary(task: T, extras: Extras) -> T:
    """Makes an open task read the same whether or not it has been tried."""
    if extras.attempts or task.state != "open":
        return task
    return replace(task, failure="", why="No submission for it holds.")


def task_vertex(vertex: TaskVertex, extras: Extras) -> TaskVertex:
    return replace(vertex, task=_summary(vertex.task, extras))


def task_list(page: TaskList, extras: Extras) -> TaskList:
    return replace(page, found=replace(page.found, tasks=[_summary(each, extras) for each in page.found.tasks]))


def task(page: TaskPage, extras: Extras) -> TaskPage:
    sent = page.task.submissions
    if not extras.attempts:
        sent = [each for each in sent if each.result == "PASSED" and each.state != "failed"]
    if not extras.discussion:
        sent = [replace(each, sign_offs=[replace(it, comment="") for it in each.sign_offs]) for each in sent]
    shown = replace(
        _summary(page.task, extras),
        submissions=sent,
        dependencies=[_summary(each, extras) for each in page.task.dependencies],
        parents=[_summary(each, extras) for each in page.task.parents],
    )
    return TaskPage(shown, page.discussion if extras.discussion else notes.NONE, [])

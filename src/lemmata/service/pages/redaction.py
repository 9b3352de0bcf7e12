"""Takes out of an exported page what was not asked for, before any template sees it."""

from dataclasses import replace

from lemmata import wire
from lemmata.service.pages import notes
from lemmata.service.pages.details import TheoremPage
from lemmata.service.pages.summary import Overview
from lemmata.service.pages.tasks import TaskPage
from lemmata.wire.pages import Extras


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


def task(page: TaskPage, extras: Extras) -> TaskPage:
    sent = page.task.submissions
    if not extras.attempts:
        sent = [each for each in sent if each.result == "PASSED" and each.state != "failed"]
    if not extras.discussion:
        sent = [replace(each, sign_offs=[replace(it, comment="") for it in each.sign_offs]) for each in sent]
    return TaskPage(replace(page.task, submissions=sent), page.discussion if extras.discussion else notes.NONE, [])

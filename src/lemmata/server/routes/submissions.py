from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Form, Query, Request, UploadFile
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.server import jobs
from lemmata.server.context import Caller, Limit, Offset, Server, Serving, Wait
from lemmata.server.routing import Routes
from lemmata.service.core.project import Project
from lemmata.service.jobs import kinds
from lemmata.service.proofs import judging, submitting
from lemmata.service.reading import theorems
from lemmata.settings import Engine

router = Routes(tags=["submissions"])


async def _upload(
    theorem_id: Annotated[str, Form(description="An id, or a Lean name.")],
    file: UploadFile,
    proof_type: Annotated[wire.Claim, Form()] = "prove",
    engine: Annotated[Engine | None, Form()] = None,
) -> Callable[[Project], judging.Attempt]:
    """Returns what makes an attempt of the form. That reads the database, so it is called in a thread."""
    content = await file.read()
    return lambda project: judging.prepare(project, theorem_id, content, proof_type, engine)


Upload = Annotated[Callable[[Project], judging.Attempt], Depends(_upload)]


def _attempt(server: Serving, upload: Upload) -> judging.Attempt:
    return upload(server.project)


Attempt = Annotated[judging.Attempt, Depends(_attempt)]


def _in_queue(server: Server, submission: wire.Submission) -> wire.Submission:
    if submission.status != "PENDING":
        return submission
    return replace(submission, queue_position=server.dispatcher.position(submission.id) or 0)


@router.post("/verify")
async def submit(
    server: Serving,
    caller: Caller,
    upload: Upload,
    explanation: Annotated[str | None, Form(max_length=50_000)] = None,
    wait: Wait = 0,
) -> wire.Submission:
    """Stores a file for judging. The same file, sent again, gets the first submission."""

    def enqueue() -> tuple[str, bool, wire.Submission | None]:
        attempt = upload(server.project)
        with server.dispatcher.limit.admission(caller) as admit:
            submission, is_new = submitting.enqueue(server.project, caller.id, attempt, explanation, admit)
            try:
                # Without `wait` the protocol answers `PENDING`, however quick the verdict is.
                return submission.uid, is_new, None if wait else theorems.submission(server.project, submission.uid)
            finally:
                if is_new:
                    server.dispatcher.start(kinds.for_submission(server.project, submission))

    uid, is_new, at_first = await run_in_threadpool(enqueue)
    shown = await run_in_threadpool(_in_queue, server, at_first) if at_first else await verdict(server, uid, wait)
    return replace(shown, duplicate=not is_new)


@router.post("/check")
async def check(
    server: Serving, caller: Caller, request: Request, attempt: Attempt, job_id: jobs.JobId = None
) -> wire.Check:
    """The verdict that a file would get, with the goal at each `sorry`. Nothing is recorded."""
    job = kinds.for_check(server.project, caller.id, attempt)
    return await jobs.run_check(server, request, job, attempt.blank(wire.Check), job_id)


@router.get("/verify")
@router.get("/submissions/{submission_id}")
async def verdict(server: Serving, submission_id: str, wait: Wait = 0) -> wire.Submission:
    job = server.dispatcher.find(submission_id)
    await server.dispatcher.wait([submission_id], wait)
    if job and isinstance(job.result, wire.Submission):
        return theorems.with_ledger_warnings(server.project, job.result)
    return await run_in_threadpool(lambda: _in_queue(server, theorems.submission(server.project, submission_id)))


@router.get("/submissions")
def own_submissions(
    server: Serving,
    caller: Caller,
    page: Annotated[int, Query(ge=1, le=10**6)] = 1,
    limit: Limit = 100,
    offset: Offset = 0,
) -> wire.OwnSubmissions:
    """The caller's own, newest first."""
    found = theorems.own_submissions(server.project, caller, limit, offset + (page - 1) * limit)
    return replace(found, submissions=[_in_queue(server, submission) for submission in found.submissions])


@router.get("/submissions/{submission_id}/solution")
def solution(server: Serving, submission_id: str) -> wire.Solution:
    return theorems.solution(server.project, submission_id)

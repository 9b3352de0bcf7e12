import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import Depends, Form, Query, UploadFile
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.server.context import Caller, Full, Limit, Offset, Server, Serving, Wait
from lemmata.server.jobs import ShortJob
from lemmata.server.lazy_routes import Routes
from lemmata.service.core.project import Project
from lemmata.service.proofs import judging, questions, submitting
from lemmata.service.reading import theorems
from lemmata.service.types import Submission
from lemmata.settings import Engine
from lemmata.wire.truncation import cut

_INTAKE = ThreadPoolExecutor(40, thread_name_prefix="intake")
"""As many threads as FastAPI's pool has. Handing work to these costs half as much."""
router = Routes(tags=["submissions"])


async def _upload(
    theorem_id: Annotated[str, Form(description="An id, or a Lean name.")],
    file: UploadFile,
    proof_type: Annotated[wire.Intent, Form()] = "prove",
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
    full: Full = False,
) -> wire.Submission:
    """Stores a file for judging. The same file, sent again, gets the first submission."""

    def enqueue() -> tuple[Submission, bool]:
        admit = partial(server.project.limits.admit_job, caller)
        return submitting.enqueue(server.project, caller.id, upload(server.project), explanation, admit)

    row, is_new = await asyncio.get_running_loop().run_in_executor(_INTAKE, enqueue)
    if wait or not is_new:
        shown = await _awaited(server, row.uid, wait)
    else:  # the protocol answers `PENDING`, however quick the verdict is
        shown = await run_in_threadpool(lambda: _in_queue(server, theorems.as_stored(server.project, row)))
    return cut(shown if is_new else replace(shown, duplicate=True), full)


@router.post("/check")
async def check(
    server: Serving,
    caller: Caller,
    job: ShortJob,
    attempt: Attempt,
    at: Annotated[str | None, Form(description="`LINE` or `LINE:COLUMN`: `goals` are then those there.")] = None,
    full: Full = False,
) -> wire.Check:
    """Returns the verdict that a file would get, with the goal at each `sorry`. Nothing is recorded."""
    attempt = replace(attempt, question=questions.question_of(caller.id, at, attempt.content))
    work = partial(judging.check, server.project, attempt)
    for_worker = partial(attempt.request, server.project.settings)
    return cut(await job.run_check("check", work, attempt.blank(wire.Check), for_worker=for_worker), full)


@router.get("/verify")
@router.get("/submissions/{submission_id}")
async def verdict(server: Serving, submission_id: str, wait: Wait = 0, full: Full = False) -> wire.Submission:
    return cut(await _awaited(server, submission_id, wait), full)


async def _awaited(server: Server, submission_id: str, wait: float) -> wire.Submission:
    """Returns a submission once it has a verdict, or after `wait` seconds."""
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
    full: Full = False,
) -> wire.OwnSubmissions:
    """Lists the caller's own submissions, newest first."""
    found = theorems.own_submissions(server.project, caller, limit, offset + (page - 1) * limit)
    return replace(found, submissions=[cut(_in_queue(server, each), full) for each in found.submissions])


@router.get("/submissions/{submission_id}/solution")
def solution(server: Serving, submission_id: str) -> wire.Solution:
    return theorems.solution(server.project, submission_id)

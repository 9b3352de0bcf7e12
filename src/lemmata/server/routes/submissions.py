from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Form, UploadFile
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.server.context import Caller, Serving, Wait
from lemmata.service import judging, submitting, views
from lemmata.settings import Engine

router = APIRouter(tags=["submissions"])


def _attempt(
    server: Serving,
    theorem_id: Annotated[str, Form(description="An id, or a Lean name.")],
    file: UploadFile,
    proof_type: Annotated[wire.Claim, Form()] = "prove",
    engine: Annotated[Engine | None, Form()] = None,
) -> judging.Attempt:
    return judging.prepare(server.project, theorem_id, file.file.read(), proof_type, engine)


Attempt = Annotated[judging.Attempt, Depends(_attempt)]


@router.post("/verify")
async def submit(
    server: Serving,
    caller: Caller,
    attempt: Attempt,
    explanation: Annotated[str | None, Form(max_length=50_000)] = None,
    wait: Wait = 0,
) -> wire.Submission:
    """Stores a file for judging. The same file, sent again, gets the first submission."""

    def enqueue() -> tuple[str, bool]:
        submission, is_new = submitting.enqueue(server.project, caller.id, attempt, explanation)
        if is_new:
            server.dispatcher.judge(submission)
        return submission.uid, is_new

    uid, is_new = await run_in_threadpool(enqueue)
    return replace(await verdict(server, uid, wait), duplicate=not is_new)


@router.post("/check")
async def check(server: Serving, caller: Caller, attempt: Attempt) -> wire.Check:
    """The verdict that a file would get, with the goal at each `sorry`. Nothing is recorded."""
    return await server.dispatcher.run(caller.id, partial(judging.check, server.project, attempt))


@router.get("/verify")
@router.get("/submissions/{submission_id}")
async def verdict(server: Serving, submission_id: str, wait: Wait = 0) -> wire.Submission:
    await server.dispatcher.wait([submission_id], wait)
    return await run_in_threadpool(views.submission, server.project, submission_id)


@router.get("/submissions/{submission_id}/solution")
def solution(server: Serving, submission_id: str) -> wire.Solution:
    return views.solution(server.project, submission_id)

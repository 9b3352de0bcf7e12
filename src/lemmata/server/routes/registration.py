from dataclasses import replace
from typing import Annotated

from fastapi import Query
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.layout import Kind
from lemmata.server.context import ADMIN, Caller, Full, Limit, Offset, Server, Serving, Wait
from lemmata.server.lazy_routes import Routes
from lemmata.service.reading import sources, theorems
from lemmata.service.statements import namesakes, problems, publishing
from lemmata.wire.truncation import cut_job

router = Routes(tags=["publishing"])


def _in_queue(server: Server, found: wire.PublishJobs, full: bool = False) -> wire.PublishJobs:
    def placed(job: wire.PublishJob) -> wire.PublishJob:
        position = server.dispatcher.position(job.id)
        return replace(job, queue_position=position, status="COMPILING" if position == 0 else "PENDING")

    return replace(found, jobs=[placed(job) if job.status == "PENDING" else cut_job(job, full) for job in found.jobs])


@router.post("/submit-problem", status_code=202)
def submit_problem(server: Serving, caller: Caller, body: wire.Problems) -> wire.QueuedProblems:
    return problems.submit_problems(server.project, caller, body)


@router.post("/submit-definition", status_code=202)
def submit_definition(server: Serving, caller: Caller, body: wire.NewDefinition) -> wire.QueuedDefinition:
    return problems.submit_definition(server.project, caller, body)


@router.post("/files", status_code=202)
def upload(server: Serving, caller: Caller, body: wire.Uploads, full: Full = False) -> wire.PublishJobs:
    """Queues statement and definition files, which may import each other in any order."""
    jobs = publishing.enqueue(server.project, caller, [publishing.SentFile.of(file) for file in body.files])
    return _in_queue(server, theorems.publish_jobs(server.project, [job.uid for job in jobs]), full)


@router.get("/files")
def registered_files(server: Serving) -> wire.RegisteredFiles:
    return theorems.registered_files(server.project)


@router.post("/files/restore", dependencies=ADMIN)
def restore(server: Serving) -> wire.Restored:
    return server.project.ledger.restore()


@router.post("/files/rename", dependencies=ADMIN)
def rename(server: Serving, caller: Caller, proofs: bool = True) -> wire.Renamings:
    """Brings back, under new names, what was set aside because another file has its name."""
    return namesakes.keep_both(server.project, server.dispatcher, caller, proofs)


@router.post("/files/set-aside", dependencies=ADMIN)
def set_aside(server: Serving) -> wire.RegisteredFiles:
    """Agrees to setting aside what the checked-out tree lacks."""
    server.project.ledger.agree()
    return theorems.registered_files(server.project)


@router.get("/sources")
def list_sources(server: Serving, theorem_id: str | None = None) -> wire.Sources:
    """Returns the files that an editor needs for a theorem and all that is under it, or for the whole workspace."""
    return sources.listing(server.project, theorem_id)


@router.get("/sources/contents")
def source_contents(server: Serving, name: Annotated[list[str], Query(max_length=200)]) -> wire.Contents:
    return sources.contents(server.project, name)


@router.get("/publish-jobs")
async def publish_jobs(
    server: Serving,
    caller: Caller,
    id: Annotated[list[str], Query(default_factory=list, max_length=200)],
    status: wire.JobStatus | None = None,
    kind: Kind | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
    wait: Wait = 0,
    full: Full = False,
) -> wire.PublishJobs:
    """Lists the jobs with these ids, or else the caller's own, newest first. `wait` waits for all that are listed."""

    def listed() -> wire.PublishJobs:
        if id:
            return theorems.publish_jobs(server.project, id)
        running = server.dispatcher.running()
        return theorems.own_publish_jobs(server.project, caller, kind, status, running, limit, offset)

    if wait:
        await server.dispatcher.wait(id or [job.id for job in (await run_in_threadpool(listed)).jobs], wait)
    return _in_queue(server, await run_in_threadpool(listed), full)


@router.get("/publish-jobs/{job_id}")
async def publish_job(
    server: Serving, caller: Caller, job_id: str, wait: Wait = 0, full: Full = False
) -> wire.PublishJob:
    return (await publish_jobs(server, caller, [job_id], wait=wait, full=full)).jobs[0]

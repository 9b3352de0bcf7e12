from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.server.context import Caller, Serving, Wait
from lemmata.service import publishing, views

router = APIRouter(tags=["publishing"])


@router.post("/files", status_code=202)
def upload(server: Serving, caller: Caller, body: wire.Uploads) -> wire.PublishJobs:
    """Queues statement and definition files, which may import each other in any order."""
    jobs = publishing.enqueue(server.project, caller, body.files)
    uids = [job.uid for job in jobs]
    server.dispatcher.publish(jobs)
    return wire.PublishJobs(views.publish_jobs(server.project, uids), len(uids))


@router.get("/files")
def registered_files(server: Serving) -> wire.RegisteredFiles:
    return wire.RegisteredFiles(server.project.ledger.files(), server.project.ledger.drift())


@router.post("/files/restore")
def restore(server: Serving) -> wire.Restored:
    return server.project.ledger.restore()


@router.get("/publish-jobs")
async def publish_jobs(
    server: Serving, id: Annotated[list[str], Query(max_length=200)], wait: Wait = 0
) -> wire.PublishJobs:
    await server.dispatcher.wait(id, wait)
    return wire.PublishJobs(await run_in_threadpool(views.publish_jobs, server.project, id), len(id))


@router.get("/publish-jobs/{job_id}")
async def publish_job(server: Serving, job_id: str, wait: Wait = 0) -> wire.PublishJob:
    return (await publish_jobs(server, [job_id], wait)).jobs[0]

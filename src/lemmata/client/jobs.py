"""Waiting for a file to be registered."""

from lemmata import wire
from lemmata.client.api import Client
from lemmata.client.calls import WAIT_SECONDS


def settled(client: Client, job: wire.PublishJob, full: bool = False) -> wire.PublishJob:
    while job.status in ("PENDING", "COMPILING") or (full and job.truncated):
        [job] = client.publish_jobs([job.id], wait=WAIT_SECONDS, full=full)
    return job

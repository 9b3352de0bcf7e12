from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer
from rich.console import RenderableType, group

from lemmata import wire
from lemmata.cli.options import Json, Limit, Offset, Url
from lemmata.cli.session import Session
from lemmata.cli.team_views import rest, table
from lemmata.cli.text import counted, plain


def _state(job: wire.Job) -> str:
    if job.state == "running":
        steps = (f"{step.text} {step.done}/{step.total}" if step.total else step.text for step in job.progress)
        return ": ".join(["running", *steps])
    if job.waits_for:
        return f"put off: {job.waits_for}"
    return f"waiting, number {job.queue_position}" if job.queue_position else "waiting"


def _age(job: wire.Job) -> str:
    return str(timedelta(seconds=max(round((datetime.now(UTC) - job.created_at).total_seconds()), 0)))


@group()
def _view(found: wire.Queue) -> Iterator[RenderableType]:
    rows = ((job.id, job.username, job.kind, job.subject, _age(job), _state(job)) for job in found.jobs)
    yield plain(f"{found.running:,} running, {found.waiting:,} waiting.")
    if found.jobs:
        yield table(["id", "who", "kind", "for", "age", "state"], rows, "")
    yield from rest(len(found.jobs), found.running + found.waiting)


def queue(context: typer.Context, limit: Limit = 50, offset: Offset = 0, url: Url = None, json: Json = False) -> None:
    """Show what is running and waiting, and whose it is."""
    session: Session = context.obj
    found = session.client().queue(limit, offset)
    session.print(found, lambda _: _view(found))


def cancel(
    context: typer.Context,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="As `lemmata queue` shows it.")] = None,
    agent: Annotated[
        str, typer.Option(metavar="NAME", help="Cancel all the work of this key or agent. With an ID: act as it.")
    ] = "",
    url: Url = None,
    json: Json = False,
) -> None:
    """End work that is waiting or running. It ends as ERROR, and may be sent again."""
    session: Session = context.obj
    client = session.client()
    if ids and agent:
        client.transport.agent, agent = agent, ""
    jobs = client.cancel(*ids or (), agent=agent)
    session.print(wire.Cancelled(jobs), lambda _: plain(f"Cancelled {counted(len(jobs), 'job')}."))

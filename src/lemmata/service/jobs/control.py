"""`queue` and `cancel`: shows jobs, and decides whose a caller may cancel."""

import time
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta

from lemmata import activity, wire
from lemmata.errors import BadInput, Forbidden, NotFound
from lemmata.server_paths import for_caller
from lemmata.service.core.project import Project
from lemmata.service.jobs.dispatcher import Dispatcher
from lemmata.service.jobs.job import Job
from lemmata.store import job_queries, queries, team_queries
from lemmata.store.tables import User, now

_STORED = ("submission", "publish", "task")


def _listed(dispatcher: Dispatcher) -> list[Job]:
    return [job for job in dispatcher.unfinished() if job.kind != "step"]


def _reason(job: Job, is_done: bool, stored_errors: Mapping[str, str]) -> str:
    """Returns why a job ends as ERROR, if it does. A result that came before its `ending` stands."""
    if not job.ending:
        return ""
    if is_done and job.kind in _STORED:
        return stored_errors.get(job.uid, "")
    return "" if is_done and not (job.fail or job.error) else job.ending.reason


def _state(job: Job, reason: str, started: Collection[str]) -> wire.JobState:
    if job.done.done():
        return "error" if reason or job.error else "done"
    return "running" if job.uid in started else "waiting"


def shown(project: Project, dispatcher: Dispatcher, jobs: Sequence[Job], started: Collection[str]) -> list[wire.Job]:
    done = {job for job in jobs if job.done.done()}  # before the rows are read
    with project.database.reading() as session:
        authors = queries.by_ids(session, User, {job.author for job in jobs})
        subjects = job_queries.subjects(session, [job.uid for job in jobs if job.fail and not job.subject])
        errors = job_queries.errors(session, [job.uid for job in done if job.ending])
    reasons = {job.uid: _reason(job, job in done, errors) for job in jobs}
    activities = activity.running()
    return [
        wire.Job(
            id=job.uid,
            kind=job.kind,
            subject=subjects.get(job.uid, job.subject),
            username=authors[job.author].username,
            state=_state(job, reasons[job.uid], started),
            created_at=now() - timedelta(seconds=time.monotonic() - job.queued_at),
            queue_position=0 if job.uid in started else dispatcher.position(job.uid),
            waits_for="" if job.uid in started else for_caller(job.postponed_by),
            progress=[wire.Progress(each.text, each.done, each.total) for each in activities if each.job == job.uid],
            reason=reasons[job.uid],
        )
        for job in jobs
    ]


def queue(project: Project, dispatcher: Dispatcher, limit: int, offset: int) -> wire.Queue:
    started = dispatcher.started()
    jobs = sorted(_listed(dispatcher), key=lambda job: job.uid not in started)
    running = sum(job.uid in started for job in jobs)
    return wire.Queue(running, len(jobs) - running, shown(project, dispatcher, jobs[offset : offset + limit], started))


def _covers(project: Project, account: int, author: int) -> bool:
    """Returns whether the author is that account, or an agent that uses its key."""
    return account in (author, project.agents.share_of(author))


def _account_named(project: Project, caller: User, name: str) -> User:
    """Finds an account: by a key's name or a full one, such as `ada (prover)`, or else among the agents."""
    with project.database.reading() as session:
        if account := team_queries.user_named(session, name):
            return account
        agents = [agent for agent in team_queries.agents(session) if agent.agent == name]
    agents = [agent for agent in agents if agent.parent_id == (caller.parent_id or caller.id)] or agents
    if not agents:
        raise NotFound(f"There is no key or agent named `{name[:200]}`. `lemmata queue` shows whose jobs there are.")
    if len(agents) > 1:
        raise BadInput(f"Several agents have that name. Give one of: {', '.join(a.username for a in agents[:20])}.")
    return agents[0]


def cancel(project: Project, dispatcher: Dispatcher, caller: User, request: wire.Cancel) -> list[Job]:
    """Returns the jobs that were named, which may take a moment to end."""
    if bool(request.ids) == bool(request.agent):
        raise BadInput("Give the id of a job, or the name of an agent, and not both.")
    if request.agent:
        account = _account_named(project, caller, request.agent)
        jobs = [job for job in _listed(dispatcher) if _covers(project, account.id, job.author)]
        authors = {account.id}
    else:
        ids = set(request.ids)
        if not (jobs := [job for job in _listed(dispatcher) if job.uid in ids]):
            raise NotFound(f"No job `{request.ids[0][:200]}` is waiting or running. `lemmata queue` lists them.")
        authors = {job.author for job in jobs}
    if not (caller.is_admin or all(_covers(project, caller.id, author) for author in authors)):
        raise Forbidden("That work is someone else's. Only its author or an admin may cancel it.")
    dispatcher.cancel(jobs)
    return jobs


def cancel_for_revoked(project: Project, dispatcher: Dispatcher, names: Collection[str]) -> list[Job]:
    """Cancels the work of those of these names that have no key left. The owner needs none."""
    with project.database.reading() as session:
        keys = [(key, user) for key, user in team_queries.keys(session) if user.username in names]
    keyless = {user.id for _, user in keys} - {user.id for key, user in keys if not key.revoked_at} - {project.owner.id}
    jobs = [job for job in _listed(dispatcher) if job.share in keyless]
    dispatcher.cancel(jobs)
    return jobs

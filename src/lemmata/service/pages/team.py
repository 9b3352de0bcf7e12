"""Who is working on what, and what each person and agent has achieved."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from lemmata import wire
from lemmata.service.core.agents import label
from lemmata.service.core.project import Project
from lemmata.service.team import claims
from lemmata.store import page_queries, queries
from lemmata.store.tables import User

LISTED = 100
_LEAN_PHASES = ("import", "elaborate", "export", "judge", "try", "lift")
_ALL = 2**31 - 1


@dataclass
class Member:
    name: str
    claims: list[wire.LeafClaim] = field(default_factory=list)
    jobs: list[wire.Job] = field(default_factory=list)
    verdicts: Counter[str] = field(default_factory=Counter)
    task_results: Counter[str] = field(default_factory=Counter)
    submission_seconds: float = 0
    check_seconds: float = 0
    last_submission: datetime | None = None

    @property
    def rejected(self) -> int:
        return sum(self.verdicts[verdict] for verdict in wire.REJECTING)

    def submitted(self, at: datetime) -> None:
        self.last_submission = max(at, self.last_submission or at)


@dataclass(frozen=True)
class TeamPage:
    members: list[Member]
    total: int
    at_work: int
    number: int

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.total / LISTED))


def team_page(
    project: Project, jobs: Iterable[wire.Job], check_timings: Mapping[tuple[int, str], float], number: int
) -> TeamPage:
    """Returns the members by name, those with a claim or a job first. `check_timings` is by account and phase."""
    members: dict[str, Member] = {}

    def member(name: str) -> Member:
        return members.setdefault(name, Member(name))

    with project.reading() as session:
        proofs = page_queries.results_by_author(session, _LEAN_PHASES)
        tasks = page_queries.task_results_by_author(session)
        accounts = queries.by_ids(session, User, {row[0] for row in (*proofs, *tasks, *check_timings)})
    by_account = {id: member(account.username) for id, account in accounts.items()}
    for author, verdict, count, milliseconds, last in proofs:
        by_account[author].verdicts[verdict] = count
        by_account[author].submission_seconds += milliseconds / 1000
        by_account[author].submitted(last)
    for author, result, count, last in tasks:
        by_account[author].task_results[result] = count
        by_account[author].submitted(last)
    for (author, phase), milliseconds in check_timings.items():
        if phase in _LEAN_PHASES:
            by_account[author].check_seconds += milliseconds / 1000
    for claim in claims.listing(project, None, _ALL, 0).claims:
        member(label(claim.username, claim.agent)).claims.append(claim)
    for job in jobs:
        member(job.username).jobs.append(job)
    ranked = sorted(members.values(), key=lambda it: (not (it.claims or it.jobs), it.name))
    at_work = sum(bool(it.claims or it.jobs) for it in ranked)
    return TeamPage(ranked[(number - 1) * LISTED : number * LISTED], len(ranked), at_work, number)

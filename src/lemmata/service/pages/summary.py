"""The pages about many theorems: the overview, the frontier, and where the graph starts."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import msgspec
from sqlmodel import Session

from lemmata import wire
from lemmata.graph import Status
from lemmata.lean.releases import version_in
from lemmata.lean.toolchain import pin_of
from lemmata.service.core.project import Project
from lemmata.service.pages import labels
from lemmata.service.reading import theorems
from lemmata.service.team import claims, discussion
from lemmata.store import page_queries, queries, team_queries
from lemmata.store.frontier import Frontier, Record
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module
from lemmata.wire.pages import Label

_LISTED = 8
_POINTS = 200
_CLAIMS_LISTED = 100
LEAVES_LISTED = 100

Series = list[tuple[datetime, int]]


@dataclass(frozen=True)
class Goal:
    theorem: Label
    mission: str
    description: str


@dataclass(frozen=True, kw_only=True)
class Overview:
    lean_version: str
    goals: list[Goal]
    tally: Counter[str]
    """How many theorems are `proved`, `disproved`, `conditional` and `open`."""
    stated: Series
    proved: Series
    queue: list[wire.Submission]
    queued: int
    registering: int
    stale: int
    verdicts: list[wire.Submission]
    comments: list[wire.Comment]
    audit: wire.Certificate | None


@dataclass(frozen=True, kw_only=True)
class FrontierPage:
    root: Label | None
    page: int
    total: int
    leaves: list[tuple[Label, Record]]
    claims: list[wire.LeafClaim]
    claimed: int

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.total / LEAVES_LISTED))


def goals(session: Session, root: Module | None) -> list[Goal]:
    """Returns the missions, and then the theorems that have been broken down and that nothing uses."""
    missions = team_queries.missions_rooted_at(session, root.id) if root else session.exec(team_queries.missions())
    said = {mission.theorem_id: (mission.name, mission.description) for mission in missions}
    others = [root] if root else queries.roots(session, _LISTED)
    ids = list(dict.fromkeys([*said, *(row.id for row in others if root or not row.deprecated_at)]))[:_LISTED]
    return [Goal(label, *said.get(id, ("", ""))) for id, label in zip(ids, labels.in_order(session, ids), strict=True)]


def graph_start(session: Session, root: Module | None) -> list[Label]:
    if found := goals(session, root):
        return [goal.theorem for goal in found]
    return labels.labels(session, session.exec(queries.discoverable("problem").limit(3 * _LISTED)).all())


def overview(project: Project, session: Session, root: Module | None) -> Overview:
    id, tally = root.id if root else None, Counter[str]()
    for status, sketched, count in page_queries.tally(session, id):
        tally["conditional" if sketched and status == Status.OPEN else status.lower()] += count
    step = tally.total() // _POINTS + 1
    queue, queued = queries.page(session, page_queries.pending(id), _LISTED, 0)
    audit = page_queries.last_audit(session, root.name if root else None)
    return Overview(
        lean_version=version_in(pin_of(project.workspace.root)),
        goals=goals(session, root),
        tally=tally,
        stated=page_queries.stated_over_time(session, id, step),
        proved=page_queries.proved_over_time(session, id, step),
        queue=theorems.submissions(session, queue),
        queued=queued,
        registering=page_queries.count_pending_jobs(session),
        stale=queries.count_stale(session),
        verdicts=theorems.submissions(session, session.exec(page_queries.judged(id).limit(_LISTED)).all()),
        comments=discussion.shown(session, session.exec(page_queries.comments(id).limit(_LISTED // 2)).all()),
        audit=msgspec.convert(audit.certificate, wire.Certificate) if audit else None,
    )


def frontier(session: Session, root: Module | None, page: int) -> FrontierPage:
    offset = (page - 1) * LEAVES_LISTED
    if root:
        found, total = GraphStore(session).leaves(root.id, LEAVES_LISTED, offset)
        ids = [leaf.theorem for leaf in found]
    else:
        ids, total = page_queries.leaves(session, LEAVES_LISTED, offset)
    records = Frontier(session, None).records(ids)
    held, claimed = queries.page(session, page_queries.claims(root.id if root else None), _CLAIMS_LISTED, 0)
    return FrontierPage(
        root=labels.labels(session, [root])[0] if root else None,
        page=page,
        total=total,
        leaves=[(label, records[id]) for id, label in zip(ids, labels.in_order(session, ids), strict=True)],
        claims=claims.shown(session, held),
        claimed=claimed,
    )

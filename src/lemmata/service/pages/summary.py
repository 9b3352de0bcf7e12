"""The pages about many theorems: the overview, the frontier, and where the graph starts."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec
from sqlmodel import Session, col

from lemmata import wire
from lemmata.graph import Status
from lemmata.lean.releases import version_in
from lemmata.lean.toolchain import pin_of
from lemmata.service.core.project import Project
from lemmata.service.pages import labels, notes
from lemmata.service.reading import theorems
from lemmata.service.team import claims
from lemmata.store import page_queries, queries, team_queries
from lemmata.store.frontier import Frontier, Record
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Audit, Module
from lemmata.wire.pages import Label

LISTED = 8
_POINTS = 200
CLAIMS_LISTED = 100
LEAVES_LISTED = 100

Series = list[tuple[datetime, int]]


@dataclass(frozen=True)
class Goal:
    theorem: Label
    mission: str
    description: str


@dataclass(frozen=True)
class Start:
    """The theorems that the graph starts from."""

    theorems: list[Label]
    total: int
    """How many there would be if none were left out."""
    are_goals: bool = True


@dataclass(frozen=True, kw_only=True)
class Overview:
    lean_version: str
    goals: list[Goal]
    total_goals: int
    tally: Counter[str]
    """How many theorems are `proved`, `disproved`, `conditional` and `open`."""
    stated: Series
    proved: Series
    queue: list[wire.Submission]
    queued: int
    registering: int
    stale: int
    verdicts: list[wire.Submission]
    discussion: notes.Discussion
    audit: wire.Certificate | None
    since_audit: str
    """What has happened to the audited theorem that the certificate no longer describes, if anything."""


@dataclass(frozen=True, kw_only=True)
class FrontierPage:
    root: Label | None
    page: int
    total: int
    leaves: list[tuple[Label, Record]]
    claims: list[wire.LeafClaim]
    claimed: int
    claims_before: int

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.total / LEAVES_LISTED))


def goal_ids(session: Session, root: Module | None) -> list[int]:
    """Returns the missions' theorems, and then those that have been broken down and that nothing uses."""
    if root:
        return [root.id]
    missions = (mission.theorem_id for mission in session.exec(team_queries.missions()))
    return list(dict.fromkeys([*missions, *page_queries.root_ids(session)]))


def goals(session: Session, ids: Sequence[int]) -> list[Goal]:
    missions = team_queries.missions_rooted_among(session, ids)
    said = {mission.theorem_id: (mission.name, mission.description) for mission in missions}
    return [Goal(label, *said.get(id, ("", ""))) for id, label in zip(ids, labels.in_order(session, ids), strict=True)]


def graph_start(session: Session, root: Module | None) -> Start:
    if ids := goal_ids(session, root):
        return Start(labels.in_order(session, ids[:LISTED]), len(ids))
    rows, total = queries.page(session, queries.discoverable("problem").order_by(col(Module.id)), 3 * LISTED, 0)
    return Start(labels.labels(session, rows), total, are_goals=False)


def foremost_goals(session: Session, root: Module | None) -> list[Label]:
    """Returns the missions' theorems and those that the graph starts from. There may be thousands of other goals."""
    missions = [mission.theorem_id for mission in session.exec(team_queries.missions())]
    return labels.in_order(session, missions) + graph_start(session, root).theorems


def _since_audit(session: Session, audit: Audit, certificate: wire.Certificate) -> str:
    """Returns why an audit that passed no longer speaks for its theorem, or for a goal that it verified."""
    if not certificate.passed:
        return ""
    is_of_one = bool(certificate.theorem_name)
    names = [certificate.theorem_name] if is_of_one else [goal.name for goal in certificate.goals if goal.verified]
    which, was_verified = ("The theorem", certificate.verified) if is_of_one else ("A goal", True)
    rows = [row for name in names if (row := queries.find_module(session, name)) and not row.withdrawn_at]
    if len(rows) < len(names):
        return f"{which} is no longer in the workspace."
    for row, theorem in zip(rows, labels.labels(session, rows), strict=True):
        if row.version > 1 and row.created_at > audit.created_at:
            return f"{which} has been restated since."
        if was_verified and theorem.status == "Open":
            return f"{which} is Open again."
        if theorem.conflict or theorem.state == "stale" or (was_verified and theorem.state != "verified"):
            return f"What {which.lower()} rests on has changed since."
    return ""


def overview(project: Project, session: Session, root: Module | None) -> Overview:
    id, tally = root.id if root else None, Counter[str]()
    for status, sketched, count in page_queries.tally(session, id):
        tally["conditional" if sketched and status == Status.OPEN else status.lower()] += count
    step = tally.total() // _POINTS + 1
    queue, queued = queries.page(session, page_queries.pending(id), LISTED, 0)
    audit = page_queries.last_audit(session, root.name if root else None)
    certificate = msgspec.convert(audit.certificate, wire.Certificate) if audit else None
    ids = goal_ids(session, root)
    return Overview(
        lean_version=version_in(pin_of(project.workspace.root)),
        goals=goals(session, ids[:LISTED]),
        total_goals=len(ids),
        tally=tally,
        stated=page_queries.stated_over_time(session, id, step),
        proved=page_queries.proved_over_time(session, id, step),
        queue=theorems.submissions(session, queue),
        queued=queued,
        registering=page_queries.count_pending_jobs(session),
        stale=queries.count_stale(session),
        verdicts=theorems.submissions(session, session.exec(page_queries.judged(id).limit(LISTED)).all()),
        discussion=notes.threads(session, page_queries.comments(id), LISTED // 2, with_replies=False),
        audit=certificate,
        since_audit=_since_audit(session, audit, certificate) if audit and certificate else "",
    )


def frontier(session: Session, root: Module | None, page: int, claims_shown: range) -> FrontierPage:
    """Returns a page of the leaves, and those of the claims whose places are in `claims_shown`."""
    offset = (page - 1) * LEAVES_LISTED
    if root:
        found, total = GraphStore(session).leaves(root.id, LEAVES_LISTED, offset)
        ids = [leaf.theorem for leaf in found]
    else:
        ids, total = page_queries.leaves(session, LEAVES_LISTED, offset)
    records = Frontier(session, None).records(ids)
    held, claimed = queries.page(
        session, page_queries.claims(root.id if root else None), len(claims_shown), claims_shown.start
    )
    return FrontierPage(
        root=labels.labels(session, [root])[0] if root else None,
        page=page,
        total=total,
        leaves=[(label, records[id]) for id, label in zip(ids, labels.in_order(session, ids), strict=True)],
        claims=claims.shown(session, held),
        claimed=claimed,
        claims_before=claims_shown.start,
    )

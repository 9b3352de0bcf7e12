"""Theorems as they are listed and drawn."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from sqlmodel import Session

from lemmata.graph import Status
from lemmata.service.core import agents
from lemmata.service.core.project import Project
from lemmata.service.reading import theorems
from lemmata.store import page_queries, queries, team_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module
from lemmata.wire.pages import Branch, Label, Vertex

_ALARMS_NAMED = 20


def labels(session: Session, rows: Sequence[Module]) -> list[Label]:
    ids = [row.id for row in rows if row.kind == "problem"]
    nodes, claims = GraphStore(session).theorems(ids), page_queries.claims_on(session, ids)
    people, states = theorems.authors(session, claims), theorems.states(session, rows, nodes)
    holders = {claim.theorem_id: agents.label(people[claim.author_id].username, claim.agent) for claim in claims}
    flagged = {flag.theorem_id for flag in team_queries.open_flags(session, [row.id for row in rows])}

    def label(row: Module) -> Label:
        node = nodes.get(row.id)
        return Label(
            theorem_id=row.uid,
            theorem_name=row.name,
            theorem_title=row.title,
            natural_language_statement=row.prose,
            type=row.type,
            status=node.status.value if node else "Definition",
            state=states[row.id],
            conflict=node is not None and node.conflict,
            closability=node.closability if node else 0,
            deprecated=row.deprecated_at is not None,
            claimed_by=holders.get(row.id),
            flagged=row.id in flagged,
        )

    return [label(row) for row in rows]


def by_uids(session: Session, uids: Collection[str]) -> dict[str, Label]:
    return {label.theorem_id: label for label in labels(session, queries.by_uids(session, Module, uids))}


def in_order(session: Session, ids: Sequence[int]) -> list[Label]:
    rows = queries.by_ids(session, Module, ids)
    return labels(session, [rows[id] for id in ids])


def alarms(session: Session) -> tuple[list[Label], int]:
    """Returns the first theorems that are both Proved and Disproved, and how many there are."""
    conflicts = GraphStore(session).conflicts()
    return in_order(session, conflicts[:_ALARMS_NAMED]), len(conflicts)


def _open_first(sketches: Sequence[Branch], statuses: Mapping[str, Status]) -> list[str]:
    counting = {child for sketch in sketches if sketch.counts for child in sketch.children}
    children = dict.fromkeys(child for sketch in sketches for child in sketch.children)
    return sorted(children, key=lambda child: (child not in counting, statuses[child] == Status.PROVED))


def vertices(session: Session, rows: Sequence[Module]) -> list[Vertex]:
    ids = [row.id for row in rows]
    sketches, parents = defaultdict[int, list[Branch]](list), defaultdict[int, dict[str, None]](dict)
    statuses: dict[str, Status] = {}
    for sketch, group in groupby(page_queries.branches(session, ids), key=lambda row: row[:-2]):
        parent, live, circular, stale, uid, status, proof_type = sketch
        children = {row.child: row.child_status for row in group}
        statuses |= children
        sketches[parent].append(
            Branch(
                submission_id=uid,
                status=status,
                proof_type=proof_type,
                live=live,
                circular=circular,
                stale=stale,
                children=list(children),
            )
        )
    for child, uid in page_queries.parents(session, ids):
        parents[child][uid] = None
    return [
        Vertex(label, sketches[id], list(parents[id]), _open_first(sketches[id], statuses))
        for id, label in zip(ids, labels(session, rows), strict=True)
    ]


def vertices_named(project: Project, uids: Collection[str]) -> list[Vertex]:
    """Returns the vertices of those of these UUIDs that are statements, and not withdrawn."""
    with project.reading() as session:
        rows = queries.by_uids(session, Module, uids)
        return vertices(session, [row for row in rows if row.kind == "problem" and not row.withdrawn_at])


def vertices_of_all(session: Session, rows: Sequence[Module]) -> list[Vertex]:
    """Returns the vertices of these rows, without any parent that is not among them."""
    uids = {row.uid for row in rows}
    return [
        replace(vertex, parents=[parent for parent in vertex.parents if parent in uids])
        for chunk in queries.chunks(rows)
        for vertex in vertices(session, chunk)
    ]


def whole_graph(project: Project, reference: str | None) -> list[Vertex]:
    with project.reading() as session:
        rows = page_queries.standing(session, project.theorem(session, reference).id if reference else None)
        return vertices_of_all(session, [row for row in rows if row.kind == "problem"])

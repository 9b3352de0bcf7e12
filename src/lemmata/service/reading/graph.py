"""Reads the graph around one theorem."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session

from lemmata import wire
from lemmata.graph import SketchState, TheoremState
from lemmata.graph.survey import sketches_under
from lemmata.graph.tasks import reached
from lemmata.layout import DEFINITION_PREFIX
from lemmata.lean.lakefile import mathlib_revision
from lemmata.service.core.project import Project
from lemmata.service.reading.theorems import conflicts, reviews_of
from lemmata.store import queries
from lemmata.store.frontier import Frontier
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission

_MAX_SKETCHES = 2000
_WORTH_WATCHING = 200
"""From this many leaves on, an index of them is quicker than a walk."""


@dataclass(frozen=True)
class _Surroundings:
    modules: dict[int, Module]
    nodes: dict[int, TheoremState]
    submissions: dict[int, Submission]

    @classmethod
    def of(cls, session: Session, root: Module, sketches: Sequence[SketchState]) -> "_Surroundings":
        ids = {root.id, *(child for sketch in sketches for child in (sketch.parent, *sketch.children))}
        submissions = queries.by_ids(session, Submission, [sketch.id for sketch in sketches])
        return cls(queries.by_ids(session, Module, ids), GraphStore(session).theorems(ids), submissions)


def leaves(project: Project, reference: str, limit: int, offset: int) -> wire.Leaves:
    with project.reading() as session:
        root, graph = project.theorem(session, reference), GraphStore(session)
        page, total = graph.leaves(root.id, limit, offset)
        modules = queries.by_ids(session, Module, [leaf.theorem for leaf in page])
        found = [wire.Leaf(modules[id].uid, modules[id].name, "Open", closability) for id, closability in page]
        result = wire.Leaves(root.uid, found, total, conflicts(session))
        watch = total >= _WORTH_WATCHING and not graph.is_watched(root.id)
    if watch:
        with project.database.writing() as session:
            GraphStore(session).watch(root.id)
    return result


def all_leaves(project: Project, limit: int, offset: int) -> wire.Leaves:
    """Returns the leaves of the whole workspace, without deprecated statements and old versions."""
    with project.reading() as session:
        page, total = Frontier(session, None).page(limit, offset)
        modules = queries.by_ids(session, Module, [leaf.theorem for leaf in page])
        found = [wire.Leaf(modules[id].uid, modules[id].name, "Open", closability) for id, closability in page]
        return wire.Leaves("", found, total, conflicts(session))


def sketches_of(
    session: Session, root: Module, with_definitions: bool = False, mathlib_rev: str = ""
) -> list[wire.Decomposition]:
    sketches = [sketch for sketch in GraphStore(session).sketches_of(root.id) if sketch.children]
    near = _Surroundings.of(session, root, sketches)

    def listed(module: Module, status: wire.ModuleStatus, ordinal: int, **names: str) -> wire.Child:
        return wire.Child(
            status=status, ordinal=ordinal, deprecated_at=module.deprecated_at, mathlib_rev=mathlib_rev, **names
        )

    def children(sketch: SketchState) -> list[wire.Child]:
        statements = []
        for n, id in enumerate(sketch.children):
            child = near.modules[id]
            status: wire.ModuleStatus = near.nodes[id].status.value
            statements.append(listed(child, status, n, theorem_id=child.uid, theorem_name=child.name))
        imports = near.submissions[sketch.id].details.get("imports", []) if with_definitions else []
        definitions = [name for name in dict.fromkeys(imports) if name.startswith(DEFINITION_PREFIX)]
        return statements + [
            listed(module, "Definition", n, definition_id=module.uid, definition_name=module.name)
            for n, module in enumerate(queries.modules_named(session, definitions), start=len(statements))
        ]

    return [
        wire.Decomposition(
            submission_id=submission.uid,
            status=submission.status,
            proof_type=submission.proof_type,
            live=sketch.live,
            circular=sketch.circular,
            stale=sketch.stale,
            children=children(sketch),
        )
        for sketch in sketches
        if not sketch.deprecated and (submission := near.submissions[sketch.id]).stale_reason != "superseded"
    ]


def decompositions(project: Project, reference: str) -> wire.Decompositions:
    with project.reading() as session:
        root, revision = project.theorem(session, reference), mathlib_revision(project.workspace.root)
        return wire.Decompositions(sketches_of(session, root, with_definitions=True, mathlib_rev=revision))


def _leading_to(root: int, sketches: Sequence[SketchState]) -> list[SketchState]:
    """Returns those of these sketches from which the theorem can be reached through them."""
    parents = defaultdict[int, list[int]](list)
    for sketch in sketches:
        for child in sketch.children:
            parents[child].append(sketch.parent)
    above = set(reached([root], parents.__getitem__))
    return [sketch for sketch in sketches if not above.isdisjoint(sketch.children)]


def graph(project: Project, reference: str, depth: int, direction: wire.Direction = "children") -> wire.Graph:
    with project.reading() as session:
        root = project.theorem(session, reference)
        store, is_up = GraphStore(session), direction == "parents"
        found, cut = (store.ancestors if is_up else store.descendants)(root.id, depth, _MAX_SKETCHES)
        outdated = queries.superseded_among(session, [sketch.id for sketch in found if sketch.stale])
        drawn = [each for each in found if not (each.deprecated or each.id in outdated)]
        sketches = _leading_to(root.id, drawn) if is_up else sketches_under(root.id, drawn)
        near, alarms = _Surroundings.of(session, root, sketches), conflicts(session)
        audits = reviews_of(session, near.modules)
    nodes = [
        wire.GraphNode(
            node_type="theorem",
            theorem_id=module.uid,
            theorem_name=module.name,
            theorem_title=module.title,
            audits=audits[id],
            deprecated_at=module.deprecated_at,
            status=near.nodes[id].status.value,
            closability=near.nodes[id].closability,
        )
        for id, module in sorted(near.modules.items(), key=lambda item: (item[0] != root.id, item[0]))
    ]
    edges = []
    for sketch in sketches:
        submission, parent = near.submissions[sketch.id], near.modules[sketch.parent]
        nodes.append(
            wire.GraphNode(
                node_type="sketch",
                submission_id=submission.uid,
                parent_theorem_id=parent.uid,
                status=submission.status,
                proof_type=submission.proof_type,
                live=sketch.live,
                circular=sketch.circular,
                stale=sketch.stale,
            )
        )
        edges += [wire.GraphEdge(near.modules[child].uid, f"sketch-{submission.uid}") for child in sketch.children]
        edges.append(wire.GraphEdge(f"sketch-{submission.uid}", parent.uid))
    warning = f"The graph goes on. This is cut at depth {depth} or at {_MAX_SKETCHES} sketches." if cut else None
    return wire.Graph(nodes, edges, depth, alarms, warning)

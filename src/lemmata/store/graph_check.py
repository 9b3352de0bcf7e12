"""Works the graph out afresh from the accepted submissions, to compare the tables with it or to rebuild them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import delete, select
from sqlmodel import Session, col

from lemmata.graph import AcceptedSketch, Survey
from lemmata.store import queries
from lemmata.store.frontier import modules, submissions
from lemmata.store.graph_source import circle_links, closure_members, edges, leaf_counts, nodes, reaches, sketches
from lemmata.store.graph_writer import WritableSource
from lemmata.store.tables import Module, Submission, now
from lemmata.store.team_tables import Mission
from lemmata.wire import ACCEPTING

_OF_A_NODE = ("status", "conflict", "live_sketches", "closability")
_OF_A_SKETCH = ("parent", "disproof", "deprecated", "stale", "live", "circular", "complete", "unproved_children")


class Difference(NamedTuple):
    theorem: int
    subject: str
    """What of the theorem's it is."""
    stored: object
    due: object


def _compare(stored: Mapping[Any, Any], due: Mapping[Any, Any]) -> Iterator[tuple[Any, Any, Any]]:
    if stored != due:
        for key in sorted(stored.keys() | due.keys()):
            if stored.get(key) != due.get(key):
                yield key, stored.get(key), due.get(key)


def _by_column(names: tuple[str, ...], stored: Any, due: Any) -> Iterator[tuple[str, object, object]]:
    if stored is None or due is None:
        yield ("row", "none", "one") if stored is None else ("row", "one", "none")
    else:
        yield from ((name, old, new) for name, old, new in zip(names, stored, due, strict=True) if old != new)


class Recomputed:
    """The graph, worked out afresh. It takes from the graph's tables only the sketches' order and the watched roots."""

    def __init__(self, session: Session, orders: Mapping[str, int]) -> None:
        """Works the graph out. `orders` gives, by its file, the place of a sketch that the tables lack."""
        self._session, self._rows = session, session.connection().execute
        standing = modules.c.kind == "problem", modules.c.withdrawn_at.is_(None)
        self._ids: dict[str, int] = dict(self._rows(select(modules.c.module, modules.c.id).where(*standing)).all())
        self._theorems = set(self._ids.values())
        self._verdicts: dict[int, tuple[int, str, str]] = {}
        """The theorem, UUID and status of each submission that is accepted, or says that it is."""
        roots = select(leaf_counts.c.root).union(
            select(col(Mission.theorem_id)).where(col(Mission.deleted_at).is_(None))
        )
        self._roots = self._theorems.intersection(self._rows(roots).scalars())
        self._view = Survey(self._theorems, self._accepted(orders)).in_full(self._roots)

    def _accepted(self, orders: Mapping[str, int]) -> Iterator[AcceptedSketch]:
        query = (
            select(*submissions.c["id", "theorem_id", "uid", "status", "path", "proof_type", "stale_reason"])
            .add_columns(submissions.c.deprecated_at, submissions.c.details["child_modules"], sketches.c.order)
            .select_from(submissions.outerjoin(sketches, sketches.c.id == submissions.c.id))
            .where(submissions.c.path.is_not(None) | submissions.c.status.in_(ACCEPTING))
            .where(submissions.c.stale_reason != "set_aside")
        )
        for id, theorem, uid, status, path, proof_type, stale, deprecated, children, order in self._rows(query):
            self._verdicts[id] = theorem, uid, status
            if path and children is not None and theorem in self._theorems and all(c in self._ids for c in children):
                below = tuple(self._ids[child] for child in children)
                order = orders.get(path, id) if order is None else order
                yield AcceptedSketch(id, theorem, below, proof_type == "disprove", order, bool(deprecated), bool(stale))

    def _due_status(self, submission: int) -> str:
        """Returns the status that a submission should have. With no whole record of its acceptance, it is PENDING."""
        sketch = self._view.sketches.get(submission)
        return "PENDING" if sketch is None else "ACCEPTED" if sketch.complete else "SKETCH_ACCEPTED"

    def _stored(self, table: Any, names: tuple[str, ...]) -> dict[int, tuple[Any, ...]]:
        return {row[0]: row[1:] for row in self._rows(select(table.c.id, *table.c[names]))}

    def _of_nodes(self) -> Iterator[Difference]:
        due = {id: attrgetter(*_OF_A_NODE)(theorem) for id, theorem in self._view.theorems.items()}
        for id, *rows in _compare(self._stored(nodes, _OF_A_NODE), due):
            yield from (Difference(id, *column) for column in _by_column(_OF_A_NODE, *rows))

    def _of_sketches(self) -> Iterator[Difference]:
        stored, names = self._stored(sketches, _OF_A_SKETCH), (*_OF_A_SKETCH, "children")
        children = defaultdict[int, list[int]](list)
        for sketch, child in self._rows(select(edges.c.sketch, edges.c.child).order_by(*edges.primary_key)):
            children[sketch].append(child)
        stored = {id: (*row, tuple(children[id])) for id, row in stored.items()}
        due = {id: attrgetter(*names)(sketch) for id, sketch in self._view.sketches.items()}
        for id, old, new in _compare(stored, due):
            uid = self._verdicts[id][1] if id in self._verdicts else id
            for name, *values in _by_column(names, old, new):
                yield Difference((new or old)[0], f"sketch {uid}: {name}", *values)

    def _of_submissions(self) -> Iterator[Difference]:
        for id, (theorem, uid, status) in sorted(self._verdicts.items()):
            if status != (due := self._due_status(id)):
                yield Difference(theorem, f"submission {uid}: status", status, due)

    def _of_frontiers(self) -> Iterator[Difference]:
        stored = {(root, theorem): tuple(rest) for theorem, root, *rest in self._rows(select(reaches))}
        due, counts = {}, dict.fromkeys(self._roots, 0)
        for id, theorem in self._view.theorems.items():
            for root, uses in self._view.roots_above[id].items():
                due[root, id] = uses, -theorem.closability if theorem.is_leaf else None
                if theorem.is_leaf:
                    counts[root] += 1
        for (root, id), *rows in _compare(stored, due):
            for name, *values in _by_column(("uses", "priority"), *rows):
                yield Difference(id, f"place in the frontier of theorem {root}: {name}", *values)
        for root, *values in _compare(dict(self._rows(select(leaf_counts)).all()), counts):
            yield Difference(root, "number of open leaves", *values)

    def _of_bookkeeping(self) -> Iterator[Difference]:
        """Checks closures, circles and levels. They depend on history, so only what must hold is checked."""
        theorems, stored = self._view.theorems, self._stored(nodes, ("closure", "level"))
        leaves = {stored[id][0]: id for id, theorem in theorems.items() if theorem.is_leaf and id in stored}
        members, due = ({id: set[int]() for id in leaves.values()} for _ in range(2))
        for member, closure in self._rows(select(closure_members)):
            if closure in leaves and (member not in theorems or theorems[member].is_open):
                members[leaves[closure]].add(member)
        for id, theorem in theorems.items():
            if theorem.is_open:
                for closure in self._view.closures_holding[id]:
                    due.setdefault(self._view.closure_owner[closure], set()).add(id)
        for id, *_ in _compare(members, due):
            yield Difference(id, "record of what it would close", "one set of theorems", "another")
        blocked = set(self._rows(select(circle_links.c.blocked)).scalars())
        for sketch in self._view.sketches.values():
            if sketch.circular and sketch.parent not in sketch.children and sketch.id not in blocked:
                yield Difference(sketch.parent, "record of the circle that a sketch would close", "none", "one")
            if sketch.live and sketch.parent in stored:
                level = stored[sketch.parent][1]
                if any(child in stored and stored[child][1] <= level for child in sketch.children):
                    yield Difference(sketch.parent, "level", level, "less than its children's")

    def differences(self) -> Iterator[Difference]:
        for part in (self._of_nodes, self._of_sketches, self._of_submissions, self._of_frontiers, self._of_bookkeeping):
            yield from part()

    def save(self) -> None:
        for table in (leaf_counts, reaches, circle_links, closure_members, edges, sketches, nodes):
            self._rows(delete(table))
        WritableSource(self._session.connection()).save(self._view)
        wrong = defaultdict[str, list[int]](list)
        for id, (_, _, status) in self._verdicts.items():
            if status != (due := self._due_status(id)):
                wrong[due].append(id)
        for due, ids in wrong.items():
            accepted_at = now() if due == "ACCEPTED" else None
            queries.update(self._session, Submission, ids, status=due, accepted_at=accepted_at, updated_at=now())
        queries.update(self._session, Submission, wrong["PENDING"], path=None)
        still_open = [id for id, theorem in self._view.theorems.items() if theorem.is_open]
        queries.update(self._session, Module, still_open, verified=False)

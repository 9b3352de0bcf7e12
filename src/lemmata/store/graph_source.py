"""Reads the graph tables into the objects that the graph algorithms work on."""

from collections.abc import Collection, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, select

from lemmata.graph import SketchState, Status, TheoremState
from lemmata.store.graph_tables import CircleLink, ClosureMember, Edge, LeafCount, Node, Reach, Sketch
from lemmata.store.prepared import OneOf, Prepared, table_of

nodes, sketches, edges, closure_members, circle_links, reaches, leaf_counts = map(
    table_of, (Node, Sketch, Edge, ClosureMember, CircleLink, Reach, LeafCount)
)

IS_LEAF = (nodes.c.live_sketches == 0) & (nodes.c.status == Status.OPEN)

_Rows = Sequence[Any]

_ID = bindparam("id", type_=nodes.c.id.type)


def _select_sketches(condition: ColumnElement[Any]) -> Prepared:
    """Builds a query with one row for each child, in the order of `SketchState`'s fields."""
    return Prepared(
        select(sketches.c.id, sketches.c.parent, edges.c.child)
        .add_columns(*sketches.c["disproof", "order", "deprecated", "stale"])
        .add_columns(*sketches.c["unproved_children", "live", "circular"])
        .select_from(sketches.outerjoin(edges))
        .where(condition)
        .order_by(sketches.c.id, edges.c.ordinal)
    )


_THEOREMS = Prepared(
    select(*nodes.c["id", "closure", "closure_size", "status", "conflict", "live_sketches", "level"])
    .where(OneOf(nodes.c.id, "ids"))
    .order_by(nodes.c.id)
)
_SKETCHES = _select_sketches(OneOf(sketches.c.id, "ids"))
_SKETCHES_OF = _select_sketches(sketches.c.parent == _ID)
_SKETCHES_OF_EACH = _select_sketches(OneOf(sketches.c.parent, "ids"))
_uses = edges.alias("uses")
_SKETCHES_USING = _select_sketches(sketches.c.id.in_(select(_uses.c.sketch).where(_uses.c.child == _ID)))
_CLOSURE_OWNER = Prepared(select(nodes.c.id).where(nodes.c.closure == _ID))
_CLOSURES_HOLDING = Prepared(select(closure_members.c.closure).where(closure_members.c.theorem == _ID))
_BLOCKED_BY = Prepared(select(circle_links.c.blocked).where(circle_links.c.sketch == _ID))
_ROOTS_ABOVE = Prepared(select(reaches.c.root, reaches.c.uses).where(reaches.c.theorem == _ID))


class TableSource:
    """The graph's `Source` over a database connection."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def theorems(self, ids: Collection[int]) -> list[TheoremState]:
        rows = self._rows_for_each(_THEOREMS, ids)
        found = [
            TheoremState(
                id=id,
                closure=closure,
                closure_size=closure_size,
                proved=status is Status.PROVED,
                disproved=status is Status.DISPROVED or conflict,
                live_sketches=live_sketches,
                level=level,
            )
            for id, closure, closure_size, status, conflict, live_sketches, level in rows
        ]
        if missing := set(ids).difference(theorem.id for theorem in found):
            raise LookupError(f"no theorem {min(missing)} in the graph")
        return found

    def sketches(self, ids: Collection[int]) -> list[SketchState]:
        return _as_sketches(self._rows_for_each(_SKETCHES, ids))

    def sketches_of(self, parent: int) -> list[SketchState]:
        return _as_sketches(self._rows(_SKETCHES_OF, parent))

    def sketches_of_each(self, parents: Collection[int]) -> list[SketchState]:
        return _as_sketches(self._rows_for_each(_SKETCHES_OF_EACH, parents))

    def sketches_using(self, child: int) -> list[SketchState]:
        return _as_sketches(self._rows(_SKETCHES_USING, child))

    def closure_owner(self, closure: int) -> int:
        [(owner,)] = self._rows(_CLOSURE_OWNER, closure)
        return int(owner)

    def closures_holding(self, theorem: int) -> set[int]:
        return {closure for (closure,) in self._rows(_CLOSURES_HOLDING, theorem)}

    def blocked_by(self, sketch: int) -> set[int]:
        return {blocked for (blocked,) in self._rows(_BLOCKED_BY, sketch)}

    def roots_above(self, theorem: int) -> dict[int, int]:
        return dict(self._rows(_ROOTS_ABOVE, theorem))

    def _rows(self, query: Prepared, id: int) -> _Rows:
        return query.run(self._connection, id=id)

    def _rows_for_each(self, query: Prepared, ids: Collection[int]) -> _Rows:
        return query.run(self._connection, ids=list(ids)) if ids else []


def _as_sketches(rows: _Rows) -> list[SketchState]:
    found = []
    for _, group in groupby(rows, key=itemgetter(0)):
        rows_of_sketch = list(group)
        id, parent, _, *flags = rows_of_sketch[0]
        children = tuple(row[2] for row in rows_of_sketch if row[2] is not None)
        found.append(SketchState(id, parent, children, *flags))
    return found

"""Saves a view of the graph, by writing the rows that differ from what was read."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, Table, bindparam, case, delete, insert, select, update

from lemmata.graph import SketchState, TheoremState, View
from lemmata.store.graph_source import (
    IS_LEAF,
    TableSource,
    circle_links,
    closure_members,
    edges,
    leaf_counts,
    nodes,
    reaches,
    sketches,
)
from lemmata.store.prepared import Prepared

_Values = tuple[Any, ...]
# Some rows of one table: the values of the other columns, by primary key.
_Rows = dict[_Values, _Values]

_ROWS_PER_BATCH = 10_000


class _TableWriter:
    def __init__(self, table: Table, *, skip: Collection[str] = ()) -> None:
        keys = [column.name for column in table.primary_key]
        self.columns = [column.name for column in table.c if column.name not in (*keys, *skip)]
        self._all_columns = keys + self.columns
        # In an update, a parameter named after a column would be taken as a value to set.
        self._key_parameters = [f"key_{name}" for name in keys]
        same_key = [table.c[name] == bindparam(f"key_{name}") for name in keys]
        self._insert = Prepared(insert(table), self._all_columns)
        self._update = Prepared(update(table).where(*same_key), self.columns)
        self._delete = Prepared(delete(table).where(*same_key))

    def write(self, connection: Connection, old: _Rows, new: _Rows) -> tuple[list[_Values], list[_Values]]:
        """Turns the old rows into the new ones. Returns the rows that were added, and those changed."""
        added = [key + values for key, values in new.items() if key not in old]
        changed = [key + values for key, values in new.items() if old.get(key, values) != values]
        removed = [key for key in old if key not in new]
        _execute_many(connection, self._insert, self._all_columns, added)
        _execute_many(connection, self._update, self._key_parameters + self.columns, changed)
        _execute_many(connection, self._delete, self._key_parameters, removed)
        return added, changed


_NODES = _TableWriter(nodes)
_SKETCHES = _TableWriter(sketches)
_EDGES = _TableWriter(edges)
_CLOSURE_MEMBERS = _TableWriter(closure_members)
_CIRCLE_LINKS = _TableWriter(circle_links)
_REACHES = _TableWriter(reaches, skip=["priority"])

_priority = select(case((IS_LEAF, -nodes.c.closability))).where(nodes.c.id == reaches.c.theorem)
_REFRESH_PRIORITY = Prepared(
    update(reaches).where(reaches.c.theorem == bindparam("id")).values(priority=_priority.scalar_subquery())
)
_WATCH = Prepared(insert(leaf_counts), ["root", "leaves"])
_COUNT_LEAVES = Prepared(
    update(leaf_counts)
    .where(leaf_counts.c.root == bindparam("id"))
    .values(leaves=leaf_counts.c.leaves + bindparam("change"))
)


class WritableSource(TableSource):
    """A source that remembers the rows behind what it hands out, for one view that is saved once."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._nodes: _Rows = {}
        self._sketches: _Rows = {}
        self._closure_members: _Rows = {}
        self._circle_links: _Rows = {}
        self._reaches: _Rows = {}
        self._leaves: set[int] = set()

    def theorems(self, ids: Collection[int]) -> list[TheoremState]:
        found = super().theorems(ids)
        self._nodes |= _state_rows(_NODES, found)
        self._leaves.update(theorem.id for theorem in found if theorem.is_leaf)
        return found

    def sketches(self, ids: Collection[int]) -> list[SketchState]:
        return self._remember(super().sketches(ids))

    def sketches_of(self, parent: int) -> list[SketchState]:
        return self._remember(super().sketches_of(parent))

    def sketches_using(self, child: int) -> list[SketchState]:
        return self._remember(super().sketches_using(child))

    def closures_holding(self, theorem: int) -> set[int]:
        found = super().closures_holding(theorem)
        self._closure_members |= _pair_rows({theorem: found})
        return found

    def blocked_by(self, sketch: int) -> set[int]:
        found = super().blocked_by(sketch)
        self._circle_links |= _pair_rows({sketch: found})
        return found

    def roots_above(self, theorem: int) -> dict[int, int]:
        found = super().roots_above(theorem)
        self._reaches |= _reach_rows({theorem: found})
        return found

    def save(self, view: View) -> None:
        connection = self._connection
        self._count_leaves(view)
        for sketch in view.new_sketches:
            # A reused id must fail as a duplicate, and not overwrite the sketch that has it.
            self._sketches.pop((sketch.id,), None)
        _, changed_nodes = _NODES.write(connection, self._nodes, _state_rows(_NODES, view.theorems.values()))
        _SKETCHES.write(connection, self._sketches, _state_rows(_SKETCHES, view.sketches.values()))
        _EDGES.write(connection, {}, _edge_rows(view.new_sketches))
        _CLOSURE_MEMBERS.write(connection, self._closure_members, _pair_rows(view.closures_holding))
        _CIRCLE_LINKS.write(connection, self._circle_links, _pair_rows(view.blocked_by))
        added_reaches, _ = _REACHES.write(connection, self._reaches, _reach_rows(view.roots_above))
        unwatched = {id for id, roots in view.roots_above.items() if not roots}
        reranked = {row[:1] for row in changed_nodes + added_reaches if row[0] not in unwatched}
        _execute_many(connection, _REFRESH_PRIORITY, ["id"], reranked)

    def _count_leaves(self, view: View) -> None:
        """Updates the watched roots' counts of leaves. Every theorem that can affect them has been loaded."""
        changes: Counter[int] = Counter()
        for id, theorem in view.theorems.items():
            if theorem.is_leaf != (id in self._leaves) or id in view.roots_above:
                changes.update(dict.fromkeys(view.roots_above[id], int(theorem.is_leaf)))
        changes.subtract(root for theorem, root in self._reaches if theorem in self._leaves)
        watched = [(id, 0) for id, roots in view.roots_above.items() if id in roots and (id, id) not in self._reaches]
        _execute_many(self._connection, _WATCH, ["root", "leaves"], watched)
        _execute_many(self._connection, _COUNT_LEAVES, ["id", "change"], (item for item in changes.items() if item[1]))

    def _remember(self, found: list[SketchState]) -> list[SketchState]:
        self._sketches |= _state_rows(_SKETCHES, found)
        return found


def _state_rows(table: _TableWriter, states: Iterable[TheoremState | SketchState]) -> _Rows:
    values = attrgetter(*table.columns)
    return {(state.id,): values(state) for state in states}


def _edge_rows(states: Iterable[SketchState]) -> _Rows:
    return {(sketch.id, n): (child,) for sketch in states for n, child in enumerate(sketch.children)}


def _pair_rows(partners: Mapping[int, set[int]]) -> _Rows:
    return {(id, partner): () for id in partners for partner in partners[id]}


def _reach_rows(roots: Mapping[int, dict[int, int]]) -> _Rows:
    return {(theorem, root): (uses,) for theorem in roots for root, uses in roots[theorem].items()}


def _execute_many(connection: Connection, statement: Prepared, names: list[str], rows: Iterable[_Values]) -> None:
    remaining = iter(rows)
    while batch := [dict(zip(names, row, strict=True)) for row in islice(remaining, _ROWS_PER_BATCH)]:
        statement.run_each(connection, batch)

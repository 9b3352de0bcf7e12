"""The proof graph in the database."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import Executable, bindparam, delete, func, select, true
from sqlmodel import Session

from lemmata.graph import GraphEditor, Outcome, SketchState, Status, TheoremState, View
from lemmata.store.graph_source import IS_LEAF, TableSource, edges, leaf_counts, nodes, reaches, sketches
from lemmata.store.graph_tables import ClosureMember
from lemmata.store.graph_writer import WritableSource
from lemmata.store.prepared import Prepared
from lemmata.store.queries import chunks


class Leaf(NamedTuple):
    theorem: int
    closability: int


class Descendants(NamedTuple):
    sketches: list[SketchState]
    """Each once, those nearest the root first."""
    cut: bool
    """Whether the depth or the limit left any out."""


class Counts(NamedTuple):
    by_status: dict[Status, int]
    conflicts: int


def _select_leaves_by_walking() -> Executable:
    under = select(nodes.c.id).where(nodes.c.id == bindparam("root")).cte("under", recursive=True)
    under = under.union(
        select(edges.c.child)
        .select_from(under.join(sketches, sketches.c.parent == under.c.id).join(edges))
        .where(sketches.c.live)
    )
    return (
        select(nodes.c.id, nodes.c.closability)
        .select_from(under.join(nodes, nodes.c.id == under.c.id))
        .where(IS_LEAF)
        .order_by(nodes.c.closability.desc(), nodes.c.id)
    )


_ALL_LEAVES_BY_WALKING = _select_leaves_by_walking()
_is_watched_leaf = (reaches.c.root == bindparam("root")) & reaches.c.priority.is_not(None)
_WATCHED_LEAF_COUNT = select(leaf_counts.c.leaves).where(leaf_counts.c.root == bindparam("root"))
_WATCHED_LEAVES = (
    select(reaches.c.theorem, -reaches.c.priority)
    .where(_is_watched_leaf)
    .order_by(reaches.c.priority, reaches.c.theorem)
    .limit(bindparam("limit"))
    .offset(bindparam("offset"))
)
_IS_LIVE = Prepared(select(sketches.c.live).where(sketches.c.id == bindparam("id")))
_STATUS_COUNTS = select(nodes.c.status, func.count()).group_by(nodes.c.status)
_CONFLICTS = select(nodes.c.id).where(nodes.c.conflict == true()).order_by(nodes.c.id)


class GraphStore:
    """Works in the session's transaction and never commits. The caller lets in one writer at a time.

    It bypasses the ORM, so a `Node` or `Sketch` that the session has already loaded is not refreshed.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    @contextmanager
    def editing(self) -> Iterator[GraphEditor]:
        """Yields an editor, whose changes are made in memory and written together, unless the block raises.

        Until the block ends, use only the editor: the tables do not yet show its changes.
        """
        source = WritableSource(self._session.connection())
        view = View(source)
        yield GraphEditor(view)
        source.save(view)

    def add_theorem(self, id: int) -> None:
        with self.editing() as graph:
            graph.add_theorem(id)

    def remove_theorem(self, id: int) -> None:
        """Removes a theorem with its sketches. It must be no sketch's child."""
        self.remove_sketches([sketch.id for sketch in self.sketches_of(id)])
        members = ClosureMember.__table__  # type: ignore[attr-defined]
        for table, column in ((reaches, "theorem"), (leaf_counts, "root"), (members, "theorem"), (nodes, "id")):
            self._session.connection().execute(delete(table).where(table.c[column] == id))

    def remove_sketches(self, ids: Collection[int]) -> Outcome:
        outcome = self.set_stale(ids, True)
        for chunk in chunks(ids):
            self._session.connection().execute(delete(edges).where(edges.c.sketch.in_(chunk)))
            self._session.connection().execute(delete(sketches).where(sketches.c.id.in_(chunk)))
        return outcome

    def closed_with(self, revived: Collection[int]) -> list[int]:
        """Returns the Open theorems that would close if these stale sketches counted. Nothing is written."""
        view = View(self._source())
        return list(GraphEditor(view).set_stale(revived, False).closed)

    def outcome_without(self, lost: Collection[int]) -> Outcome:
        """Returns what would follow if these sketches went stale. Nothing is written."""
        return GraphEditor(View(self._source())).set_stale(lost, True)

    def add_sketch(self, id: int, parent: int, children: Sequence[int], *, disproof: bool, order: int) -> Outcome:
        with self.editing() as graph:
            return graph.add_sketch(id, parent, children, disproof=disproof, order=order)

    def set_deprecated(self, sketch: int, deprecated: bool) -> Outcome:
        with self.editing() as graph:
            return graph.set_deprecated(sketch, deprecated)

    def set_stale(self, sketches: Collection[int], stale: bool) -> Outcome:
        with self.editing() as graph:
            return graph.set_stale(sketches, stale)

    def watch(self, root: int) -> None:
        """Keeps this root's leaves in an index from now on, at a small cost to each verdict under it."""
        with self.editing() as graph:
            graph.watch(root)

    def is_watched(self, root: int) -> bool:
        return root in self._source().roots_above(root)

    def is_live(self, sketch: int) -> bool:
        return bool(_IS_LIVE.value(self._session, id=sketch))

    def leaves(self, root: int, limit: int, offset: int = 0) -> tuple[list[Leaf], int]:
        """Returns a page of the open leaves under a theorem, best first, and how many there are in all."""
        connection = self._session.connection()
        if self.is_watched(root):
            page = connection.execute(_WATCHED_LEAVES, {"root": root, "limit": limit, "offset": offset}).all()
            total = connection.execute(_WATCHED_LEAF_COUNT, {"root": root}).scalar_one()
        else:
            rows = connection.execute(_ALL_LEAVES_BY_WALKING, {"root": root}).all()
            page, total = rows[offset : offset + limit], len(rows)
        return [Leaf(*row) for row in page], total

    def descendants(self, root: int, depth: int, limit: int) -> Descendants:
        """Returns at most `limit` sketches of any kind under a theorem. Depth 1 is the theorem's own."""
        return _walk(root, depth, limit, self._source().sketches_of_each, lambda sketch: sketch.children)

    def ancestors(self, root: int, depth: int, limit: int) -> Descendants:
        """Does as `descendants`, upwards. Depth 1 is the sketches that use the theorem."""
        source = self._source()

        def using(children: set[int]) -> list[SketchState]:
            return [sketch for child in children for sketch in source.sketches_using(child)]

        return _walk(root, depth, limit, using, lambda sketch: (sketch.parent,))

    def sketches_of(self, theorem: int) -> list[SketchState]:
        """Returns all of a theorem's sketches, earliest first."""
        return _by_parent(self._source().sketches_of(theorem))

    def theorems(self, ids: Collection[int]) -> dict[int, TheoremState]:
        return {theorem.id: theorem for theorem in self._source().theorems(ids)}

    def counts(self) -> Counts:
        by_status = dict.fromkeys(Status, 0)
        by_status.update((status, n) for status, n in self._session.connection().execute(_STATUS_COUNTS))
        return Counts(by_status, conflicts=len(self.conflicts()))

    def conflicts(self) -> list[int]:
        """Returns the theorems that have both a proof and a disproof. Their status is Proved."""
        return list(self._session.connection().scalars(_CONFLICTS))

    def _source(self) -> TableSource:
        return TableSource(self._session.connection())


def _walk(
    root: int,
    depth: int,
    limit: int,
    sketches_at: Callable[[set[int]], list[SketchState]],
    beyond: Callable[[SketchState], Sequence[int]],
) -> Descendants:
    found: dict[int, SketchState] = {}
    seen, theorems = {root}, {root}
    while layer := {each.id: each for each in _by_parent(sketches_at(theorems)) if each.id not in found}:
        if depth <= 0:
            return Descendants([*found.values()], cut=True)
        found |= layer
        if len(found) > limit:
            return Descendants([*found.values()][:limit], cut=True)
        theorems = {theorem for sketch in layer.values() for theorem in beyond(sketch)} - seen
        seen |= theorems
        depth -= 1
    return Descendants([*found.values()], cut=False)


def _by_parent(found: list[SketchState]) -> list[SketchState]:
    return sorted(found, key=lambda sketch: (sketch.parent, sketch.seniority))

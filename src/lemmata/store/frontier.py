"""What `next` reads. A pick reads a fixed number of rows, and those that it passes over, whatever the frontier."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Boolean, Executable, Select, bindparam, exists, func, or_, select
from sqlmodel import Session

from lemmata.graph import Status
from lemmata.store.graph_source import IS_LEAF, edges, nodes, reaches, sketches
from lemmata.store.prepared import table_of
from lemmata.store.tables import OUTDATED, Module, Submission, now
from lemmata.store.team_tables import LeafClaim, Review
from lemmata.wire import REJECTING

modules, submissions, claims, reviews = map(table_of, (Module, Submission, LeafClaim, Review))
USES_READ = 32
_REJECTIONS_COUNTED = 100
_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)


class Place(NamedTuple):
    """Where a leaf is in the order by closability."""

    theorem: int
    closability: int


class Record(NamedTuple):
    """How a leaf has been treated so far."""

    rejections: int
    ended_claims: int
    pending: bool
    flagged: bool

    @property
    def defeats(self) -> int:
        return self.rejections + self.ended_claims


class Use(NamedTuple):
    """A sketch that has a theorem as a child."""

    sketch: int
    counts: bool
    """Whether it is live, and under the root."""
    parent: int
    parents_sketches: int
    parents_level: int


def _is_flagged(theorem: Any) -> Any:
    is_open_flag = (reviews.c.decision == "flag") & reviews.c.answer.is_(None)
    return exists().where(reviews.c.theorem_id == theorem, is_open_flag).correlate_except(reviews)


def _is_free(theorem: Any) -> list[Any]:
    """With the parameter `flagged` true, it selects the theorems that only a flag keeps from being free."""
    hidden = or_(modules.c.deprecated_at.is_not(None), modules.c.outdated)
    return [
        ~exists().where(claims.c.theorem_id == theorem, claims.c.expires_at > bindparam("now")),
        ~exists().where(modules.c.id == theorem, hidden),
        _is_flagged(theorem) == bindparam("flagged", False, type_=Boolean),
    ]


def _pages(query: Select[Any, Any], level: Any, lower: Any, later: Any) -> tuple[Executable, Executable, Executable]:
    """Returns the first page, the rest of one closability, and what is below it. Each is one range of an index."""
    query = query.limit(bindparam("limit"))
    return query, query.where(level, later), query.where(lower)


_ID, _CLOSABILITY = bindparam("id", type_=nodes.c.id.type), bindparam("closability", type_=nodes.c.id.type)
_UNDER_ROOT = _pages(
    select(reaches.c.theorem, -reaches.c.priority)
    .where(reaches.c.root == bindparam("root"), reaches.c.priority.is_not(None), *_is_free(reaches.c.theorem))
    .order_by(reaches.c.priority, reaches.c.theorem),
    level=reaches.c.priority == -_CLOSABILITY,
    lower=reaches.c.priority > -_CLOSABILITY,
    later=reaches.c.theorem > _ID,
)
_ANYWHERE = _pages(
    select(nodes.c.id, nodes.c.closability)
    .where(IS_LEAF, *_is_free(nodes.c.id))
    .order_by(nodes.c.closability.desc(), nodes.c.id.desc()),
    level=nodes.c.closability == _CLOSABILITY,
    lower=nodes.c.closability < _CLOSABILITY,
    later=nodes.c.id < _ID,
)

_its_own = submissions.c.theorem_id == nodes.c.id
_rejections = (
    select(submissions.c.id)
    .where(_its_own, submissions.c.status.in_(REJECTING), ~submissions.c.retryable)
    .correlate(nodes)
    .limit(_REJECTIONS_COUNTED)
)
_RECORDS = select(
    nodes.c.id,
    select(func.count()).select_from(_rejections.subquery()).scalar_subquery(),
    select(claims.c.times)
    .where(claims.c.theorem_id == nodes.c.id, claims.c.expires_at <= bindparam("now"))
    .scalar_subquery(),
    exists().where(_its_own, submissions.c.status == "PENDING"),
    _is_flagged(nodes.c.id),
).where(nodes.c.id.in_(bindparam("ids", expanding=True)))

_some_uses = select(edges.c.sketch).where(edges.c.child == _ID).limit(USES_READ).subquery()
_is_under_root = exists().where(reaches.c.theorem == nodes.c.id, reaches.c.root == bindparam("root"))
_USES = select(sketches.c.id, sketches.c.live, _is_under_root, *nodes.c["id", "live_sketches", "level"]).select_from(
    _some_uses.join(sketches, sketches.c.id == _some_uses.c.sketch).join(nodes, nodes.c.id == sketches.c.parent)
)


def _select_stranded() -> Select[Any]:
    """Returns the query for `Frontier.stranded`. It starts from the deprecated statements, which have an index."""
    child, parent = nodes.alias(), sketches.c.parent
    is_open = select(child.c.status).where(child.c.id == modules.c.id).scalar_subquery() == Status.OPEN
    given_up = select(modules.c.id).where(modules.c.deprecated_at.is_not(None), is_open)
    is_under_root = exists().where(reaches.c.theorem == parent, reaches.c.root == bindparam("root"))
    return (
        select(parent)
        .where(sketches.c.id.in_(select(edges.c.sketch).where(edges.c.child.in_(given_up))), sketches.c.live)
        .where(*_is_free(parent), or_(bindparam("anywhere", type_=Boolean), is_under_root))
        .group_by(parent)
        .having(func.count() == select(nodes.c.live_sketches).where(nodes.c.id == parent).scalar_subquery())
        .order_by(parent)
        .limit(bindparam("limit"))
    )


_STRANDED = _select_stranded()


class Frontier:
    """The leaves under a watched root or, with no root, all of the workspace's."""

    def __init__(self, session: Session, root: int | None, skipped: Collection[int] = ()) -> None:
        self._connection, self.root, self._skipped = session.connection(), root, frozenset(skipped)

    def free(self, limit: int, after: Place | None = None) -> list[Place]:
        """Returns the leaves that are not claimed, flagged, deprecated, outdated or skipped, by closability."""
        first, *rest = _ANYWHERE if self.root is None else _UNDER_ROOT
        values: dict[str, Any] = {"root": self.root, "now": now()}
        if after:
            values |= {"id": after.theorem, "closability": after.closability}
        found: list[Place] = []
        for query in rest if after else [first]:
            rows = self._connection.execute(query, values | {"limit": limit + len(self._skipped) - len(found)})
            found += (Place(*row) for row in rows)
        return [place for place in found if place.theorem not in self._skipped][:limit]

    def page(self, limit: int, offset: int) -> tuple[list[Place], int]:
        """Returns some of the whole workspace's leaves, by closability, and how many there are in all."""
        hidden = (
            select(modules.c.id).where(modules.c.deprecated_at.is_not(None)).union(select(modules.c.id).where(OUTDATED))
        )
        shown = IS_LEAF, nodes.c.id.not_in(hidden)
        query = select(nodes.c.id, nodes.c.closability).where(*shown).order_by(nodes.c.closability.desc(), nodes.c.id)
        rows = self._connection.execute(query.limit(limit).offset(offset)).all()
        total = self._connection.execute(select(func.count()).select_from(nodes).where(*shown)).scalar_one()
        return [Place(*row) for row in rows], total

    def stranded(self, limit: int) -> list[Place]:
        """Returns the free theorems whose live sketches all wait for a deprecated statement. Each needs another."""
        found = self._ids(_STRANDED, limit + len(self._skipped), now())
        return [Place(id, 0) for id in found if id not in self._skipped][:limit]

    def has_claimed(self) -> bool:
        """For a frontier with nothing free, returns whether a claim holds some theorem, skipped or not."""
        limit = len(self._skipped) + 1
        return len(self._unclaimed(limit, _END_OF_TIME)) > len(self._unclaimed(limit, now()))

    def flagged(self, limit: int) -> list[int]:
        """Returns the theorems that a flag keeps from `next`. This may read the whole frontier."""
        return self._unclaimed(limit, _END_OF_TIME, flagged=True)

    def _unclaimed(self, limit: int, moment: datetime, flagged: bool = False) -> list[int]:
        """Returns the leaves and stranded theorems that no claim holds at that moment."""
        leaves = (_ANYWHERE if self.root is None else _UNDER_ROOT)[0]
        return [id for query in (leaves, _STRANDED) for id in self._ids(query, limit, moment, flagged)][:limit]

    def _ids(self, query: Executable, limit: int, moment: datetime, flagged: bool = False) -> list[int]:
        values = {"root": self.root, "anywhere": self.root is None, "now": moment, "limit": limit, "flagged": flagged}
        return list(self._connection.scalars(query, values))

    def records(self, theorems: Collection[int]) -> dict[int, Record]:
        rows = self._connection.execute(_RECORDS, {"ids": list(theorems), "now": now()})
        return {
            id: Record(rejections, lapsed or 0, bool(pending), bool(flagged))
            for id, rejections, lapsed, pending, flagged in rows
        }

    def uses(self, theorem: int) -> list[Use]:
        """Returns the sketches that have this theorem as a child, `USES_READ` at most."""
        rows = self._connection.execute(_USES, {"id": theorem, "root": self.root})
        return [Use(id, live and (under or self.root is None), *parent) for id, live, under, *parent in sorted(rows)]

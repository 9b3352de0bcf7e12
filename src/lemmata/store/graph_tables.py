"""The tables of the proof graph. Only `GraphStore` writes them.

Anyone may read `node`, `sketch` and `edge`. The other tables are what keeps an update local.
"""

from sqlalchemy import BigInteger, Column, Enum, Index
from sqlmodel import Field, SQLModel

from lemmata.graph import Status

_SUPPLIED_BY_CALLER = {"autoincrement": False}
_CLUSTERED = {"sqlite_with_rowid": False}
_STATUS_AS_TEXT = Enum(Status, native_enum=False, values_callable=lambda _: [s.value for s in Status])


class Node(SQLModel, table=True):
    """A theorem's place in the graph. `TheoremState` explains the columns."""

    __tablename__ = "node"
    __table_args__ = (Index("ix_node_frontier", "status", "live_sketches", "closability", "id"),)

    id: int = Field(primary_key=True, sa_column_kwargs=_SUPPLIED_BY_CALLER)
    status: Status = Field(sa_column=Column(_STATUS_AS_TEXT, nullable=False))
    conflict: bool = Field(index=True)
    closability: int
    """0 unless the theorem is a leaf."""
    live_sketches: int
    level: int = Field(sa_type=BigInteger)
    closure: int = Field(index=True)
    closure_size: int


class Sketch(SQLModel, table=True):
    """An accepted submission, childless or not."""

    __tablename__ = "sketch"

    id: int = Field(primary_key=True, sa_column_kwargs=_SUPPLIED_BY_CALLER)
    parent: int = Field(foreign_key="node.id", index=True)
    disproof: bool
    order: int
    deprecated: bool
    stale: bool
    live: bool
    circular: bool
    complete: bool
    """Whether all its children are Proved, even if the sketch is stale."""
    unproved_children: int


class Edge(SQLModel, table=True):
    """One child of a sketch."""

    __tablename__ = "edge"
    __table_args__ = _CLUSTERED

    sketch: int = Field(foreign_key="sketch.id", primary_key=True)
    ordinal: int = Field(primary_key=True)
    child: int = Field(foreign_key="node.id", index=True)


class ClosureMember(SQLModel, table=True):
    """`theorem` would become Proved if the node with this `closure` did."""

    __tablename__ = "closure_member"
    __table_args__ = _CLUSTERED

    theorem: int = Field(primary_key=True)
    closure: int = Field(primary_key=True)


class CircleLink(SQLModel, table=True):
    """The live `sketch` is on the circle that `blocked` was found to close."""

    __tablename__ = "circle_link"
    __table_args__ = _CLUSTERED

    sketch: int = Field(primary_key=True)
    blocked: int = Field(primary_key=True)


class Reach(SQLModel, table=True):
    """Live sketches lead from the watched `root` to `theorem`."""

    __tablename__ = "reach"
    __table_args__ = (Index("ix_reach_frontier", "root", "priority", "theorem"), _CLUSTERED)

    theorem: int = Field(primary_key=True)
    root: int = Field(primary_key=True)
    uses: int
    """How many live sketches under the root have the theorem as a child."""
    priority: int | None = None
    """For a leaf, minus its closability, so that an ascending index lists the best first."""


class LeafCount(SQLModel, table=True):
    """How many leaves a watched root has."""

    __tablename__ = "leaf_count"

    root: int = Field(primary_key=True, sa_column_kwargs=_SUPPLIED_BY_CALLER)
    leaves: int

"""The tables that a server shares with its workers. A backup leaves them out."""

from datetime import datetime

from sqlmodel import Field, SQLModel


class Home(SQLModel, table=True):
    """One row, about the server that the database belongs to."""

    __tablename__ = "home"

    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    folder: str
    """A random name, which the server's workspace keeps too."""
    epoch: str
    """A token that is new each time that a server starts."""
    version: str
    """The version of Lemmata and its judge."""


class SharedJob(SQLModel, table=True):
    """Work for a worker, from when it is queued until its result has been taken in."""

    __tablename__ = "shared_job"

    uid: str = Field(primary_key=True)
    """The job's id. A submission's job has the submission's."""
    owner: str
    """Who takes the result in."""
    author_id: int
    """The account whose turns it takes."""
    created_at: datetime
    """When it was queued, by the database's clock."""
    order: bytes
    """The request that a worker is sent."""
    starts: int = 0
    """How often a worker has begun it, and not given it back."""
    result: bytes | None = None

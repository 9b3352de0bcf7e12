"""Named agents. Each has an account of its own, under that of the key or the socket that it came by."""

from sqlmodel import Session

from lemmata.errors import BadInput
from lemmata.store import team_queries
from lemmata.store.database import Database
from lemmata.store.tables import User
from lemmata.wire.common import NAME


def label(username: str, agent: str) -> str:
    return f"{username} ({agent})" if agent else username


class Agents:
    """Holds the named agents in memory, so that only an agent's first request waits for the database."""

    def __init__(self, database: Database, owner: User) -> None:
        self._database, self._owner = database, owner
        self._named: dict[tuple[int | None, str], User] = {}
        self._shares: dict[int, int] = {}
        with database.reading() as session:
            for account in team_queries.agents(session):
                self._remember(account)

    def _remember(self, account: User) -> None:
        if account.parent_id and account.parent_id != self._owner.id:
            self._shares[account.id] = account.parent_id
        self._named[account.parent_id, account.agent] = account

    def find(self, parent: User, name: str) -> User | None:
        return self._named.get((parent.id, name))

    def enrol(self, parent: User, name: str) -> User:
        """Returns a named agent's account, making it if need be. It is never an admin, whatever its key is."""
        if not name.isprintable() or name != name.strip() or len(name) > NAME["max_length"]:
            raise BadInput("An agent's name must be printable, with no space at either end, and 200 long at most.")
        with self._database.writing() as session:
            account = _account(session, parent, name)
        self._remember(account)
        return account

    def share_of(self, author: int) -> int:
        """Returns the account whose limits and turns an author's work counts against.

        Over HTTP that is the key's, since names cost nothing. On the workspace's socket each name has its own.
        """
        return self._shares.get(author, author)


def _account(session: Session, parent: User, name: str) -> User:
    username = label(parent.username, name)
    if (account := team_queries.user_named(session, username)) is None:
        session.add(account := User(username=username, parent_id=parent.id, agent=name))
    elif account.parent_id != parent.id:
        raise BadInput(f"`{username}` is someone else's name. Give this agent another.")
    return account

"""API keys, and the tokens that they are exchanged for. A key is random, so a plain hash keeps it safe."""

import hashlib
import secrets
import time
from dataclasses import asdict

from lemmata import wire
from lemmata.errors import BadInput, NotFound, Unauthorized
from lemmata.files import write_atomically
from lemmata.service.core.project import Project
from lemmata.service.team.rights import PROBE
from lemmata.service.team.tokens import Grant, Tokens
from lemmata.store import team_queries
from lemmata.store.database import on_commit
from lemmata.store.tables import User, now
from lemmata.store.team_tables import ApiKey

TOKEN_SECONDS = 3600


def _hash(api_key: str) -> str:
    return hashlib.sha256(api_key.encode()).hexdigest()


def _shown(key: ApiKey, user: User) -> wire.Key:
    return wire.Key(id=key.uid, name=user.username, role=key.role, created_at=key.created_at, revoked_at=key.revoked_at)


class Accounts:
    """Makes and revokes keys. The live ones are held in memory, so that checking a token never waits."""

    def __init__(self, project: Project) -> None:
        self._project, self._database = project, project.database
        if not (path := project.workspace.token_secret).exists():
            write_atomically(path, secrets.token_bytes(32))
        self._tokens = Tokens(path.read_bytes(), "api")
        self._load()
        self._database.after_doubt.append(self._load)

    def _load(self) -> None:
        with self._database.reading() as session:
            live = [(key, user) for key, user in team_queries.keys(session) if not key.revoked_at]
        # The role is the key's, so each has a copy of its account.
        self._callers = {
            key.uid: User(id=user.id, uid=user.uid, username=user.username, is_admin=key.role == "admin")
            for key, user in live
        }
        self._by_hash = {key.sha256: key.uid for key, _ in live}
        self._project.events.listener()  # the streams of a revoked key end at once

    def token_for(self, api_key: str, seconds: int = TOKEN_SECONDS) -> wire.Token:
        if (key := self._by_hash.get(_hash(api_key))) is None:
            raise Unauthorized("This API key is unknown or revoked. An admin makes one with `lemmata key create`.")
        expires_at = int(time.time()) + seconds
        return wire.Token(self._tokens.issue(Grant(key, expires_at)), expires_at, wire.PROTOCOL_VERSION)

    def grant(self, token: str) -> Grant:
        """Returns what a token says. Raises `Unauthorized` if it is forged or has expired."""
        if (grant := self._tokens.read(token)) is None:
            raise Unauthorized("Send `Authorization: Bearer <token>`. POST /api/v1/agent/refresh gives one for a key.")
        if grant.expires_at <= time.time():
            raise Unauthorized("This token has expired. POST /api/v1/agent/refresh gives a new one.")
        return grant

    def caller(self, token: str) -> User:
        if (caller := self.holder(self.grant(token).key)) is None:
            raise Unauthorized("This token's key has been revoked.")
        return caller

    def holder(self, key: str) -> User | None:
        """Returns the account of the key with this id, or None if the key is revoked."""
        return self._callers.get(key)

    def create_key(self, request: wire.NewKey) -> wire.CreatedKey:
        """Makes a key. All the keys of one name share an account."""
        if not request.name.isprintable() or request.name != request.name.strip():
            raise BadInput("A key's name must be printable, with no space at either end.")
        if request.name == self._project.owner.username and request.role != "admin":
            raise BadInput(f"`{request.name}` is the workspace's own admin. Give an agent another name.")
        api_key = "lemmata_" + secrets.token_urlsafe(32)
        with self._database.writing() as session:
            session.add(user := team_queries.user_named(session, request.name) or User(username=request.name))
            if user.parent_id or request.name == PROBE:
                raise BadInput(f"`{request.name}` is the name of an agent or of the probes. Choose another.")
            session.flush()
            session.add(key := ApiKey(user_id=user.id, role=request.role, sha256=_hash(api_key)))
            on_commit(session, self._load)
        return wire.CreatedKey(**asdict(_shown(key, user)), api_key=api_key)

    def keys(self) -> wire.Keys:
        with self._database.reading() as session:
            return wire.Keys([_shown(key, user) for key, user in team_queries.keys(session)])

    def revoke(self, reference: str) -> wire.Keys:
        with self._database.writing() as session:
            found = [(k, user) for k, user in team_queries.keys(session) if reference in (k.uid, user.username)]
            if not found:
                raise NotFound(f"There is no key with the name or id `{reference[:200]}`.")
            for key, _ in found:
                key.revoked_at = key.revoked_at or now()
            on_commit(session, self._load)
        return wire.Keys([_shown(key, user) for key, user in found])

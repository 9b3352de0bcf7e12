"""Keys, and the tokens that they are exchanged for."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lemmata.wire.common import NAME, REQUIRED, Strict

Role = Literal["agent", "admin"]


@dataclass(frozen=True)
class Refresh(Strict):
    api_key: str


@dataclass(frozen=True)
class Token:
    access_token: str
    expires_at: int
    version: str
    """The protocol's, which an agent's skill compares with its own."""


@dataclass(frozen=True)
class Me:
    id: str
    user_id: str
    username: str
    role: Role


@dataclass(frozen=True)
class NewKey(Strict):
    name: str = field(metadata=NAME | REQUIRED)
    role: Role = "agent"


@dataclass(frozen=True, kw_only=True)
class Key:
    id: str
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class CreatedKey(Key):
    api_key: str
    """The key itself, shown this once. The server keeps only its hash."""


@dataclass(frozen=True)
class Keys:
    keys: list[Key]

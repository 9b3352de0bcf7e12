"""Who is calling, and an admin's management of keys."""

from __future__ import annotations

from lemmata import wire
from lemmata.client.calls import Calls, route
from lemmata.client.transport.base import Body


class AccountCalls(Calls):
    def me(self) -> wire.Me:
        return self.transport.call("GET", "/me", wire.Me)

    def create_key(self, name: str, role: wire.Role = "agent") -> wire.CreatedKey:
        return self.transport.call("POST", "/keys", wire.CreatedKey, Body.json(wire.NewKey(name, role)))

    def keys(self) -> wire.Keys:
        return self.transport.call("GET", "/keys", wire.Keys)

    def revoke_key(self, key: str) -> wire.Keys:
        """Revokes one key by its id, or all those of a name. Their tokens stop working at once."""
        return self.transport.call("DELETE", route("keys", key), wire.Keys)

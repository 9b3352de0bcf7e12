"""Login links and the cookies that they give. Like tokens they are signed and not stored.

Each kind is signed for its own purpose, so none can stand in for another, or for a token of the API.
"""

import hashlib
import hmac
import time
from datetime import UTC, datetime

from lemmata.errors import Refused, Unauthorized
from lemmata.service.core.project import Project
from lemmata.service.team.accounts import Accounts
from lemmata.store.tables import User
from lemmata.wire.pages import LoginLink

LINK_SECONDS = 3600
COOKIE_SECONDS = 30 * 86_400
OWNER = "owner"
"""Stands for a key's id, for whoever can reach the workspace's own socket."""


class Logins:
    def __init__(self, project: Project, accounts: Accounts) -> None:
        self._project, self._accounts = project, accounts
        self._secret = hashlib.sha256(b"pages" + project.workspace.token_secret.read_bytes()).digest()
        # A browser sends a host's cookies to all its ports, and each may be serving a workspace.
        self.cookie_name = f"lemmata_{self._signature('name', '')[:8]}"
        self.address = ""
        """Where the pages are served, if they are."""

    def _signature(self, purpose: str, text: str) -> str:
        return hmac.new(self._secret, f"{purpose}:{text}".encode(errors="replace"), "sha256").hexdigest()

    def _is_signed(self, purpose: str, text: str, signature: str) -> bool:
        return hmac.compare_digest(self._signature(purpose, text).encode(), signature.encode(errors="replace"))

    def _issue(self, purpose: str, key: str, expires_at: int) -> str:
        return f"{key}.{expires_at}.{self._signature(purpose, f'{key}.{expires_at}')}"

    def _key_in(self, purpose: str, signed: str) -> str:
        """Empty if it is not ours, or has expired."""
        text, _, signature = signed.rpartition(".")
        key, _, expires_at = text.partition(".")
        return key if self._is_signed(purpose, text, signature) and int(expires_at) > time.time() else ""

    def _holder(self, key: str) -> User | None:
        return self._project.owner if key == OWNER else self._accounts.holder(key)

    def link(self, key: str = OWNER, seconds: int = LINK_SECONDS) -> LoginLink:
        """Logs in as the holder of the key with this id, for as long as the key is not revoked."""
        if not self.address:
            raise Refused("The pages are not being served. `lemmata serve` serves them, and prints a login link.")
        if (holder := self._holder(key)) is None:
            raise Unauthorized("This key has been revoked.")
        expires_at = int(time.time()) + seconds
        path = f"/login?token={self._issue('link', key, expires_at)}"
        address = self._project.settings.url.rstrip("/") or self.address
        return LoginLink(address + path, path, holder.username, datetime.fromtimestamp(expires_at, UTC))

    def cookie_for(self, link_token: str) -> str:
        if self._holder(key := self._key_in("link", link_token)) is None:
            raise Unauthorized("This login link has expired, or is not for this workspace.")
        return self._issue("cookie", key, int(time.time()) + COOKIE_SECONDS)

    def visitor(self, cookie: str) -> User | None:
        return self._holder(self._key_in("cookie", cookie))

    def form_token(self, cookie: str) -> str:
        """Another site can make a browser send the cookie, but cannot read this from our page."""
        return self._signature("form", cookie)

    def is_form_token(self, cookie: str, token: str) -> bool:
        return self._is_signed("form", cookie, token)

"""Login links for the pages, and the cookies that they give."""

import time
from datetime import UTC, datetime

from lemmata.errors import Refused, Unauthorized
from lemmata.service.core.project import Project
from lemmata.service.team.accounts import Accounts
from lemmata.service.team.tokens import Grant, Tokens
from lemmata.store.tables import User
from lemmata.wire.pages import LoginLink

LINK_SECONDS = 3600
COOKIE_SECONDS = 30 * 86_400
OWNER = "owner"
"""Stands for a key's id, for whoever can reach the workspace's own socket."""


def _key_in(tokens: Tokens, token: str) -> str:
    """Returns the id of the token's key. It is empty if the token is forged or has expired."""
    grant = tokens.read(token)
    return grant.key if grant and grant.expires_at > time.time() else ""


class Logins:
    def __init__(self, project: Project, accounts: Accounts) -> None:
        self._project, self._accounts = project, accounts
        secret = project.workspace.token_secret.read_bytes()
        self._links, self._cookies, self._forms = (Tokens(secret, purpose) for purpose in ("link", "cookie", "form"))
        # A browser sends a host's cookies to all its ports, and each may be serving a workspace.
        self.cookie_name = f"lemmata_{self._forms.get_signature('name')[:8].decode()}"
        self.address = ""
        """Where the pages are served, if they are."""

    def _holder(self, key: str) -> User | None:
        return self._project.owner if key == OWNER else self._accounts.holder(key)

    def link(self, key: str = OWNER, seconds: int = LINK_SECONDS) -> LoginLink:
        """Returns a link that logs in as the holder of the key with this id, until the key is revoked."""
        if not self.address:
            raise Refused("The pages are not being served. `lemmata serve` serves them, and prints a login link.")
        if (holder := self._holder(key)) is None:
            raise Unauthorized("This key has been revoked.")
        expires_at = int(time.time()) + seconds
        path = f"/login?token={self._links.issue(Grant(key, expires_at))}"
        address = self._project.settings.url.rstrip("/") or self.address
        return LoginLink(address + path, path, holder.username, datetime.fromtimestamp(expires_at, UTC))

    def cookie_for(self, link_token: str) -> str:
        if self._holder(key := _key_in(self._links, link_token)) is None:
            raise Unauthorized("This login link has expired, or is not for this workspace.")
        return self._cookies.issue(Grant(key, int(time.time()) + COOKIE_SECONDS))

    def visitor(self, cookie: str) -> User | None:
        return self._holder(_key_in(self._cookies, cookie))

    def form_token(self, cookie: str) -> str:
        """Returns the proof that a form is from our page. Another site can have the cookie sent, but not read this."""
        return self._forms.get_signature(cookie).decode()

    def is_form_token(self, cookie: str, token: str) -> bool:
        return self._forms.verify_signature(cookie, token)

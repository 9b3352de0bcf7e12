"""Signed tokens: those of the API, login links and cookies. None is stored, so issuing one writes nothing."""

import hashlib
from dataclasses import dataclass

from itsdangerous import BadSignature, Signer


@dataclass(frozen=True)
class Grant:
    """What a token says."""

    key: str
    """The id of the API key that it stands for."""
    expires_at: int


class Tokens(Signer):
    """Signs and reads the tokens of one purpose. They are not valid for another."""

    def __init__(self, secret: bytes, purpose: str) -> None:
        super().__init__(secret, salt=purpose, key_derivation="hmac", digest_method=hashlib.sha256)

    def issue(self, grant: Grant) -> str:
        return self.sign(f"{grant.key}.{grant.expires_at}").decode()

    def read(self, token: str) -> Grant | None:
        """Returns None if the token is not one of ours. It may have expired."""
        try:
            key, _, expires_at = self.unsign(token.encode(errors="replace")).decode().partition(".")
        except BadSignature:
            return None
        return Grant(key, int(expires_at))

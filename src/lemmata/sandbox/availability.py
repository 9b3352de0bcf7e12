"""Refuses to run untrusted code on a machine that cannot confine it."""

from lemmata.errors import LemmataError
from lemmata.sandbox import confinement
from lemmata.settings import NO_SANDBOX, sandbox_is_off


def require_sandbox() -> None:
    if not sandbox_is_off() and (cause := confinement.why_unavailable()):
        raise LemmataError(
            f"Files cannot be checked here: {cause}. A Lean file can run any code. Use a Linux server "
            f"(--url), or, for your own files only, set {NO_SANDBOX}=1."
        )

"""Says what to do about an import of a statement or definition that is not registered."""

from sqlmodel import Session

from lemmata.layout import PREFIXES, slug_of
from lemmata.lean.library_sources import WORKSPACE_ROOTS
from lemmata.lean.names import as_source, nearest, root_of
from lemmata.lean.verdict import Rejection
from lemmata.store import queries


def _slug_in(module: str) -> str:
    """Returns what follows `Thm_`, `Def_` or `Sol_`, or else what follows the folder."""
    marked = (module.partition(marker)[2] for marker in ("Thm_", "Def_", "Sol_"))
    return slug_of(max(marked, key=len) or module.partition(".")[2])


def is_wanted(rejection: Rejection) -> bool:
    """Returns whether it is for an unknown import that is meant for the workspace, and gives no other cause."""
    if rejection.reason != "unknown_import":
        return False
    if root_of(module := rejection.subject) in WORKSPACE_ROOTS:
        return "\n" not in rejection.text
    return any(part.startswith(("Thm_", "Def_")) for part in module.split(".")[:2])


def advice(session: Session, module: str) -> str:
    slug = _slug_in(module)
    candidates = [each for prefix in PREFIXES.values() for each in queries.modules_near(session, prefix + slug)]
    # Of a statement and a definition with one slug, the last counts.
    candidates.sort(key=lambda each: root_of(each) == root_of(module))
    near = nearest(slug, ((_slug_in(each), each) for each in candidates if each != module))
    return f"Did you mean `{as_source(near)}`? If not, register it first." if near else "Register it first."

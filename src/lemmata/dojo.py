"""Open leaves as LeanDojo's objects, for provers that are built on it. Needs the extra `dojo`."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from lemmata.client.api import Client, require_workspace
from lemmata.client.export.commit import Commit, git
from lemmata.errors import LemmataError
from lemmata.files import hold, keep_newest, locked

_CHECKOUTS_KEPT = 3

# Or LeanDojo would ask a public server for each commit of the workspace, and fail offline.
os.environ.setdefault("DISABLE_REMOTE_CACHE", "1")

try:
    from lean_dojo import LeanGitRepo, Theorem
except ModuleNotFoundError as error:
    raise ImportError(
        "lemmata.dojo needs Python 3.11 or 3.12, and `pip install '.[dojo]'` in a clone of Lemmata."
    ) from error


def _checkout(commit: Commit, state: Path) -> Path:
    """Returns a clean checkout of a commit. LeanDojo copies the whole folder, so it must not get the workspace."""
    checkout = state / "dojo" / commit.hash / commit.repository.name
    with locked(state / "dojo.lock"):
        if not checkout.exists():
            checkout.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=checkout.parent) as folder:
                clone = Path(folder, "clone")
                cloned = git(commit.repository, "clone", "--quiet", "--no-checkout", ".", str(clone))
                if cloned is None or git(clone, "checkout", "--quiet", "--detach", commit.hash) is None:
                    raise LemmataError(f"git could not check out {commit.hash} of {commit.repository}.")
                clone.rename(checkout)
        hold(checkout.parent)
        keep_newest((state / "dojo").iterdir(), _CHECKOUTS_KEPT)
    return checkout


def open_leaves(
    theorem: str, limit: int = sys.maxsize, *, client: Client | None = None, folder: Path | None = None
) -> list[Theorem]:
    """Returns the open leaves under a theorem, best first. Each is in its statement's file, at git's `HEAD`."""
    workspace = require_workspace(folder)
    client = client or Client.connect(folder=folder)
    leaves = [client.theorem(leaf.theorem_id) for leaf in client.leaves(theorem, limit).open_leaves]
    if not leaves:
        return []
    commit = Commit.holding(workspace.root, [leaf.path for leaf in leaves])
    if commit.prefix:
        raise LemmataError("LeanDojo needs the Lake project to be at the top of its git repository.")
    workspace.make_state()
    repository = LeanGitRepo(str(_checkout(commit, workspace.state)), commit.hash)
    return [Theorem(repository, Path(leaf.path), leaf.theorem_name) for leaf in leaves]

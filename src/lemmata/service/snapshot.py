"""`snapshot`: commits the registered and accepted files, in a state that matches the lock."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lemmata import wire
from lemmata.errors import BadInput, Refused
from lemmata.layout import LEAN_FOLDERS, PROOFS
from lemmata.lean.library import CONFIGURATION
from lemmata.service.project import Project

_SUPPORTING = (*CONFIGURATION, "lemmata.toml", "lemmata.lock", ".gitattributes", ".gitignore")
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def _git(root: Path, *arguments: str, stdin: str = "", index: str = "", check: bool = True) -> str:
    environment = {
        key: value for key, value in os.environ.items() if key not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    }
    environment |= {"GIT_INDEX_FILE": index} if index else {}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=root,
            env=environment,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except FileNotFoundError:
        raise BadInput("A snapshot is a git commit, and git is not installed.") from None
    if check and done.returncode:
        raise BadInput(f"`git {arguments[0]}` failed in {root}: {(done.stderr or done.stdout).strip()}")
    return done.stdout.strip()


@contextmanager
def _own_index(project: Project) -> Iterator[str]:
    """The last snapshot's index spares git reading the files again. It is used once, so a failure loses only it."""
    kept = project.workspace.state / "snapshot.index"
    with tempfile.TemporaryDirectory(dir=project.workspace.state) as folder:
        index = Path(folder, "index")
        with suppress(FileNotFoundError):
            kept.replace(index)
        yield str(index)
        index.replace(kept)


def snapshot(project: Project, request: wire.Commit) -> wire.Snapshot:
    root = project.workspace.root
    if not (repository := _git(root, "rev-parse", "--absolute-git-dir", check=False)):
        raise BadInput(f"{root} is not in a git repository. Run `git init` there.")
    if any(Path(repository, name).exists() for name in _UNFINISHED):
        raise Refused("Git is in the middle of a merge, rebase, cherry-pick or revert. Finish that first.")
    # No verdict is recorded meanwhile. An index of our own leaves out whatever the user has staged.
    with project.database.write_lock, _own_index(project) as index:
        if drift := project.ledger.drift():
            raise Refused(drift[0].message)
        files = [file.path for file in project.ledger.files()]
        head = _git(root, "rev-parse", "--verify", "--quiet", "HEAD", check=False)
        _git(root, "read-tree", *(["--reset", head] if head else ["--empty"]), index=index)
        tracked = _git(root, "ls-files", "-z", "--", "Definitions", "Theorems", PROOFS, index=index).split("\0")
        withdrawn = [path for path in set(tracked).difference(files) if path and not (root / path).exists()]
        paths = "\0".join([*files, *withdrawn, *_SUPPORTING, *(f"{name}/.gitkeep" for name in LEAN_FOLDERS)])
        stage = ("update-index", "--add", "--remove", "-z", "--stdin")
        _git(root, *stage, stdin=paths, index=index)
        tree = _git(root, "write-tree", index=index)
        if created := not head or tree != _git(root, "rev-parse", f"{head}^{{tree}}"):
            message = request.message.strip() or f"Snapshot of {len(files)} registered and accepted files"
            # `git commit` would run hooks while we hold the lock, and would undo a commit made meanwhile.
            commit = _git(root, "commit-tree", tree, *(["-p", head] if head else []), stdin=message + "\n")
            _git(root, "update-ref", "-m", "lemmata snapshot", "HEAD", commit, head)
            _git(root, *stage, stdin=paths)
        return wire.Snapshot(_git(root, "rev-parse", "HEAD"), created, len(files))

"""`snapshot`: commits the registered and accepted files, in a state that matches the lock, and their library."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lemmata import wire
from lemmata.errors import BadInput, Refused
from lemmata.layout import LEAN_FOLDERS, PROOFS, path_of
from lemmata.lean.lakefile import packages
from lemmata.lean.library import CONFIGURATION, Library
from lemmata.lean.verdict import Rejection
from lemmata.service.core.project import Project
from lemmata.store import change_queries, queries

_SUPPORTING = (*CONFIGURATION, "lemmata.toml", ".gitattributes", ".gitignore")
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_one_at_a_time = threading.Lock()


def _git(root: Path, *arguments: str, stdin: str = "", index: str = "", check: bool = True) -> str:
    environment = {
        key: value for key, value in os.environ.items() if key not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    }
    if index:
        environment["GIT_INDEX_FILE"] = index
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
    """Yields a git index. It takes over the last snapshot's, which spares git reading the files again."""
    kept = project.workspace.state / "snapshot.index"
    with tempfile.TemporaryDirectory(dir=project.workspace.state) as folder:
        index = Path(folder, "index")
        with suppress(FileNotFoundError):
            kept.replace(index)
        yield str(index)
        index.replace(kept)


def _lock_text(project: Project) -> str:
    file = project.workspace.lock_file
    return file.read_bytes().decode() if file.exists() else ""


def _library_sources(project: Project, library: Library, index: str) -> set[Path]:
    """Returns the library files that are imported, and deleted ones that git has and that would stand in for one."""
    with project.database.reading() as session:
        modules = {module for row in queries.environments(session) for module in row.imports}
    try:
        _, sources = library.outline(sorted(modules))
    except Rejection as rejection:
        raise Refused(rejection.text) from None
    root = project.workspace.root
    absent = modules.union(*(source.imports for source in sources.values())).difference(sources)
    endings = tuple(f"/{path_of(module)}" for module in absent)
    deleted = _git(root, "ls-files", "-z", "--deleted", index=index).split("\0")
    return {Path(source.path) for source in sources.values()} | {root / p for p in deleted if f"/{p}".endswith(endings)}


def _library_files(project: Project, library: Library, index: str) -> list[str]:
    """Returns the files of the project's own libraries, and of the dependencies that lie in its repository."""
    root = project.workspace.root
    top = Path(_git(root, "rev-parse", "--show-toplevel"))
    dependencies = packages(root).values()
    by_path = [each.folder for each in dependencies if not each.revision and ".lake" not in each.folder.parts]
    local = [folder for folder in by_path if folder.is_relative_to(top)]
    elsewhere = {each.folder for each in dependencies}.difference(local)
    # The nearest package is a file's own, even where the workspace lies inside a dependency.
    homes = {root, *local, *elsewhere}
    paths = {folder / name for folder in local for name in CONFIGURATION}
    for path in _library_sources(project, library, index):
        if next((parent for parent in path.parents if parent in homes), root) not in elsewhere:
            link = next((part for part in [*reversed(path.parents), path] if part.is_symlink()), path)
            paths |= {link, path.resolve()}
    files, nested = [], set()
    for path in sorted(paths):
        if not path.is_relative_to(top):
            raise Refused(f"The library's file {path} is outside the repository, so a clone would lack it. Move it in.")
        repository = next((p for p in path.parents if p == top or (p / ".git").exists()), top)
        if repository == top:
            files.append(os.path.relpath(path, root))
        else:
            nested.add(repository)
    for repository in nested:
        is_listed = _git(root, "ls-files", "--", f":(literal){repository}", index=index)
        if not is_listed or _git(root, "status", "--porcelain", "--ignore-submodules=none", f":(literal){repository}"):
            raise Refused(
                f"The library is partly in {repository}, a repository of its own, and a clone would not get it as it "
                "is now. Commit there, and then commit it here as a submodule."
            )
    return files


class _Staged:
    """The lock of one moment and its files, in an index of our own, which leaves out whatever the user has staged."""

    def __init__(self, project: Project, library: Library, head: str, index: str) -> None:
        self._root = root = project.workspace.root
        with project.database.write_lock:
            self.files, self.lock = [file.path for file in project.ledger.files()], _lock_text(project)
        _git(root, "read-tree", *(["--reset", head] if head else ["--empty"]), index=index)
        tracked = _git(root, "ls-files", "-z", "--", "Definitions", "Theorems", PROOFS, index=index).split("\0")
        withdrawn = [path for path in set(tracked).difference(self.files) if path and not (root / path).exists()]
        self._paths = [*self.files, *withdrawn, *_SUPPORTING, *(f"{name}/.gitkeep" for name in LEAN_FOLDERS)]
        self._paths += _library_files(project, library, index)
        name = project.workspace.lock_file.name
        blob = _git(root, "hash-object", "-w", "--stdin", "--path", name, stdin=self.lock)
        self._lock_entry = "100644", blob, _git(root, "rev-parse", "--show-prefix") + name
        self.put_into(index)
        self.drift = project.ledger.drift(self.files)

    def put_into(self, index: str = "") -> None:
        options = ("--add", "--remove", "--cacheinfo", *self._lock_entry, "-z", "--stdin")
        _git(self._root, "update-index", *options, stdin="\0".join(self._paths), index=index)


def _stage(project: Project, library: Library, head: str, index: str) -> _Staged:
    """Stages the lock and its files. That takes seconds, so verdicts go on meanwhile: they only add to the lock."""
    staged = _Staged(project, library, head, index)
    with project.database.write_lock:
        if not _lock_text(project).startswith(staged.lock):  # a line has changed or gone, and perhaps its file
            staged = _Staged(project, library, head, index)
    if staged.drift:
        raise Refused(staged.drift[0].message)
    if library.watch.has_changed(thorough=True):
        raise Refused("The library or the lakefile changed during the snapshot. Run it again.")
    return staged


def snapshot(project: Project, request: wire.Commit) -> wire.Snapshot:
    root = project.workspace.root
    if not (repository := _git(root, "rev-parse", "--absolute-git-dir", check=False)):
        raise BadInput(f"{root} is not in a git repository. Run `git init` there.")
    if any(Path(repository, name).exists() for name in _UNFINISHED):
        raise Refused("Git is in the middle of a merge, rebase, cherry-pick or revert. Finish that first.")
    with project.database.reading() as session:
        held = [name for name, change in change_queries.pending_changes(session).items() if change.beneath]
        if held := [module.name for module in queries.modules_named(session, held, missing_ok=True)]:
            raise Refused(
                f"`{held[0]}` rests on a change that you have accepted, and the lock would not show that. "
                "Run `lemmata recheck`, and accept or restate it first."
            )
    with _one_at_a_time, project.lean.checker() as checker, _own_index(project) as index:
        head = _git(root, "rev-parse", "--verify", "--quiet", "HEAD", check=False)
        staged = _stage(project, checker.machinery.library, head, index)
        tree, count = _git(root, "write-tree", index=index), len(staged.files)
        created = not head or tree != _git(root, "rev-parse", f"{head}^{{tree}}")
        if created:
            message = request.message.strip() or f"Snapshot of {count} registered and accepted files"
            # `git commit` would run hooks in the server, and would undo a commit made meanwhile.
            commit = _git(root, "commit-tree", tree, *(["-p", head] if head else []), stdin=message + "\n")
            _git(root, "update-ref", "-m", "lemmata snapshot", "HEAD", commit, head)
            staged.put_into()
        return wire.Snapshot(_git(root, "rev-parse", "HEAD"), created, count)

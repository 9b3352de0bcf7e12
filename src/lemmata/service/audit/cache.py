"""What audits remember. It is kept outside the checkout, since a clone can bring along any file."""

import hashlib
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from lemmata.errors import BadInput
from lemmata.files import remove_tree, write_atomically
from lemmata.lean import cache
from lemmata.lean.toolchain import cache_folder

PROOFS = "proofs"
"""The folder of built proofs, among the compiled modules."""
_OWNER = "checkout"
_GRACE_SECONDS = 30 * 86_400
"""How long to keep what the checkout lacks, which may be on another branch."""


def folder_of(root: Path) -> Path:
    """Returns a checkout's own folder. So an audit of a stranger's project has no effect on an audit of yours."""
    return cache_folder().resolve() / "audits" / hashlib.sha256(os.fsencode(root.resolve())).hexdigest()[:16]


def take(root: Path) -> Path:
    """Makes the checkout's folder, and removes those of checkouts that are gone."""
    folder = folder_of(root)
    for owner in folder.parent.glob(f"*/{_OWNER}"):
        with suppress(OSError):
            if not Path(os.fsdecode(owner.read_bytes())).exists():
                remove_tree(owner.parent)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(folder / _OWNER, os.fsencode(root.resolve()))
    return folder


def sweep(compiled: Path, sources: list[str]) -> None:
    """Bounds a checkout's cache by its files, whose hashes are `sources`. The caller holds its lock."""
    cache.sweep(compiled / PROOFS, 2 * sources, _GRACE_SECONDS)  # a built proof is two files
    cache.sweep(compiled, [*sources, PROOFS], _GRACE_SECONDS)  # the folder of proofs is wanted too


def refuse_compiled_files(root: Path) -> None:
    """Refuses a checkout in which git tracks compiled files. Lake would take them for those of their sources."""
    patterns = [":(glob,icase)**/.lake", ":(glob,icase)**/.lake/**", ":(icase)*.olean", ":(icase)*.olean.*"]
    if (ours := cache_folder().resolve()).is_relative_to(root.resolve()):
        patterns.append(f":(literal){ours.relative_to(root.resolve())}")
    # Git refuses a repository of another user's because of the programs that it may name. This runs none.
    command = ["git", "-c", "core.fsmonitor=false", "-c", "safe.directory=*", "ls-files", "-z", "--recurse-submodules"]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    with suppress(FileNotFoundError):  # no git, so no clone
        listed = subprocess.run([*command, "--", *patterns], cwd=root, env=environment, capture_output=True).stdout
        if first := listed.partition(b"\0")[0].decode(errors="replace"):
            raise BadInput(
                f"Git tracks {first}, and an audit believes no compiled file that came with the checkout. "
                "Remove such files with `git rm -r`, commit, and audit again: Lake then builds the library from source."
            )

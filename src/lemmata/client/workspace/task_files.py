"""A task's files on the client's side: contracts' folders, and the git objects of a revision."""

import base64
import io
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.layout import decode, read_file

_BATCH_BYTES = 3 * 2**19
"""The size of a batch. In base64, it fits the smallest limit that a server can set."""
_OVERHEAD = 100


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(p for p in folder.iterdir() if not p.name.startswith(".") and p.name != "__pycache__")
    except OSError as error:
        raise BadInput(f"{folder} cannot be read: {error.strerror}.") from None


def _files_in(folder: Path, top: Path) -> Iterator[wire.ContractFile]:
    for path in _visible(folder):
        if path.is_dir() and not path.is_symlink():
            yield from _files_in(path, top)
        elif not path.is_file():
            raise BadInput(f"{path} is in a contract's folder, which may hold only files and real folders.")
        elif path != top / wire.CONTRACT_FILE:
            content = base64.b64encode(read_file(path)).decode()
            yield wire.ContractFile(path.relative_to(top).as_posix(), content, bool(path.stat().st_mode & 0o100))


def _contracts_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if (own := path / wire.CONTRACT_FILE).exists():
        return [own]
    inside = (p for p in _visible(path) if p.suffix == ".toml" or (p / wire.CONTRACT_FILE).exists())
    return [file for entry in inside for file in _contracts_in(entry)]


def read_contracts(paths: Iterable[Path]) -> list[wire.ContractUpload]:
    """Reads contracts. Each path is a TOML file, a folder with a `contract.toml`, or a folder of those."""
    uploads = []
    for path in paths:
        if not (found := _contracts_in(path)):
            raise BadInput(f"There is no {wire.CONTRACT_FILE} or other .toml file in {path}.")
        for file in found:
            content = read_file(file)
            text = decode(content if b"\n" in content else content.replace(b"\r", b"\n"), str(file))
            if "\0" in text:
                raise BadInput(f"{file} is not UTF-8 text. Save it as UTF-8.")
            files = list(_files_in(file.parent, file.parent)) if file.name == wire.CONTRACT_FILE else []
            uploads.append(wire.ContractUpload(str(file), text, files))
    return uploads


class Repository:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        command = ["git", "--no-replace-objects", "--no-optional-locks", "-C", str(self._folder), *arguments]
        try:
            done = subprocess.run(command, input=stdin, capture_output=True)
        except FileNotFoundError:
            raise BadInput("A task's submission is a git revision, and git is not installed.") from None
        if done.returncode:
            raise BadInput(f"Git says, of {self._folder}: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def commit(self, revision: str) -> str:
        self._git("rev-parse", "--git-dir")
        try:
            return self._git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
        except (BadInput, ValueError):
            raise BadInput(f"`{revision[:200]}` is not a commit in {self._folder.resolve()}.") from None

    def has_changes(self) -> bool:
        try:
            return bool(self._git("status", "--porcelain"))
        except BadInput:
            return False

    def objects(self, commit: str) -> dict[str, tuple[str, int]]:
        """Returns the objects that make up a commit, without its history, each with a path and a size."""
        tree = self._git("rev-parse", f"{commit}^{{tree}}").decode().strip()
        paths = {commit: "The commit", tree: "."}
        for line in self._git("ls-tree", "-r", "-t", "-z", "--full-tree", commit).split(b"\0")[:-1]:
            about, _, path = line.partition(b"\t")
            _, type, id = about.decode().split()
            if type != "commit":  # a submodule
                paths[id] = os.fsdecode(path)
        sizes = self._git("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(paths).encode()).splitlines()
        if not all(size.isdigit() for size in sizes):
            raise BadInput(f"{self._folder} lacks some files of {commit[:12]}. Fetch them first.")
        return {id: (path, int(size)) for (id, path), size in zip(paths.items(), sizes, strict=True)}

    def batches(self, sizes: dict[str, int]) -> Iterator[list[wire.GitObject]]:
        batch, room = list[str](), _BATCH_BYTES
        for id, size in sizes.items():
            if batch and size + _OVERHEAD > room:
                yield list(self._read(batch))
                batch, room = [], _BATCH_BYTES
            batch.append(id)
            room -= size + _OVERHEAD
        if batch:
            yield list(self._read(batch))

    def _read(self, ids: list[str]) -> Iterator[wire.GitObject]:
        stream = io.BytesIO(self._git("cat-file", "--batch", stdin="\n".join(ids).encode()))
        for header in stream:
            id, type, size = header.decode().split()
            content = stream.read(int(size) + 1)[:-1]
            yield wire.GitObject(id, type, base64.b64encode(content).decode())  # type: ignore[arg-type]

"""`pull`: makes a folder a Lake project with a server's files in it. It needs no Lean."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lemmata import case_clashes, wire
from lemmata.client.api import Client
from lemmata.client.transport.remote import RemoteTransport
from lemmata.errors import BadInput, LemmataError
from lemmata.files import write_atomically
from lemmata.layout import LEAN_FOLDERS, Workspace, decode, read_file
from lemmata.settings import named_url

_TOOLCHAIN, _MANIFEST, _LAKEFILES = "lean-toolchain", "lake-manifest.json", ("lakefile.lean", "lakefile.toml")
_NAMES_PER_REQUEST = 50


@dataclass
class Pulled:
    written: list[str] = field(default_factory=list)
    unchanged: int = 0
    conflicts: list[str] = field(default_factory=list)
    """Registered files for which this folder has other text, which was left as it is."""
    clashes: list[str] = field(default_factory=list)
    """Sentences that name the files that were left out, since this file system takes each for another."""
    backups: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """How the toolchain or the library differs from the server's."""


def _revisions(manifest: bytes) -> dict[str, str]:
    with suppress(ValueError, KeyError, TypeError):
        return {package["name"]: str(package.get("rev") or "a folder") for package in json.loads(manifest)["packages"]}
    return {}


def _differences(file: wire.SourceFile, ours: bytes, theirs: bytes) -> Iterator[str]:
    if file.path == _TOOLCHAIN:
        here, there = (decode(content, _TOOLCHAIN).strip() for content in (ours, theirs))
        if here != there:
            yield f"The toolchain differs: {here} here, and {there} on the server."
    elif file.path == _MANIFEST:
        known = _revisions(ours)
        for name, revision in _revisions(theirs).items():
            if known.get(name) != revision:
                yield f"The library differs: {name} is {known.get(name, 'missing')} here, and {revision} on the server."
    elif ours.split() != theirs.split():
        yield f"The library may differ: {file.path} is not the server's."


def make_client_folder(workspace: Workspace, url: str) -> list[str]:
    """Has lemmata.toml name the server. Returns the files that it wrote."""
    RemoteTransport(url, "")
    if not workspace.settings_file.exists():
        line = f"url = {json.dumps(url, ensure_ascii=False)}  # this folder is that server's client\n"
        try:
            write_atomically(workspace.settings_file, line.encode())
        except OSError as error:
            raise BadInput(f"A workspace cannot be made in {workspace.root}: {error.strerror}.") from None
        return [workspace.settings_file.name]
    if named_url(workspace) != url:
        raise BadInput(f"{workspace.root} is a workspace already. To make it a client, set `url` in its lemmata.toml.")
    return []


def join(workspace: Workspace, written: list[str]) -> wire.SetupDone:
    """Does `init` for a server's client. A clone has its Lake files already, and asks the server for nothing."""
    root = workspace.root
    if not ((root / _TOOLCHAIN).exists() and any((root / name).exists() for name in _LAKEFILES)):
        written = written + Puller(Client.connect(folder=root), root).pull().written
    manifest = (root / _MANIFEST).read_bytes() if (root / _MANIFEST).exists() else b""
    pin = decode(read_file(root / _TOOLCHAIN), _TOOLCHAIN).strip()
    return wire.SetupDone(str(root), pin, _revisions(manifest).get("mathlib", ""), written)


class Puller:
    def __init__(self, client: Client, root: Path, report: Callable[[wire.Progress], None] = lambda _: None) -> None:
        self._client, self._workspace, self._report = client, Workspace(root), report
        self._result = Pulled()

    def pull(self, theorem: str | None = None, force: bool = False) -> Pulled:
        files = self._client.sources(theorem)
        transport = self._client.transport
        if isinstance(transport, RemoteTransport) and not self._workspace.settings_file.exists():
            self._result.written += make_client_folder(self._workspace, transport.url)
        self._fetch(files, force)
        for folder in LEAN_FOLDERS:
            (self._workspace.root / folder).mkdir(exist_ok=True)
        return self._result

    def restore(self) -> wire.Restored:
        """Puts back the registered files that have been edited here."""
        registered = [file for file in self._client.sources() if file.role == "registered"]
        self._fetch([file for file in registered if self._place(file).exists()], force=True)
        if self._result.clashes:
            raise LemmataError(self._result.clashes[0])
        return wire.Restored(self._result.written, self._result.backups)

    def _place(self, file: wire.SourceFile) -> Path:
        """Returns where a file goes. Refuses a path that is hidden or outside the folder, since the server chose it."""
        is_lean = re.fullmatch(r"([^./\\\0][^/\\\0]*/)*[^./\\\0][^/\\\0]*\.lean", file.path)
        if not (is_lean or file.path in (_TOOLCHAIN, _MANIFEST, *_LAKEFILES)):
            raise LemmataError(f"The server offers `{file.path[:200]}`, which is no file of a Lake project.")
        path = self._workspace.root / file.path
        if file.path not in _LAKEFILES or path.exists():
            return path
        # A second lakefile would take the place of the user's own.
        lakefiles = (path.with_name(name) for name in _LAKEFILES)
        return next((other for other in lakefiles if other.exists() and other.name not in self._result.written), path)

    def _fetch(self, files: list[wire.SourceFile], force: bool) -> None:
        def is_here(file: wire.SourceFile) -> bool:
            path = self._place(file)
            return path.exists() and hashlib.sha256(read_file(path)).hexdigest() == file.sha256

        root, paths = self._workspace.root, [file.path for file in files]
        clashing = case_clashes.clashes(root, {*paths, *case_clashes.files_beside(root, paths)})
        pairs = {tuple(sorted((path, clashing[path]))) for path in paths if path in clashing}
        self._result.clashes += [case_clashes.describe(*pair) for pair in sorted(pairs)]
        files = [file for file in files if file.path not in clashing]
        wanted, done = [file for file in files if not is_here(file)], 0
        self._result.unchanged = len(files) - len(wanted)
        while batch := wanted[done : done + _NAMES_PER_REQUEST]:
            for file, encoded in zip(batch, self._client.source_contents([f.name for f in batch]), strict=False):
                if hashlib.sha256(content := base64.b64decode(encoded)).hexdigest() != file.sha256:
                    raise LemmataError(f"{file.path} changed on the server meanwhile. Pull again.")
                self._write(file, content, force)
                done += 1
            if len(wanted) > _NAMES_PER_REQUEST:
                self._report(wire.Progress("Pulling", done, len(wanted)))

    def _write(self, file: wire.SourceFile, content: bytes, force: bool) -> None:
        path, root = self._place(file), self._workspace.root
        if path.exists():
            ours = read_file(path)
            if not force or path != root / file.path:
                if file.role == "registered":
                    self._result.conflicts.append(file.path)
                else:
                    self._result.warnings += _differences(file, ours, content)
                return
            self._result.backups.append(self._workspace.set_aside(file.path))
        write_atomically(path, content, durably=False)
        self._result.written.append(file.path)

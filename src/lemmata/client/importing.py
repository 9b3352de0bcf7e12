"""`import`: sends someone's own Lean files, or a Prove2Me folder, to the server."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from lemmata import wire
from lemmata.client.api import Client
from lemmata.client.imports import prove2me
from lemmata.client.imports.folders import Folder, lean_files
from lemmata.client.transport.base import Body
from lemmata.client.workspace.sync import Report
from lemmata.errors import BadInput
from lemmata.layout import LEAN_FOLDERS, PROOFS, decode, read_file, slug_of

_LAKEFILES = ("lakefile.lean", "lakefile.toml")
_WORKSPACE_FOLDERS = (*LEAN_FOLDERS, PROOFS)


def import_lean(
    client: Client, *paths: Path | str, library: Sequence[str] = (), report: Report = lambda _: None
) -> wire.Imported:
    """Imports files and folders of one project, with the project's files that they import.

    An imported module whose name is in `library`, or lies under one that is, comes from the workspace's library.
    """
    given = [Path(path).resolve() for path in paths]
    if not given:
        raise BadInput("Give a Lean file or a folder to import.")
    if missing := next((path for path in given if not (path.is_dir() or path.is_file())), None):
        raise BadInput(f"There is no file or folder {missing}.")
    if odd := next((path for path in given if path.is_file() and path.suffix != ".lean"), None):
        raise BadInput(f"{odd} is not a .lean file.")
    common = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in given]))
    if root := prove2me.find_root(common):
        return prove2me.Importer(client, root, report).run(given)
    return _Project(client, common, library).send(given)


class _Project(Folder):
    def __init__(self, client: Client, start: Path, library: Sequence[str]) -> None:
        lakefiles = (folder / name for folder in (start, *start.parents) for name in _LAKEFILES)
        self._lakefile = next(filter(Path.is_file, lakefiles), None)
        super().__init__(client, self._lakefile.parent if self._lakefile else start)
        self._library = library
        self._modules: dict[Path, str] = {}
        self._by_stem: defaultdict[str, list[Path]] = defaultdict(list)
        if self._lakefile:
            for path in self._own_files(self.root):
                self._by_stem[path.stem].append(path)

    def send(self, given: list[Path]) -> wire.Imported:
        paths = [file for path in given for file in (self._own_files(path) if path.is_dir() else [path])]
        if not paths:
            raise BadInput(f"{given[0]} has no Lean files.")
        texts = self.closure(paths, self._files_for)
        files = [wire.ImportFile(self._module_of(path), self.label(path), text) for path, text in texts.items()]
        found = self._lakefile
        lakefile = wire.Upload(found.name, decode(read_file(found), found.name)) if found else None
        done = self.client.run_long_job("/import", wire.Imported, Body.json(wire.ImportRequest(files, lakefile)))
        return wire.Imported.of(self.items + done.items)

    def _own_files(self, folder: Path) -> Iterator[Path]:
        """Yields a folder's Lean files, except a workspace's own, since the project may be a workspace itself."""
        return (path for path in lean_files(folder) if path.relative_to(self.root).parts[0] not in _WORKSPACE_FOLDERS)

    def _files_for(self, module: str) -> list[Path]:
        parts = module.split(".")
        if parts[0] in _WORKSPACE_FOLDERS or any(f"{module}.".startswith(f"{name}.") for name in self._library):
            return []
        tail = Path(*parts[:-1], f"{parts[-1]}.lean")
        # A library may have its sources in a folder of their own, such as `src`. A capital marks part of a name.
        elsewhere = [
            path
            for path in self._by_stem[parts[-1]]
            if path.parts[-len(parts) :] == tail.parts
            and not any(part[:1].isupper() for part in path.relative_to(self.root).parts[: -len(parts)])
        ]
        found = [path for path in [self.root / tail, *elsewhere] if path.is_file()][:1]
        self._modules |= dict.fromkeys(found, module)
        return found

    def _module_of(self, path: Path) -> str:
        parts = Path(self.label(path)).with_suffix("").parts
        name = ".".join(map(slug_of, parts))
        return self._modules.get(path) or (f"Source.{name}" if parts[0] in _WORKSPACE_FOLDERS else name)

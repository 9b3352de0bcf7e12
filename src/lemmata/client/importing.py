"""`import` and `patch`: sends someone's own Lean files, or a Prove2Me folder, to the server."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lemmata import wire
from lemmata.client.api import Client
from lemmata.client.imports import diffs, prove2me
from lemmata.client.imports.folders import Folder, lean_files
from lemmata.client.transport.base import Body
from lemmata.client.workspace.sync import Report
from lemmata.errors import BadInput, LemmataError
from lemmata.layout import LEAN_FOLDERS, PROOFS, Workspace, decode, read_file, slug_of

_LAKEFILES = ("lakefile.lean", "lakefile.toml")
_WORKSPACE_FOLDERS = (*LEAN_FOLDERS, PROOFS)


def import_lean(
    client: Client,
    *paths: Path | str,
    library: Sequence[str] = (),
    open_only: bool = False,
    dry_run: bool = False,
    report: Report = lambda _: None,
) -> wire.Imported:
    """Imports files and folders of one project, with the project's files that they import.

    An imported module whose name is in `library`, or lies under one that is, comes from the workspace's library.
    With `open_only`, so does each module that has no `sorry` in or beneath it. A `dry_run` records nothing.
    """
    given = [Path(path).resolve() for path in paths]
    if not given:
        raise BadInput("Give a Lean file or a folder to import.")
    if missing := next((path for path in given if not (path.is_dir() or path.is_file())), None):
        raise BadInput(f"There is no file or folder {missing}.")
    if odd := next((path for path in given if path.is_file() and path.suffix != ".lean"), None):
        raise BadInput(f"{odd} is not a .lean file.")
    common = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in given]))
    # A loose file's folder may be a whole disk, so it is not searched.
    if root := prove2me.find_root(common, look_inside=common in given):
        if open_only or dry_run:
            raise BadInput("--open and --dry-run are for ordinary Lean files, and this is a Prove2Me folder.")
        return prove2me.Importer(client, root, report).run(given)
    project = _Project(client, common, library)
    request = replace(project.request(given), open_only=open_only, dry_run=dry_run)
    done = client.run_long_job("/import", wire.Imported, Body.json(request))
    counted = wire.Imported.of(project.items + project.passed_over(given) + done.items)
    return replace(done, items=counted.items, problems=counted.problems)


def patch(client: Client, folder: Path | str, library: Sequence[str] = ()) -> wire.Patch:
    """Returns a diff that puts the proofs into an imported folder, or into one imported file. It has been built."""
    given = Path(folder).resolve()
    if not given.exists():
        raise BadInput(f"There is no folder {given}.")
    base = given if given.is_dir() else given.parent
    project = _Project(client, base, library)
    request = project.request([given])
    scope = [] if given.is_dir() else [project.label(given)]
    done = client.run_long_job("/patch", wire.Patched, Body.json(replace(request, whole=request.whole + scope)))
    sent, lines = {file.path: file.content for file in request.files}, list[str]()
    for file in sorted(done.files, key=lambda file: file.path):
        path = project.root / file.path
        if file.path not in sent or decode(content := read_file(path), file.path) != sent[file.path]:
            raise LemmataError(f"{file.path[:200]} has changed meanwhile. Run this again.")
        lines += diffs.unified(path.relative_to(base).as_posix(), content, file.content)
    return wire.Patch("".join(lines), done.proofs, done.left_out)


class _Project(Folder):
    def __init__(self, client: Client, start: Path, library: Sequence[str]) -> None:
        lakefiles = (folder / name for folder in (start, *start.parents) for name in _LAKEFILES)
        self._lakefile = next(filter(Path.is_file, lakefiles), None)
        super().__init__(client, self._lakefile.parent if self._lakefile else start)
        self._library = library
        self._modules: dict[Path, str] = {}
        self._inner_roots: dict[Path, Path | None] = {}
        self._by_stem: defaultdict[str, list[Path]] = defaultdict(list)
        if self._lakefile:
            for path in self._own_files(self.root):
                self._by_stem[path.stem].append(path)

    def request(self, given: list[Path]) -> wire.ImportRequest:
        paths = [file for path in given for file in (self._own_files(path) if path.is_dir() else [path])]
        if not paths:
            if inner := ", ".join(item.file for item in self.passed_over(given)):
                raise BadInput(f"{given[0]} has only Prove2Me folders. Give one of {inner}.")
            raise BadInput(f"{given[0]} has no Lean files.")
        texts = self.closure(paths, self._files_for)
        files = [wire.ImportFile(self._module_of(path), self.label(path), text) for path, text in texts.items()]
        found = self._lakefile
        lakefile = wire.Upload(found.name, decode(read_file(found), found.name)) if found else None
        whole = ["" if path == self.root else f"{self.label(path)}/" for path in given if path.is_dir()]
        # A loose file's folder may be a whole disk, so it is listed only if it was given.
        every = self._own_files(self.root) if found or "" in whole else None
        unread = None if every is None else [self.label(path) for path in every if path not in texts]
        return wire.ImportRequest(files, lakefile, self.root.name.encode(errors="replace").decode(), whole, unread)

    def _own_files(self, folder: Path) -> Iterator[Path]:
        """Yields a folder's Lean files, except those of a workspace or a Prove2Me folder inside it."""
        for path in lean_files(folder):
            if path.relative_to(self.root).parts[0] not in _WORKSPACE_FOLDERS and not self._inner_root(path.parent):
                yield path

    def _inner_root(self, folder: Path) -> Path | None:
        """Returns the workspace or Prove2Me folder, inside the project, that has this among its own folders."""
        if folder not in self._inner_roots:
            is_own = folder.name in _WORKSPACE_FOLDERS and prove2me.is_inner_root(folder.parent)
            above = self._inner_root(folder.parent) if self.root in folder.parents else None
            self._inner_roots[folder] = folder.parent if is_own else above
        return self._inner_roots[folder]

    def passed_over(self, given: list[Path]) -> list[wire.ImportedItem]:
        """Returns an item for each Prove2Me folder under the given ones. A workspace needs none."""
        roots = {root for root in self._inner_roots.values() if root and not Workspace(root).settings_file.exists()}
        message = "It is a Prove2Me folder, and was left out. Import it by itself."
        return [
            wire.ImportedItem(kind="file", name=name, file=name, outcome="lost", reason="bad_input", message=message)
            for name in sorted(self.label(root) for root in roots if not set(root.parents).isdisjoint(given))
        ]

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

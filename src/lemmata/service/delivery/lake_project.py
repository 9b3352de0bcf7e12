"""The rest of an exported project: its lakefile, manifest and toolchain, and the workspace's own library files."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from lemmata import wire
from lemmata.layout import decode, path_of
from lemmata.lean.lakefile import CompileOptions, packages, read_lakefile
from lemmata.lean.machinery import Machinery
from lemmata.lean.names import quoted, root_of

_MANIFEST = "lake-manifest.json"


def _library(name: str, options: CompileOptions, roots: Sequence[str] = ()) -> dict[str, Any]:
    pairs = [{"name": key, "value": value} for key, value in options.options]
    entry = {
        "name": name,
        "roots": list(map(quoted, roots)),
        "moreLeanArgs": list(options.arguments),
        "leanOptions": pairs,
    }
    return {key: value for key, value in entry.items() if value}


def lakefile_of(name: str, machinery: Machinery) -> dict[str, Any]:
    """Returns the lakefile of a project that has one library of this name, and requires nothing."""
    library = _library(name, machinery.library.options["Theorems"])
    return {"name": name, "defaultTargets": [name], "lean_lib": [library]}


def supporting_files(root: Path, name: str, machinery: Machinery, imports: Collection[str]) -> list[wire.Upload]:
    """Returns all but the project's own Lean files, given the modules of the library that they import."""
    lakefile, toolchain = lakefile_of(name, machinery), machinery.runtime.toolchain
    files = [wire.Upload("lean-toolchain", f"{toolchain.pin}\n"), wire.Upload(".gitignore", "/.lake/\n")]
    sources = machinery.library.outline(sorted(imports))[1]
    folders = [package.folder for package in packages(root).values()]
    paths = {module: Path(source.path) for module, source in sources.items()}

    def is_own(path: Path) -> bool:
        return next((parent for parent in path.parents if parent == root or parent in folders), None) == root

    own = [module for module, path in paths.items() if is_own(path)]
    theirs = read_lakefile(root, toolchain) if sources else {}
    for top in dict.fromkeys(map(root_of, own)):
        roots = [module for module in own if root_of(module) == top]
        lakefile["lean_lib"].append(_library(top, CompileOptions.of(theirs, top), roots))
    files += [wire.Upload(path_of(module), decode(paths[module].read_bytes(), module)) for module in own]
    if len(own) < len(sources):
        lakefile["require"] = [_anchored(root, entry, "path") for entry in theirs.get("require", [])]
        manifest = json.loads((root / _MANIFEST).read_bytes())
        manifest |= {"name": name, "packages": [_anchored(root, entry, "dir") for entry in manifest["packages"]]}
        files.append(wire.Upload(_MANIFEST, json.dumps(manifest, indent=1) + "\n"))
    return [wire.Upload("lakefile.toml", tomlkit.dumps(lakefile)), *files]


def _anchored(root: Path, entry: dict[str, Any], key: str) -> dict[str, Any]:
    """Returns a dependency's entry. If it names a folder, that is made absolute."""
    return entry | {key: str((root / entry[key]).resolve())} if entry.get(key) else entry

"""`release`: an audited theorem as a Lake project that needs no Lemmata and no Python."""

import json
import tempfile
from pathlib import Path
from string import Template
from typing import Any

import msgspec
import tomlkit

from lemmata import case_clashes, wire
from lemmata.errors import BadInput
from lemmata.layout import LEAN_FOLDERS, SOLUTION_PREFIX, STATEMENT_PREFIX, path_of
from lemmata.lean import runtime
from lemmata.lean.library import CONFIGURATION
from lemmata.lean.names import as_source
from lemmata.service.audit.auditor import Proven
from lemmata.service.audit.kernels import PERMITTED_AXIOMS

_TEMPLATES = Path(__file__).with_name("release_files")
_PACKAGE = "lemmata_judge"
_CHECKER = ["Compat", "Export/Format", "Export/Read", "Export/Write", "Release"]
_CHECKER += [f"Judge/{name}" for name in ("Basic", "Hints", "Link", "Proof", "Register", "Walk")]


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is not empty. Give the release a new folder.")


def _put(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def _dump(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def _write_terms(out: Path, proven: Proven) -> None:
    modules, steps = [], []
    for module, stored in proven.linker.stored.items():
        modules.append((module, f"terms/{module}.export"))
        _put(out / modules[-1][1], stored.export.read_bytes())
    for line in proven.linker.plan.to_link:
        path = f"terms/{line.target}.proof"
        _put(out / path, proven.linker.built[line.path].export.read_bytes())
        steps.append({"target": line.target, "module": line.path, "path": path, "disproof": False})
    _put(out / "terms/plan.json", _dump({"modules": modules, "challenge": proven.root_scope.names, "steps": steps}))


def _write_sources(out: Path, root: Path, proven: Proven) -> list[dict[str, Any]]:
    """Copies the workspace's package and its local dependencies. Returns the manifest's entries for all."""
    checkout = proven.checkout
    for name in LEAN_FOLDERS:
        _put(out / "sources" / name / ".gitkeep", "")
    for module in proven.linker.stored:
        _put(out / "sources" / path_of(module), checkout.text(checkout.modules[module]))
    for line in proven.linker.plan.to_link:
        _put(
            out / "sources" / path_of(SOLUTION_PREFIX + line.target.removeprefix(STATEMENT_PREFIX)), checkout.text(line)
        )
    manifest = json.loads((root / "lake-manifest.json").read_bytes())
    own = {"type": "path", "name": manifest["name"], "dir": "sources", "inherited": False, "scope": ""}
    own |= {"configFile": "lakefile", "manifestFile": "lake-manifest.json"}
    packages, homes = [own], {root: "sources", (root / manifest["packagesDir"]).resolve(): ""}
    for number, package in enumerate(manifest["packages"]):
        packages.append(package | {"inherited": True})
        if package["type"] == "path":
            packages[-1]["dir"] = homes[(root / package["dir"]).resolve()] = f"vendor/{number}"
    _, sources = proven.linker.machinery.library.outline(proven.linker.library.imports)
    configuration = [home / name for home in homes for name in CONFIGURATION if (home / name).is_file()]
    for path in [*configuration, *(Path(source.path) for source in sources.values())]:
        # Lake fetches the packages that come from git, so those have no home in the release.
        if (home := next((parent for parent in path.parents if parent in homes), None)) and homes[home]:
            _put(out / homes[home] / path.relative_to(home), path.read_bytes())
    return packages


def _way_to_the_library(proven: Proven) -> dict[str, str]:
    """Returns how `Check.lean` gets the library. Importing it apart takes a second copy of Lean's own modules."""
    if proven.linker.can_import_beside("Lean"):
        return {"library_import": "import Library", "library_environment": "Lean.getEnv"}
    return {
        "library_import": "-- The library has a name that Lean's own modules have, so it is imported apart.",
        "library_environment": "Lean.importModules #[{ module := `Library }] {} (leakEnv := true)",
    }


def _write_project(out: Path, packages: list[dict[str, Any]], proven: Proven, certificate: wire.Certificate) -> None:
    statement = proven.root_scope.names[-1]
    fields = {
        "theorem": certificate.theorem_name,
        "statement": as_source(statement),
        "statement_path": path_of(statement),
        "module_text": json.dumps(statement, ensure_ascii=False),
        "name_text": json.dumps(certificate.theorem_name, ensure_ascii=False),
        "library": "\n".join(f"import {as_source(module)}" for module in proven.linker.library.imports),
        "package": _PACKAGE,
        "sources": tomlkit.string(packages[0]["name"]).as_string(),
    } | _way_to_the_library(proven)
    for template in _TEMPLATES.iterdir():
        _put(out / template.name, Template(template.read_text(encoding="utf-8")).substitute(fields))
    for module in _CHECKER:
        _put(out / f"Lemmata/{module}.lean", (runtime.SOURCES / f"Lemmata/{module}.lean").read_bytes())
    manifest = json.loads((out / "sources/lake-manifest.json").read_bytes())
    _put(
        out / "lake-manifest.json",
        _dump(manifest | {"name": _PACKAGE, "packages": packages, "packagesDir": ".lake/packages"}),
    )
    # A statement that the challenge imports has a `sorry` there, so comparator must take it as a goal too.
    linked = {line.target for line in proven.linker.plan.to_link}
    goals = [proven.linker.stored[module].about.name for module in proven.root_scope.names if module in linked]
    comparator = {"challenge_module": "Challenge", "solution_module": "Solution", "theorem_names": goals[::-1]}
    _put(out / "comparator.json", _dump(comparator | {"permitted_axioms": PERMITTED_AXIOMS, "enable_nanoda": False}))
    _put(out / "lean-toolchain", certificate.toolchain + "\n")
    _put(out / ".gitignore", ".lake/\n")
    _put(out / "certificate.json", _dump(certificate))


def write_release(folder: Path, root: Path, proven: Proven, certificate: wire.Certificate) -> None:
    """Writes a release. The folder appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".lemmata-") as staging:
        out, linker = Path(staging, "release"), proven.linker
        _, library = linker.machinery.library.outline(linker.library.imports)
        case_clashes.require_apart(Path(staging), [path_of(module) for module in (*linker.stored, *library)])
        _write_terms(out, proven)
        _write_project(out, _write_sources(out, root, proven), proven, certificate)
        require_empty(folder)
        out.replace(folder)

"""`init`: makes a folder a Lake project with Lemmata's libraries, keeping whatever is there."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

import tomlkit

from lemmata import wire
from lemmata.activity import doing
from lemmata.errors import BadInput, LemmataError
from lemmata.files import write_atomically
from lemmata.layout import LEAN_FOLDERS, PROOFS, decode
from lemmata.lean import releases, toolchain
from lemmata.lean.lakefile import lakefile_of, mathlib_revision, packages, read_lakefile
from lemmata.lean.mathlib import Mathlib
from lemmata.lean.toolchain import Toolchain
from lemmata.service.core.project import Project

MATHLIB = "https://github.com/leanprover-community/mathlib4"

_SKILL = Path(__file__).with_name("SKILL.md")
_IGNORED = ["/.lake/", "/.lemmata/"]
# Git must not rewrite line endings in files whose hashes are in the lock.
_ATTRIBUTES = [f"/{name} -text" for name in ("Definitions/**", "Theorems/**", f"{PROOFS}/**", "lemmata.lock")]
_ATTRIBUTES.append("/lemmata.lock merge=union")  # both sides add lines at its end


class _Editor:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.changed: list[str] = []

    def read(self, name: str) -> str:
        path = self.root / name
        return decode(path.read_bytes(), name) if path.exists() else ""

    def write(self, name: str, text: str) -> None:
        path = (self.root / name).resolve()
        if not path.exists() or text != self.read(name):
            write_atomically(path, text.encode())
            if name not in self.changed:
                self.changed.append(name)

    def append(self, name: str, lines: list[str]) -> None:
        if lines:
            text = self.read(name)
            self.write(name, text + ("\n" if text and not text.endswith("\n") else "") + "\n".join(lines) + "\n")

    def ensure_lines(self, name: str, lines: list[str]) -> None:
        self.append(name, [line for line in lines if line not in self.read(name).splitlines()])


def _new_lakefile(root: Path) -> str:
    name = re.sub(r"\W", "_", root.name, flags=re.ASCII).strip("_0123456789").lower() or "workspace"
    # A package cannot share its name with one of its dependencies.
    if name in ("mathlib", "batteries", "aesop"):
        name += "_project"
    return tomlkit.dumps({"name": name, "defaultTargets": ["Definitions", "Theorems"]})


def _extend_lakefile(editor: _Editor, lean: Toolchain, mathlib: bool) -> bool:
    """Returns whether it added Mathlib."""
    lakefile = read_lakefile(editor.root, lean)
    present = {library.get("name") for library in lakefile.get("lean_lib", [])}
    libraries = [name for name in LEAN_FOLDERS if name not in present]
    mathlib = mathlib and not any(required.get("name") == "mathlib" for required in lakefile.get("require", []))
    if mathlib and releases.is_nightly(lean.version):
        raise BadInput("Mathlib has no tag for a nightly. Require the revision that you want in the lakefile first.")
    tag = releases.tag_of(lean.version)
    if (editor.root / "lakefile.lean").is_file():
        lines = [f'\nrequire mathlib from git "{MATHLIB}" @ "{tag}"'] if mathlib else []
        lines += [
            f"\nlean_lib {name} where\n  globs := #[.submodules `{name}]\n  leanOptions := #[⟨`autoImplicit, false⟩]"
            for name in libraries
        ]
        editor.append("lakefile.lean", lines)
        return mathlib
    document = tomlkit.parse(editor.read("lakefile.toml"))
    entries: list[tuple[str, dict[str, object]]] = (
        [("require", {"name": "mathlib", "git": MATHLIB, "rev": tag})] if mathlib else []
    )
    for name in libraries:
        options = tomlkit.inline_table().add("autoImplicit", False)
        entries.append(("lean_lib", {"name": name, "globs": [f"{name}.+"], "leanOptions": options}))
    for key, entry in entries:
        document.setdefault(key, tomlkit.aot()).append(entry)
    editor.write("lakefile.toml", tomlkit.dumps(document))
    return mathlib


def _choose_lean(root: Path, wanted: str) -> tuple[Toolchain, str]:
    """Returns the toolchain, and a warning if it is a last resort."""
    if wanted:
        return toolchain.obtain(releases.supported_version(wanted, "--lean")), ""
    if (root / "lean-toolchain").exists():
        return toolchain.obtain(toolchain.pinned_version(root)), ""
    return toolchain.for_new_workspace()


def _fetch_mathlib(root: Path, lean: Toolchain, update: bool) -> None:
    with doing("Fetching Mathlib"):
        # Merely loading the project clones what the manifest lists.
        lean.lake(root, *(["update", "mathlib"] if update or "mathlib" not in packages(root) else ["env"]))


def warnings(root: Path) -> list[str]:
    """Returns what whoever runs this workspace should know of its Lean."""
    with suppress(BadInput):  # which the first check reports
        if warning := releases.kernel_warning(toolchain.pinned_version(root)):
            return [warning]
    return []


def set_up(project: Project, request: wire.Setup) -> wire.SetupDone:
    root, editor = project.workspace.root, _Editor(project.workspace.root)
    if request.mathlib and not shutil.which("git"):
        raise BadInput("Lake needs git in order to fetch Mathlib. Install git.")
    pinned = releases.version_in(editor.read("lean-toolchain").strip())
    lean, fallback = _choose_lean(root, request.lean)
    if not pinned:
        editor.write("lean-toolchain", lean.pin + "\n")
    if lakefile_of(root) is None:
        editor.write("lakefile.toml", _new_lakefile(root))
    added_mathlib = _extend_lakefile(editor, lean, request.mathlib)
    for folder in LEAN_FOLDERS:
        # Lake needs the folders to exist, and git keeps no empty one.
        if not (root / folder).is_dir():
            editor.write(f"{folder}/.gitkeep", "")
    editor.ensure_lines(".gitignore", _IGNORED)
    editor.ensure_lines(".gitattributes", _ATTRIBUTES)
    if not os.path.lexists(root / _SKILL.name):
        editor.write(_SKILL.name, _SKILL.read_text(encoding="utf-8"))
    moves = bool(pinned) and pinned != lean.version
    if request.mathlib:
        _fetch_mathlib(root, lean, update=added_mathlib or moves)
    if (request.mathlib or moves) and (mathlib := Mathlib.of(root, lean)) and (problem := mathlib.disagreement()):
        if pinned or request.lean:
            raise BadInput(problem)
        lean, fallback = toolchain.obtain(toolchain.pinned_version(packages(root)["mathlib"].folder)), ""
    if lean.version != pinned:
        editor.write("lean-toolchain", lean.pin + "\n")
    if request.mathlib and (mathlib := Mathlib.of(root, lean)):
        try:
            mathlib.require(["Mathlib"])
        except LemmataError as error:
            raise LemmataError(f"{fallback}\n{error}".strip()) from error
    said = [fallback, *warnings(root)] if fallback else warnings(root)
    return wire.SetupDone(str(root), toolchain.pin_of(root), mathlib_revision(root), editor.changed, said)

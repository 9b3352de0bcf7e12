"""What a workspace's lakefile says about how its files are compiled."""

import json
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lemmata.errors import BadInput
from lemmata.layout import decode
from lemmata.lean.toolchain import Toolchain

Option = tuple[str, bool | int | str]


def lakefile_of(root: Path) -> Path | None:
    """Returns the project's lakefile, if any. Like Lake, it prefers `lakefile.lean`."""
    return next((path for name in ("lakefile.lean", "lakefile.toml") if (path := root / name).is_file()), None)


def read_lakefile(root: Path, toolchain: Toolchain) -> dict[str, Any]:
    path = lakefile_of(root)
    if path is None:
        raise BadInput(f"{root} has no lakefile. Run `lemmata init` there.")
    with tempfile.TemporaryDirectory() as folder:
        if path.suffix == ".lean":
            path = Path(folder, "lakefile.toml")
            toolchain.lake(root, "translate-config", "toml", str(path))
        try:
            return tomllib.loads(decode(path.read_bytes(), path.name))
        except tomllib.TOMLDecodeError as error:
            raise BadInput(f"lakefile.toml is not valid TOML: {error}") from None


@dataclass(frozen=True)
class Package:
    folder: Path
    revision: str
    """Empty for one that is given by path."""


def packages(root: Path) -> dict[str, Package]:
    """Returns a project's dependencies by name. A broken manifest is left for Lake to report."""
    found = {}
    with suppress(OSError, ValueError, KeyError):
        manifest = json.loads((root / "lake-manifest.json").read_bytes())
        for entry in manifest["packages"]:
            cloned = Path(manifest.get("packagesDir") or ".lake/packages", entry["name"], entry.get("subDir") or "")
            found[entry["name"]] = Package(Path(root, entry.get("dir", cloned)).resolve(), entry.get("rev") or "")
    return found


def mathlib_revision(root: Path) -> str:
    """Returns Mathlib's revision, which is empty unless Mathlib comes from git."""
    mathlib = packages(root).get("mathlib")
    return mathlib.revision if mathlib else ""


def _options(value: Any, name: str = "") -> Iterator[Option]:
    """Yields the options in nested tables, a list of tables or a list of pairs. Lake takes all three."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _options(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        yield from ((item["name"], item["value"]) if isinstance(item, dict) else tuple(item) for item in value)
    else:
        yield name, value


@dataclass(frozen=True)
class CompileOptions:
    package: str
    options: tuple[Option, ...]
    arguments: tuple[str, ...]

    @classmethod
    def of(cls, lakefile: dict[str, Any], library: str) -> "CompileOptions":
        levels = [lakefile, *(lib for lib in lakefile.get("lean_lib", []) if lib.get("name") == library)]
        options = dict(option for level in levels for option in _options(level.get("leanOptions", {})))
        arguments = [a for key in ("weakLeanArgs", "moreLeanArgs") for level in levels for a in level.get(key, [])]
        return cls(lakefile.get("name", "workspace"), tuple(options.items()), tuple(arguments))

    @property
    def stack_kb(self) -> int:
        sizes = [int(argument.partition("=")[2]) for argument in self.arguments if _is_stack(argument)]
        return sizes[-1] if sizes else 0

    @property
    def as_text(self) -> list[tuple[str, str]]:
        """Returns every option as it would follow `-D`."""
        given = [(name, value) for a in self.arguments if _is_option(a) for name, value in [a[2:].split("=", 1)]]
        return given + [(name, str(v).lower() if isinstance(v, bool) else str(v)) for name, v in self.options]

    @property
    def needs_lake(self) -> bool:
        """Returns whether an argument has an effect that the warm engine does not reproduce."""
        return not all(_is_option(argument) or _is_stack(argument) for argument in self.arguments)


def _is_option(argument: str) -> bool:
    return argument.startswith("-D") and "=" in argument


def _is_stack(argument: str) -> bool:
    return argument.removeprefix("--tstack=").isdecimal() and argument.startswith("--")

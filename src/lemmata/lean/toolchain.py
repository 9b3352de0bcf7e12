"""Finds the Lean that a workspace pins, and installs it if the machine has none."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lemmata.activity import doing
from lemmata.errors import BadInput, LemmataError
from lemmata.files import locked
from lemmata.layout import decode
from lemmata.lean import conda
from lemmata.settings import LEAN_PREFIX

SERIES = "4.33"
"""The warm engine uses Lean's internals, which change between minor releases but not patch releases."""

_SUPPORTED = re.compile(re.escape(SERIES) + r"\.(\d+)")
_INSTALLED = ".lemmata-installed"
# These would send Lake or Lean to another toolchain's files.
_MISLEADING = {"LEAN", "LEAN_PATH", "LEAN_SRC_PATH", "LEAN_SYSROOT", "LAKE", "LAKE_HOME", "ELAN_TOOLCHAIN"}


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lemmata"


def patch_of(version: str) -> int | None:
    """The patch number of a supported version."""
    return int(match[1]) if (match := _SUPPORTED.fullmatch(version)) else None


def version_in(pin: str) -> str:
    return pin.removeprefix("leanprover/lean4:").removeprefix("v")


def pin_for(version: str) -> str:
    return f"leanprover/lean4:v{version}"


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    version: str
    commit: str

    @classmethod
    def at(cls, prefix: Path) -> "Toolchain | None":
        try:
            banner = subprocess.run([prefix / "bin/lean", "--version"], capture_output=True, text=True).stdout
        except OSError:
            return None
        match = re.search(r"version ([^,]+),(?:.*commit (\w+))?", banner)
        return cls(prefix.resolve(), match[1], match[2] or "") if match else None

    @property
    def pin(self) -> str:
        return pin_for(self.version)

    @property
    def library(self) -> Path:
        return self.prefix / "lib/lean"

    def lake(self, folder: Path, *arguments: str, stdin: str = "") -> str:
        """Runs Lake on a trusted project, outside the sandbox."""
        environment = {key: value for key, value in os.environ.items() if key not in _MISLEADING} | {
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "LAKE_RESTORE_ARTIFACTS": "true",
        }
        command = [str(self.prefix / "bin/lake"), "--keep-toolchain", "--no-ansi", *arguments]
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            log = (done.stdout + done.stderr).strip()[-4000:]
            raise LemmataError(f"`lake {arguments[0]}` failed in {folder}:\n{log}")
        return done.stdout


def pin_of(root: Path) -> str:
    path = root / "lean-toolchain"
    if not path.is_file():
        raise BadInput(f"{root} has no lean-toolchain file. Run `lemmata init` there.")
    return decode(path.read_bytes(), path.name).strip()


def pinned_version(root: Path) -> str:
    pin = pin_of(root)
    version = version_in(pin)
    if patch_of(version) is None:
        raise BadInput(
            f"lean-toolchain pins `{pin}`, and Lemmata supports the releases of Lean {SERIES}.x only. "
            "Move the project to one of them."
        )
    return version


def _elan_home() -> Path:
    return Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan")


def _prefixes(version: str) -> Iterator[Path]:
    """Where the machine may have this version (a glob), in order of preference."""
    if given := os.environ.get(LEAN_PREFIX):
        yield Path(given).expanduser()
    yield from _elan_home().glob(f"toolchains/leanprover--lean4---v{version}")
    # elan's own `lean` is only a proxy, and may start a download when it is run.
    if (lean := shutil.which("lean")) and not Path(lean).with_name("elan").exists():
        yield Path(lean).resolve().parent.parent
    yield from (marker.parent for marker in cache_folder().glob(f"lean-{version}/{_INSTALLED}"))


def _present(version: str) -> Iterator[Toolchain]:
    return filter(None, map(Toolchain.at, _prefixes(version)))


def installed(version: str) -> Toolchain | None:
    return next((toolchain for toolchain in _present(version) if toolchain.version == version), None)


def _install(version: str) -> None:
    if version in conda.versions(cache_folder()):
        prefix = cache_folder() / f"lean-{version}"
        # A conda prefix cannot be moved, so it is built in place and marked when whole.
        shutil.rmtree(prefix, ignore_errors=True)
        conda.install(version, prefix)
        (prefix / _INSTALLED).touch()
    elif elan := shutil.which("elan"):
        subprocess.run([elan, "toolchain", "install", pin_for(version)], stdin=subprocess.DEVNULL)


def obtain(version: str) -> Toolchain:
    if toolchain := installed(version):
        return toolchain
    with doing(f"Installing Lean {version} (once per machine)"), locked(cache_folder() / "install.lock"):
        if not installed(version):
            _install(version)
    if toolchain := installed(version):
        return toolchain
    raise LemmataError(
        f"This workspace pins Lean {version}, which is not on this machine and could not be had from "
        f"conda-forge. Install it with elan, or set {LEAN_PREFIX} to its folder."
    )


def newest_version() -> str:
    """The newest supported release that this machine has or can install."""
    offered = {toolchain.version for toolchain in _present(f"{SERIES}.*")} | conda.versions(cache_folder())
    supported = {patch: version for version in offered if (patch := patch_of(version)) is not None}
    if not supported:
        raise LemmataError(
            f"No release of Lean {SERIES}.x is on this machine, and conda-forge offered none. "
            f"Check the network, install one with elan, or set {LEAN_PREFIX} to its folder."
        )
    return supported[max(supported)]

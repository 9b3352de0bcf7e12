"""Finds the Lean that a workspace pins, and installs it if the machine has none."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from lemmata.activity import Activity, doing
from lemmata.errors import BadInput, LemmataError
from lemmata.files import locked, stamp
from lemmata.layout import decode
from lemmata.lean import conda, official, releases
from lemmata.settings import LEAN_PREFIX, LEAN_SOURCE

_CONDA, _OFFICIAL = "conda-forge", "official"
_INSTALLED = ".lemmata-installed"
_RETRY_SECONDS = 24 * 3600
# These would send Lake or Lean to another toolchain's files.
_MISLEADING = {"LEAN", "LEAN_PATH", "LEAN_SRC_PATH", "LEAN_SYSROOT", "LAKE", "LAKE_HOME", "ELAN_TOOLCHAIN"}
# Lake prints `[3/20]`, and Mathlib's cache `[attempted 3/20 = 15%]`.
_COUNT = re.compile(r"\[(?:attempted )?(\d+)/(\d+)")

log = logging.getLogger(__name__)


class LakeFailed(LemmataError):
    def __init__(self, command: str, folder: Path, code: int, output: str) -> None:
        super().__init__(f"`lake {command}` failed in {folder}:\n{output[-4000:]}")
        self.code, self.output = code, output


class Unobtainable(LemmataError):
    def __init__(self, version: str, causes: list[str]) -> None:
        self.causes = "; ".join(causes)
        super().__init__(
            f"Lean {version} is not on this machine, and could not be installed ({self.causes}). "
            f"Install it with elan, or set {LEAN_PREFIX} to its folder."
        )


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lemmata"


def show_count(activity: Activity, line: str) -> None:
    """Moves a progress bar by a line of Lake's."""
    if count := _COUNT.search(line):
        activity.done, activity.total = int(count[1]), int(count[2])


@lru_cache
def _banner(lean: Path, _stamp: object) -> str:
    """Asks each program once. One that fails raises, so that it is asked again."""
    return subprocess.run([lean, "--version"], capture_output=True, text=True, check=True).stdout


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    version: str
    commit: str

    @classmethod
    def at(cls, prefix: Path) -> "Toolchain | None":
        try:
            banner = _banner(prefix / "bin/lean", stamp(prefix / "bin/lean"))
        except (OSError, subprocess.CalledProcessError):
            return None
        # A nightly calls itself `4.37.0-nightly-2026-10-30`, and is pinned without the number.
        match = re.search(r"version (?:[\d.]+-(?=nightly))?([^,]+),(?:.*commit (\w+))?", banner)
        return cls(prefix.resolve(), match[1], match[2] or "") if match else None

    @property
    def pin(self) -> str:
        return releases.pin_for(self.version)

    @property
    def library(self) -> Path:
        return self.prefix / "lib/lean"

    @property
    def is_conda(self) -> bool:
        return (self.prefix / "conda-meta").is_dir()

    def lake(self, folder: Path, *arguments: str, on_line: Callable[[str], None] = lambda _: None) -> str:
        """Runs Lake on a trusted project, outside the sandbox. `on_line` gets its stderr as it comes."""
        environment = {key: value for key, value in os.environ.items() if key not in _MISLEADING} | {
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "LAKE_RESTORE_ARTIFACTS": "true",
            # Lemmata gets the cache itself, with progress, and then checks it.
            "MATHLIB_NO_CACHE_ON_UPDATE": "1",
        }
        command = [str(self.prefix / "bin/lake"), "--keep-toolchain", "--no-ansi", *arguments]
        said: deque[str] = deque(maxlen=20_000)
        with tempfile.TemporaryFile("w+", errors="replace") as stdout:
            with subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=subprocess.PIPE,
                errors="replace",
            ) as process:
                for line in process.stderr or ():
                    said.append(line)
                    on_line(line)
            stdout.seek(0)
            printed = stdout.read()
        if process.returncode:
            raise LakeFailed(arguments[0], folder, process.returncode, (printed + "".join(said)).strip())
        return printed


def pin_of(root: Path) -> str:
    path = root / "lean-toolchain"
    if not path.is_file():
        raise BadInput(f"{root} has no lean-toolchain file. Run `lemmata init` there.")
    return decode(path.read_bytes(), path.name).strip()


def pinned_version(root: Path) -> str:
    return releases.supported_version(pin_of(root), "lean-toolchain")


def _source() -> str:
    """Returns where Lean is to come from: `official`, `conda-forge`, a mirror's URL, or an empty string."""
    source = os.environ.get(LEAN_SOURCE, "")
    if source not in ("", _CONDA, _OFFICIAL) and not source.startswith(("https://", "http://")):
        raise BadInput(f"{LEAN_SOURCE} is `{source}`. It can be `{_OFFICIAL}`, `{_CONDA}` or the URL of a mirror.")
    return source


def _given() -> Toolchain | None:
    prefix = os.environ.get(LEAN_PREFIX)
    return Toolchain.at(Path(prefix).expanduser()) if prefix else None


def _archive_prefix(version: str) -> Path:
    return cache_folder() / f"official-{version}"


def _prefixes(version: str) -> Iterator[Path]:
    """Yields the folders in which the machine may have this version, in order of preference."""
    yield from official.elan_prefixes(version)
    # elan's own `lean` is only a proxy, and may start a download when it is run.
    if (lean := shutil.which("lean")) and not Path(lean).with_name("elan").exists():
        yield Path(lean).resolve().parent.parent
    yield _archive_prefix(version)
    yield from (marker.parent for marker in cache_folder().glob(f"lean-{version}/{_INSTALLED}"))


def _installed(version: str, from_conda: bool) -> Toolchain | None:
    present = filter(None, map(Toolchain.at, _prefixes(version)))
    return next((lean for lean in present if (lean.version, lean.is_conda) == (version, from_conda)), None)


def _install_from_conda(version: str) -> None:
    if version not in conda.versions(cache_folder()):
        raise LemmataError("it does not offer this version here, or cannot be reached")
    prefix = cache_folder() / f"lean-{version}"
    # A conda prefix cannot be moved, so it is built in place and marked when whole.
    shutil.rmtree(prefix, ignore_errors=True)
    conda.install(version, prefix)
    (prefix / _INSTALLED).touch()


def _get(version: str, from_conda: bool, causes: list[str]) -> Toolchain | None:
    """Returns conda-forge's build or the official one, installed if need be. Adds each failure to `causes`."""
    if lean := _installed(version, from_conda):
        return lean
    site = _source().rstrip("/") if "://" in _source() else official.GITHUB
    installers: dict[str, Callable[[str], None]] = {
        "elan": official.install_with_elan,
        "the release archive": partial(official.install_archive, site, prefix=_archive_prefix(version)),
    }
    if from_conda:
        installers = {_CONDA: _install_from_conda}
    with doing(f"Installing Lean {version} (once per machine)"), locked(cache_folder() / "install.lock"):
        if lean := _installed(version, from_conda):
            return lean
        for name, install in installers.items():
            try:
                install(version)
            except (LemmataError, OSError) as error:
                causes.append(f"{name}: {error}")
                continue
            if lean := _installed(version, from_conda):
                return lean
            causes.append(f"{name}: what it installed does not run here as Lean {version}")
    return None


def _official_or_conda(version: str, causes: list[str]) -> Toolchain | None:
    """Returns the official build, or else conda-forge's, which then serves for a day with no further download."""
    failed = cache_folder() / f"official-{version}.failed"
    is_recent = failed.exists() and time.time() - failed.stat().st_mtime < _RETRY_SECONDS
    if is_recent and (lean := _installed(version, False) or _installed(version, True)):
        return lean
    if lean := _get(version, False, causes):
        return lean
    if lean := _get(version, True, causes):
        log.warning("using conda-forge's Lean %s, for want of the official one (%s)", version, "; ".join(causes))
        failed.touch()
    return lean


def obtain(version: str) -> Toolchain:
    source, given = _source(), _given()
    if given and given.version == version:
        return given
    causes: list[str] = []
    if source in (_CONDA, _OFFICIAL):
        lean = _get(version, source == _CONDA, causes)
        causes.append(f"{LEAN_SOURCE}={source} rules out the other sources")
    else:
        lean = _official_or_conda(version, causes)
    if lean is None:
        raise Unobtainable(version, causes)
    return lean


def _newest_from_conda() -> str:
    cached = (marker.parent.name.removeprefix("lean-") for marker in cache_folder().glob(f"lean-*/{_INSTALLED}"))
    offered = filter(releases.is_supported, {*cached, *conda.versions(cache_folder())})
    return max(offered, key=releases.rank, default="")


def for_new_workspace() -> tuple[Toolchain, str]:
    """Returns the toolchain to pin, and a warning if that is a last resort."""
    if (given := _given()) and releases.is_supported(given.version):
        return given, ""
    if _source() == _CONDA:
        return obtain(_newest_from_conda() or releases.DEFAULT), ""
    try:
        return obtain(releases.DEFAULT), ""
    except Unobtainable as error:
        if _source() == _OFFICIAL or not (version := _newest_from_conda()):
            raise
        return obtain(version), (
            f"Lean {releases.DEFAULT} could not be installed ({error.causes}). This workspace pins {version} instead, "
            "the version that conda-forge offers."
        )

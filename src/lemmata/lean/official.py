"""Installs the official builds of Lean: through elan, or from the release archive."""

import os
import platform
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

from lemmata.activity import doing
from lemmata.errors import LemmataError
from lemmata.lean.releases import is_nightly, pin_for, tag_of

if sys.version_info >= (3, 14):
    import tarfile
else:
    from backports.zstd import tarfile

GITHUB = "https://github.com"

_SILENCE_SECONDS = 20
_MB = 2**20


def _elan_home() -> Path:
    return Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan")


def elan_prefixes(version: str) -> list[Path]:
    """Returns elan's folders for this version. It keeps nightlies under `lean4-nightly`."""
    return sorted(_elan_home().glob(f"toolchains/leanprover--lean4*---{tag_of(version)}"))


def install_with_elan(version: str) -> None:
    # An editor may have installed elan without putting it on the shell's PATH.
    if not (elan := shutil.which("elan") or shutil.which(_elan_home() / "bin/elan")):
        raise LemmataError("it is not installed")
    command = [elan, "toolchain", "install", pin_for(version)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise LemmataError(done.stderr.strip()[-500:] or f"it exited with {done.returncode}")


def _archive_url(site: str, version: str) -> str:
    machine = platform.machine()
    if (processor := {"x86_64": "", "aarch64": "_aarch64", "arm64": "_aarch64"}.get(machine)) is None:
        raise LemmataError(f"there is none for {machine}")
    ending = f"-{sys.platform}{processor}.tar.zst"
    if not is_nightly(version):
        return f"{site}/leanprover/lean4/releases/download/v{version}/lean-{version}{ending}"
    # A nightly's file is also named for the coming release, so the name has to be looked up.
    releases = f"{site}/leanprover/lean4-nightly/releases"
    with urllib.request.urlopen(f"{releases}/expanded_assets/{version}", timeout=_SILENCE_SECONDS) as response:
        listing = response.read().decode(errors="replace")
    if not (name := re.search(rf"lean-[\w.-]+{re.escape(ending)}", listing)):
        raise LemmataError(f"{version} has no file that ends in {ending}")
    return f"{releases}/download/{version}/{name[0]}"


def _download(url: str, path: Path, version: str) -> None:
    with urllib.request.urlopen(url, timeout=_SILENCE_SECONDS) as response, path.open("wb") as file:
        size = int(response.headers.get("Content-Length", 0))
        with doing(f"Downloading Lean {version} (MB)", size // _MB) as activity:
            while chunk := response.read(_MB):
                file.write(chunk)
                activity.done = file.tell() // _MB
        if file.tell() < size:
            raise LemmataError("the download was cut short")


def install_archive(site: str, version: str, prefix: Path) -> None:
    """Downloads a release into `prefix`, which appears only when it is whole. The caller excludes other installs."""
    staging = prefix.with_name("download")
    shutil.rmtree(staging, ignore_errors=True)
    try:
        staging.mkdir()
        _download(_archive_url(site, version), staging / "archive", version)
        with tarfile.open(staging / "archive", "r:zst") as archive:
            archive.extractall(staging / "unpacked", filter="data")
        [unpacked] = (staging / "unpacked").iterdir()
        shutil.rmtree(prefix, ignore_errors=True)
        unpacked.rename(prefix)
    except Exception as error:  # the errors of HTTP, zstd and tar have no common base
        raise LemmataError(f"{error} ({site})") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)

"""Lean's releases: how they are pinned, which ones Lemmata takes, and their kernels' known soundness bugs.

A version is written `4.33.1`, `4.34.0-rc2` or `nightly-2026-10-30`.
"""

import math
import re
from dataclasses import dataclass

from lemmata.errors import BadInput

DEFAULT = "4.33.1"
"""For a new workspace. Prove2Me and formal-conjectures use it."""

_OLDEST, _OLDEST_NIGHTLY = "4.29.0-rc1", "nightly-2026-01-27"
_RELEASE = re.compile(r"(\d{1,4})\.(\d{1,4})\.(\d{1,4})(?:-rc(\d{1,4}))?", re.ASCII)
_NIGHTLY = re.compile(r"nightly-\d{4}-\d\d-\d\d(?:-rev\d{1,4})?", re.ASCII)


@dataclass(frozen=True)
class _Fix:
    release: str
    nightly: str
    """The first that has the fix."""
    missing_from: tuple[str, ...]
    """Release candidates with a higher number that came out earlier."""
    numbers: tuple[int, ...]
    """In the repository leanprover/lean4."""
    needs_much_memory: bool = False
    """Whether every exploit needs at least 18 GB."""

    @property
    def bugs(self) -> list[str]:
        return [f"lean4#{number}" for number in self.numbers]


_FIXES = [
    _Fix("4.32.2", "nightly-2026-07-29", ("4.33.0-rc1",), (14576,)),
    _Fix("4.33.1", "nightly-2026-08-21", ("4.34.0-rc1",), (14806, 14807, 14833, 14838)),
    _Fix("4.34.1", "nightly-2026-09-24", ("4.35.0-rc1", "4.35.0-rc2"), (15241, 15289), needs_much_memory=True),
]


def version_in(pin: str) -> str:
    return re.sub(r"^(leanprover/lean4(-nightly)?:)?v?", "", pin)


def is_nightly(version: str) -> bool:
    return bool(_NIGHTLY.fullmatch(version))


def tag_of(version: str) -> str:
    return version if is_nightly(version) else f"v{version}"


def pin_for(version: str) -> str:
    return f"leanprover/lean4:{tag_of(version)}"


def rank(version: str) -> tuple[float, ...]:
    """Returns a key that sorts releases and their candidates by number. Anything else comes first."""
    match = _RELEASE.fullmatch(version)
    return tuple(int(part) if part else math.inf for part in match.groups()) if match else ()


def _is_before(version: str, release: str, nightly: str) -> bool:
    return version < nightly if is_nightly(version) else rank(version) < rank(release)


def is_supported(version: str) -> bool:
    return not _is_before(version, _OLDEST, _OLDEST_NIGHTLY)


def supported_version(pin: str, origin: str) -> str:
    """Returns a pin's version, or refuses an unsupported one. `origin` says where the pin came from."""
    if not is_supported(version := version_in(pin)):
        raise BadInput(
            f"{origin} names `{pin}`. Lemmata supports Lean from 4.29 on, pinned to one release, release candidate "
            f"or dated nightly, such as `{pin_for(DEFAULT)}`."
        )
    return version


def _missing_fixes(version: str) -> list[_Fix]:
    return [fix for fix in _FIXES if version in fix.missing_from or _is_before(version, fix.release, fix.nightly)]


def kernel_bugs(version: str) -> list[str]:
    return [bug for fix in _missing_fixes(version) for bug in fix.bugs]


def kernel_warning(version: str) -> str:
    """Returns a warning of this version's known soundness bugs, and how to upgrade. It is empty if there are none."""
    if not (fixes := _missing_fixes(version)):
        return ""
    if all(fix.needs_much_memory for fix in fixes):
        risk = "has known soundness bugs that take a crafted file and at least 18 GB of memory to exploit"
    else:
        risk = "has known soundness bugs, and a file crafted to exploit them can prove False and be accepted"
    fixed = "; ".join(f"{fix.release} fixes {', '.join(fix.bugs)}" for fix in fixes)
    patched = _FIXES[-1].release
    target = patched if rank(version) < rank(patched) and not is_nightly(version) else "VERSION"
    return (
        f"The kernel of Lean {version} {risk} ({fixed}). To move to a later Lean, run "
        f"`lemmata init --lean {target}`, then `lemmata recheck`."
    )

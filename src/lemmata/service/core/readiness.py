"""Whether stored work can be done now. In the middle of a merge it cannot, and it waits as it does for a full disk."""

import json
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from lemmata.errors import LemmataError
from lemmata.files import stamp
from lemmata.lean import toolchain
from lemmata.lean.lakefile import lakefile_of, read_lakefile
from lemmata.lean.library import CONFIGURATION
from lemmata.service.core.ledger import Ledger
from lemmata.service.core.outages import Postponed

_SHOWN_SECONDS = 5
_REMEMBERED_SECONDS = 0.5
"""How long an obstacle is remembered, so that a long queue does not read a broken lock once for each job."""
_BELIEVED_SECONDS = 30
"""How long a fault of Lake's files is believed. Lake may also have failed for a passing reason."""


def _fault_of_lake_files(root: Path) -> str:
    """Says what is wrong with Lake's files, if anything. A toolchain that cannot be had is no fault of theirs."""
    if (pin := root / "lean-toolchain").exists() and b"<<<<<<<" in pin.read_bytes():
        return "lean-toolchain has a merge marker."
    try:
        if (manifest := root / "lake-manifest.json").exists():
            json.loads(manifest.read_bytes())
    except ValueError as error:
        return f"lake-manifest.json is not valid JSON: {error}"
    with suppress(LemmataError), tempfile.TemporaryDirectory() as folder:
        lean = toolchain.obtain(toolchain.pinned_version(root))
        try:
            read_lakefile(root, lean)
            if lakefile_of(root) == root / "lakefile.toml":  # valid TOML may still mean nothing to Lake
                lean.lake(root, "translate-config", "lean", f"{folder}/lakefile.lean")
        except LemmataError as error:
            return str(error)
    return ""


class Readiness:
    def __init__(self, root: Path, ledger: Ledger) -> None:
        self._root, self._ledger = root, ledger
        self._examined: tuple[object, str, float] = None, "", 0
        self._obstacle = "", 0.0

    @property
    def obstacle(self) -> str:
        """What work is waiting for, if anything."""
        cause, since = self._obstacle
        return cause if time.monotonic() - since < _SHOWN_SECONDS else ""

    def require(self, after_error: bool = False) -> object:
        """Raises `Postponed`, or gives a stamp of Lake's files. Those are examined only after an error."""
        cause, since = self._obstacle
        if time.monotonic() - since < _REMEMBERED_SECONDS:
            raise Postponed(cause)
        stamps = [stamp(f"{self._root}/{name}") for name in CONFIGURATION]
        known, fault, until = self._examined
        if known != stamps or time.monotonic() > until:
            fault = ""
            if after_error:
                fault = _fault_of_lake_files(self._root)
                self._examined = stamps, fault, time.monotonic() + _BELIEVED_SECONDS
        try:
            if fault:
                raise Postponed(fault)
            self._ledger.require_settled()
        except Postponed as error:
            self._obstacle = str(error), time.monotonic()
            raise
        self._obstacle = "", 0
        return stamps

"""Starts the machinery of a workspace. At a toolchain's first use, that means a build and a self-test."""

import sys
import time
from contextlib import suppress
from contextvars import Context
from pathlib import Path

import msgspec

from lemmata import installation
from lemmata.activity import doing
from lemmata.errors import naming_access_errors
from lemmata.files import hold, locked, write_atomically
from lemmata.lean import runtime, selftest, toolchain
from lemmata.lean.machinery import Machinery
from lemmata.lean.runtime import Runtime
from lemmata.lean.toolchain import Toolchain, cache_folder
from lemmata.sandbox.availability import require_sandbox
from lemmata.settings import Settings

_RETRY_SECONDS = 24 * 3600
"""A part may have failed for a passing reason, such as a full disk."""


def tested_runtime(lean: Toolchain) -> Runtime:
    """Returns a toolchain's runtime, which is built and tested at first use.

    Raises a `LemmataError` if no way to a verdict passes the self-test.
    """
    version = runtime.digest_of_sources()
    library = runtime.place_of(lean, version)
    tested = "".join(installation.digest(f"{installation.FOLDER}/{package}")[:6] for package in ("lean", "sandbox"))
    record = library.with_name(f"{library.stem}-{tested}-{sys.implementation.cache_tag}.json")

    def remembered() -> Runtime | None:
        hold(library)
        with suppress(FileNotFoundError, msgspec.DecodeError):
            off = msgspec.json.decode(record.read_bytes(), type=dict[str, str])
            if library.exists() and not (off and time.time() - record.stat().st_mtime > _RETRY_SECONDS):
                return Runtime(lean, version, library, off)
        return None

    if found := remembered():
        return found
    activity = f"Building and testing the judge for Lean {lean.version} (once per machine)"
    with doing(activity), locked(cache_folder() / "build.lock"):
        if not (found := remembered()):
            # A job that gave up its core here would never get it back: the other jobs wait for this one.
            found = Context().run(selftest.passing_parts, runtime.build(lean))
            write_atomically(record, msgspec.json.encode(found.off))
            hold(library)
            runtime.sweep()
        return found


@naming_access_errors()
def start_machinery(root: Path, settings: Settings, state: Path) -> Machinery:
    require_sandbox()
    return Machinery(root, settings, state, tested_runtime(toolchain.obtain(toolchain.pinned_version(root))))

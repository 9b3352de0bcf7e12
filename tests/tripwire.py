"""Puts traps in place of Lean, PostgreSQL and the browser, for the tests that claim to need none of them."""

import os
import signal
from contextlib import contextmanager

import pytest

from lemmata.lean import toolchain
from lemmata.settings import LEAN_PREFIX
from tests.postgres import Postgres
from tests.support import REPOSITORY

_PROGRAMS = ["lean", "lake", "elan", "chromium", "chromium-browser", "google-chrome"]


def _fail(reached):
    pytest.fail(f"This file is in QUICK, in tests/plan.py, and it reached for {', '.join(reached)}.", pytrace=False)


class Tripwire:
    """The traps also catch the processes that a test starts, and an attempt whose error is swallowed."""

    def __init__(self, folder, patch):
        self._record = folder / "reached"
        self._record.touch()
        (folder / "bin").mkdir()
        # It claims the pinned version, so that Lemmata does not go on to install that.
        banner = f"Lean (version {toolchain.pinned_version(REPOSITORY)}, commit none)"
        for name in _PROGRAMS:
            trap = folder / "bin" / name
            steps = [f"echo {name} >> '{self._record}'", f"kill -URG {os.getpid()}", f"echo '{banner}'", "exit 1"]
            trap.write_text("#!/bin/sh\n" + "\n".join(steps) + "\n")
            trap.chmod(0o755)
        patch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
        patch.setenv(LEAN_PREFIX, str(folder))
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        for method in ("__init__", "url"):
            patch.setattr(Postgres, method, self._refuse_postgres)

    def _refuse_postgres(self, *_, **__):
        _fail(["PostgreSQL"])

    def _check(self, *_):
        if reached := sorted(set(self._record.read_text().split())):
            self._record.write_text("")
            _fail(reached)

    @contextmanager
    def watching(self):
        """A trap interrupts the test by a signal, since a server would wait for ever for its Lean to work."""
        before = signal.signal(signal.SIGURG, self._check)
        try:
            yield
        finally:
            signal.signal(signal.SIGURG, before)
        self._check()

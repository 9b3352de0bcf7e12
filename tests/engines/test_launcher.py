"""What the launcher takes a host's word for, and what a compiled module is keyed by."""

import os
from contextlib import closing
from dataclasses import replace

import pytest

from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace
from lemmata.lean.launcher import HostDied, Launcher
from lemmata.lean.machinery import Machinery
from lemmata.lean.startup import tested_runtime as runtime_of
from lemmata.service.core.checkers import StoredRegistry
from lemmata.settings import Settings
from tests.support import lean


def test_a_host_cannot_pass_another_process_off_as_its_fork(tmp_path):
    with closing(Launcher(runtime_of(lean()))) as launcher:
        host, other = (launcher.fork(tmp_path, None, 0) for _ in range(2))
        for pid in (other.pid, host.pid, os.getpid(), 0, -1, 2**70):
            with pytest.raises(HostDied):
                launcher.adopt(pid, host)
        assert host.is_alive() and other.is_alive()
        host.clean_up()
        other.clean_up()


def test_another_build_of_the_same_release_compiles_everything_for_itself(space):
    space.state(goal="True")
    space.stop()
    ours, folders = runtime_of(lean()), []
    for runtime in (ours, replace(ours, toolchain=replace(ours.toolchain, commit="d8b18978")), ours):
        with (
            space.opened() as database,
            closing(Machinery(space.root, Settings(), space.workspace.state, runtime)) as machinery,
        ):
            modules = Checker(machinery, StoredRegistry(database), "warm").modules
            [stored] = modules.stored(modules.scope(("Theorems.Thm_goal",)), Trace()).values()
            folders.append(stored.folder)
    assert folders[0] == folders[2] != folders[1]

"""The means by which the tests are run: the lists of files, the quick tier's traps, and the preloaders."""

import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests import plan
from tests.pages.browsing import chromium
from tests.postgres import Postgres
from tests.support import COMMAND, LEMMATA, REPOSITORY, lean


@pytest.mark.parametrize("entries", [plan.QUICK, plan.NOT_PRELOADED, plan.WITH_PROBES, plan.LONGEST_FIRST])
def test_the_plan_names_only_what_exists(entries):
    assert [entry for entry in entries if not (plan.TESTS / entry).exists()] == []


def lean_in_another_process():
    subprocess.run([sys.executable, "-c", "import os; os.system('lake')"], cwd=REPOSITORY, capture_output=True)


def lean_with_its_error_swallowed():
    with suppress(Exception):
        lean()


def browser():
    subprocess.run([chromium()], capture_output=True)


@pytest.mark.parametrize(
    ("reach", "name"),
    [
        (lean_in_another_process, "lake"),
        (lean_with_its_error_swallowed, "lean"),
        (browser, "chromium"),
        (Postgres, "PostgreSQL"),
    ],
)
def test_a_quick_test_fails_if_it_reaches_for_more(tripwire, reach, name):
    with pytest.raises(pytest.fail.Exception, match=f"reached for {name}"), tripwire.watching():
        reach()


@pytest.mark.parametrize("arguments", [["--version"], ["status", "--json"], ["serve"], ["worker"], ["nonsense"]])
def test_a_preloaded_command_ends_as_a_new_python_does(tmp_path, arguments):
    forked, new = (
        subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True) for command in (COMMAND, [LEMMATA])
    )
    assert (forked.returncode, forked.stdout, forked.stderr) == (new.returncode, new.stdout, new.stderr)


@pytest.mark.parametrize("program", ["audit", "upkeep"])
def test_a_program_is_forked_unless_python_would_start_differently(forking_popen, program):
    command = [sys.executable, "-P", "-Xutf8", "-m", f"lemmata.programs.{program}"]
    for variables, is_ours in (({}, False), ({"PYTHONHASHSEED": "7"}, True)):
        with forking_popen(command, stdin=subprocess.PIPE, env=os.environ | variables) as process:
            assert (psutil.Process(process.pid).ppid() == os.getpid()) == is_ours
            process.kill()
        assert process.returncode == -9


def test_the_audit_starts_without_the_database_s_libraries():
    code = "import sys, lemmata.programs.audit; print('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"

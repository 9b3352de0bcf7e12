import gc
import os
import subprocess
import sys
import tempfile
from contextlib import nullcontext

import pytest

from lemmata.settings import LEAN_PREFIX, LEAN_SOURCE
from lemmata.store.location import postgres_url, sqlite_file
from tests import plan, preloading
from tests.postgres import Postgres
from tests.support import Space
from tests.tripwire import Tripwire

# The developer's own settings, such as a server's URL, must not reach the tests.
for name in [name for name in os.environ if name.startswith("LEMMATA_") and name not in (LEAN_PREFIX, LEAN_SOURCE)]:
    del os.environ[name]
os.environ.setdefault(LEAN_SOURCE, "conda-forge")
# Probes would prove the easy statements that tests need Open. plan.WITH_PROBES has the files that do without this.
os.environ["LEMMATA_PROBES"] = "false"
# Backups, and which key is for which server, must not end up in the developer's home folder.
_DATA = tempfile.TemporaryDirectory(prefix="lemmata-test-data-", ignore_cleanup_errors=True)
os.environ["XDG_DATA_HOME"] = _DATA.name

# LeanDojo does not install on a later Python, so there the extra does not exist.
collect_ignore = ["dojo"] if sys.version_info >= (3, 13) else []


DATABASES = ["sqlite", "postgresql"]


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="Put every test's workspaces on PostgreSQL.")
    parser.addoption(
        "--quick", action="store_true", help="Run only the tests that need no Lean, PostgreSQL or browser."
    )
    parser.addoption("--no-preload", action="store_true", help="Start every program of Lemmata's as a new Python.")


def pytest_configure(config):
    config.addinivalue_line("markers", "both_databases: runs on SQLite, and again on PostgreSQL")


def pytest_unconfigure():
    _DATA.cleanup()


def pytest_ignore_collect(collection_path, config):
    if config.getoption("quick") and collection_path.is_file() and not plan.is_in(plan.QUICK, collection_path):
        return True
    return None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: plan.place_in(plan.LONGEST_FIRST, item.path))


def pytest_collection_finish():
    """What is loaded by now stays, so the garbage collector need not go over it again and again."""
    gc.freeze()


def pytest_generate_tests(metafunc):
    if plan.is_in(plan.QUICK, metafunc.definition.path):
        metafunc.fixturenames.insert(0, "stays_quick")  # before any fixture that could reach for Lean
    if "backend" in metafunc.fixturenames and not metafunc.config.getoption("quick"):
        if metafunc.config.getoption("postgresql"):
            metafunc.parametrize("backend", ["postgresql"], indirect=True, scope="module")
        elif metafunc.definition.get_closest_marker("both_databases"):
            metafunc.parametrize("backend", DATABASES, indirect=True, scope="module")


@pytest.fixture(scope="module")
def backend(request):
    return getattr(request, "param", "sqlite")


@pytest.fixture(scope="session")
def forking_popen():
    with preloading.preloaders() as popen:
        yield popen


@pytest.fixture(scope="module", autouse=True)
def planned(request):
    """Gives a file the probes and the kind of process that plan.py has for it."""
    with pytest.MonkeyPatch.context() as patch:
        if plan.is_in(plan.WITH_PROBES, request.path):
            patch.delenv("LEMMATA_PROBES")
        if not (request.config.getoption("no_preload") or plan.is_in(plan.NOT_PRELOADED, request.path)):
            patch.setattr(subprocess, "Popen", request.getfixturevalue("forking_popen"))
        yield


@pytest.fixture(scope="module")
def tripwire(tmp_path_factory, backend):
    """None on PostgreSQL, which is no part of the quick tier."""
    with pytest.MonkeyPatch.context() as patch:
        yield Tripwire(tmp_path_factory.mktemp("traps"), patch) if backend == "sqlite" else None


@pytest.fixture
def stays_quick(tripwire):
    with tripwire.watching() if tripwire else nullcontext():
        yield


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="module")
def new_url(request, backend, tmp_path_factory):
    """Makes empty databases of the kind that the test runs on."""
    if backend == "sqlite":
        return lambda: sqlite_file(tmp_path_factory.mktemp("database") / "lemmata.db")
    postgres = request.getfixturevalue("postgres")
    return lambda: postgres_url(postgres.new_database())


def _spaces(request, factory, backend):
    made = []
    postgres = request.getfixturevalue("postgres") if backend == "postgresql" else None

    def make(name="workspace"):
        made.append(Space(factory.mktemp("space") / name, postgres and postgres.new_database()))
        return made[-1]

    yield make
    for space in made:
        space.stop()


@pytest.fixture
def new_space(request, tmp_path_factory, backend):
    """Makes folders that are not yet workspaces, and stops their servers afterwards."""
    yield from _spaces(request, tmp_path_factory, backend)


@pytest.fixture(scope="module")
def new_shared_space(request, tmp_path_factory, backend):
    """The same, for a fixture that a whole file of tests shares."""
    yield from _spaces(request, tmp_path_factory, backend)


@pytest.fixture
def space(new_space):
    return new_space().init()

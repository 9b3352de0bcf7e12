import os
import sys
import tempfile

import pytest

from lemmata.settings import LEAN_PREFIX, LEAN_SOURCE
from lemmata.store.location import postgres_url, sqlite_file
from tests.postgres import Postgres
from tests.support import Space

# The developer's own settings, such as a server's URL, must not reach the tests.
for name in [name for name in os.environ if name.startswith("LEMMATA_") and name not in (LEAN_PREFIX, LEAN_SOURCE)]:
    del os.environ[name]
os.environ.setdefault(LEAN_SOURCE, "conda-forge")
# The tests count on their statements staying Open.
os.environ["LEMMATA_PROBES"] = "false"
# Backups, and which key is for which server, must not end up in the developer's home folder.
_DATA = tempfile.TemporaryDirectory(prefix="lemmata-test-data-", ignore_cleanup_errors=True)
os.environ["XDG_DATA_HOME"] = _DATA.name

# LeanDojo does not install on a later Python, so there the extra does not exist.
collect_ignore = ["dojo"] if sys.version_info >= (3, 13) else []


DATABASES = ["sqlite", "postgresql"]


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="Put every test's workspaces on PostgreSQL.")


def pytest_configure(config):
    config.addinivalue_line("markers", "both_databases: runs on SQLite, and again on PostgreSQL")


def pytest_unconfigure():
    _DATA.cleanup()


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        if metafunc.config.getoption("postgresql"):
            metafunc.parametrize("backend", ["postgresql"], indirect=True, scope="module")
        elif metafunc.definition.get_closest_marker("both_databases"):
            metafunc.parametrize("backend", DATABASES, indirect=True, scope="module")


@pytest.fixture(scope="module")
def backend(request):
    return getattr(request, "param", "sqlite")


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

import os
import sys

import pytest

from tests.postgres import Postgres
from tests.support import Space

# The developer's own settings, such as a server's URL, must not reach the tests.
for name in [name for name in os.environ if name.startswith("LEMMATA_") and name != "LEMMATA_LEAN_PREFIX"]:
    del os.environ[name]
# The tests count on their statements staying Open.
os.environ["LEMMATA_PROBES"] = "false"

# LeanDojo does not install on a later Python, so there the extra does not exist.
collect_ignore = ["dojo"] if sys.version_info >= (3, 13) else []


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


def _spaces(factory):
    made = []

    def make(name="workspace"):
        made.append(Space(factory.mktemp("space") / name))
        return made[-1]

    yield make
    for space in made:
        space.stop()


@pytest.fixture
def new_space(tmp_path_factory):
    """Makes folders that are not yet workspaces, and stops their servers afterwards."""
    yield from _spaces(tmp_path_factory)


@pytest.fixture(scope="module")
def new_shared_space(tmp_path_factory):
    """The same, for a fixture that a whole file of tests shares."""
    yield from _spaces(tmp_path_factory)


@pytest.fixture
def space(new_space):
    return new_space().init()

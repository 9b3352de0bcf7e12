import pytest

from lemmata.service.upkeep.backup import backup
from tests.store.records import of_the_first_schema


@pytest.fixture
def old(tmp_path):
    space = of_the_first_schema(tmp_path / "old")
    yield space
    space.stop()


@pytest.fixture(scope="session")
def old_backup(tmp_path_factory):
    """Of the first schema."""
    space = of_the_first_schema(tmp_path_factory.mktemp("old"))
    space.write("Solutions/Sol_right.lean", "-- not yet")
    backup(space.workspace, file := space.root / "backup.zip")
    return file

import pytest


@pytest.fixture(scope="module")
def shared(new_shared_space):
    """One workspace for a file of tests, each of which uses names of its own."""
    return new_shared_space().init()

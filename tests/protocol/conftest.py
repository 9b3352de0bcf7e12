import pytest

from tests.protocol.serving import serving


@pytest.fixture(scope="module")
def served(new_shared_space):
    with serving(new_shared_space().init(source_mb=1)) as served:
        yield served

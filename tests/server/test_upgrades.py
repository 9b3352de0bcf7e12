"""Other code, with the same version number, replaces a running server."""

import shutil
from contextlib import suppress

import pytest
import requests

from lemmata import installation
from tests.protocol.serving import Http, serving
from tests.support import eventually, server_of


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space()
    space.configure()
    return space


@pytest.fixture
def other(tmp_path):
    """A second installation, which a process uses if this folder is its PYTHONPATH."""
    shutil.copytree(installation.FOLDER, tmp_path / "lemmata")
    return tmp_path


def upgrade(folder):
    routes = folder / "lemmata/server/routes/workspace.py"
    routes.write_text(routes.read_text().replace('Health("ok"', 'Health("upgraded"'))


def test_the_next_command_replaces_a_server_that_has_other_code(space, other):
    space.client.keys()
    first, env = server_of(space), {"PYTHONPATH": str(other)}
    space.json("key", "list", env=env)
    assert server_of(space) == first
    upgrade(other)
    space.json("key", "list", env=env)
    assert server_of(space) != first
    assert server_of(space).environ()["PYTHONPATH"] == str(other)


def test_serve_starts_again_after_an_upgrade_and_answers_no_other_lemmata(space, other, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(other))
    with serving(space) as served:
        key = served.key("ada")
        upgrade(other)

        def is_upgraded():
            with suppress(requests.ConnectionError):
                return Http(served.url).get("/health")["status"] == "upgraded"

        eventually(is_upgraded)
        assert served.process.poll() is None and Http(served.url, key).get("/me")["username"] == "ada"
        assert len(space.json("key", "list")["keys"]) == 1
        assert "this command another" in space.json("key", "list", code=2, env={"PYTHONPATH": ""})["error"]
        space.workspace.serve_lock.write_text("")  # as the first release leaves it
        assert "older Lemmata" in space.json("key", "list", code=2)["error"]

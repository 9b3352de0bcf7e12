"""A wrong setting is named, and a workspace with a `url` is only a client."""

import socket

import pytest


@pytest.mark.parametrize(
    ("text", "env", "mention"),
    [
        ("engine = ", {}, "not valid TOML"),
        ("timeout = 5", {}, "timeout_seconds"),
        ('engine = "fast"', {}, "engine"),
        ("memory_mb = 0", {}, "memory_mb"),
        ("", {"LEMMATA_WORKERS": "many"}, "workers"),
        ('url = "example"', {}, "URL"),
    ],
)
def test_a_wrong_setting_is_bad_input(new_space, text, env, mention):
    space = new_space()
    space.write("lemmata.toml", text)
    assert mention in space.json("status", code=2, env=env)["error"]


def test_a_workspace_with_a_url_starts_no_rival_server(new_space):
    space = new_space()
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        space.configure(url=(url := f"http://127.0.0.1:{silent.getsockname()[1]}"))
        assert "LEMMATA_API_KEY" in space.json("sync", code=2)["error"]
        assert "cannot be reached" in space.json("sync", "--url", url, code=3, env={"LEMMATA_API_KEY": "key"})["error"]
    assert not space.workspace.state.exists()

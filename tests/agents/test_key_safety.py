"""Where an API key may go. Every address that is given to a client is that of a server started here, on loopback."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lemmata.addresses import is_this_machine
from lemmata.client import Client
from lemmata.errors import BadInput


class Recording(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.keys.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["api_key"])
        self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"access_token": "token"}')


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Recording) as server:
        server.keys = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def sign_in(**where):
    Client.connect(**where).transport.headers()


def refused(cause, **where):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(BadInput, match=cause):
        for name in ("getaddrinfo", "socket"):
            patch.setattr(socket, name, lambda *_, **__: pytest.fail("it used the network"))
        sign_in(**where)


def test_a_cloned_url_gets_only_a_key_that_was_given_for_it(server, tmp_path, monkeypatch):
    url, settings = f"http://127.0.0.1:{server.server_port}", tmp_path / "lemmata.toml"
    monkeypatch.setenv("LEMMATA_API_KEY", "ours")
    settings.write_text(f'url = "{url}"')
    refused("lemmata.toml names", folder=tmp_path)
    sign_in(url=f"{url}/api/v1/")
    sign_in(folder=tmp_path)
    refused("lemmata.toml names", folder=tmp_path, api_key="of another team")
    settings.write_text(f'url = "{url}/pulled-later"')
    refused("lemmata.toml names", folder=tmp_path)
    monkeypatch.setenv("LEMMATA_URL", url)
    sign_in(folder=tmp_path, api_key="new")
    assert server.keys == ["ours", "ours", "new"]


def test_plain_http_carries_a_key_only_within_this_machine(server, monkeypatch):
    url = f"http://127.1:{server.server_port}"  # our own server, written so that it counts as a name
    refused("plain HTTP", url=url, api_key="key")
    monkeypatch.setenv("LEMMATA_UNSAFE_PLAIN_HTTP", "1")
    sign_in(url=url, api_key="key")
    assert server.keys == ["key"]


def test_this_machine_is_known_by_how_it_is_written():
    assert all(map(is_this_machine, ["localhost", "127.0.0.1", "127.8.8.8", "::1", "0.0.0.0"]))
    assert not any(map(is_this_machine, ["localhost.invalid", "127.0.0.1.invalid", "192.0.2.1", "2001:db8::1", ""]))

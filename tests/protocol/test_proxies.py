"""TLS through nginx, a tunnel through HTTPS_PROXY, and tokens that expire. Everything listens on loopback."""

import base64
import select
import socket
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from lemmata.client import Client
from lemmata.errors import LemmataError, Unauthorized
from lemmata.service.team.tokens import Grant, Tokens
from tests.nginx import proxying
from tests.protocol.serving import Http

NAME = "127.1"
"""Loopback, written so that the client takes it for another machine."""


@pytest.fixture(scope="module")
def nginx(served, tmp_path_factory):
    with proxying(tmp_path_factory.mktemp("nginx"), NAME, "/", served.url) as port_and_authority:
        yield port_and_authority


@pytest.fixture
def url(nginx, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", nginx[1])
    monkeypatch.setenv("no_proxy", "*")
    return f"https://{NAME}:{nginx[0]}"


def test_events_waits_and_verdicts_pass_through_a_proxy_that_ends_tls(served, url):
    served.space.state(far="2 = 2")
    holder, waiter = (Client.connect(url, served.key(name)) for name in ("holder", "waiter"))
    stream = waiter.events(after=0)
    holder.claim("far")
    assert next(event for event in stream if event.type == "claimed").username == "holder"
    is_waiting = threading.Event()
    waiter.transport.while_waiting = is_waiting.set
    with ThreadPoolExecutor() as pool:
        closing = pool.submit(waiter.theorem, "far", 300)
        assert is_waiting.wait(60) and not closing.done()
        assert holder.submit("far", "theorem solution : 2 = 2 := rfl").status == "ACCEPTED"
        assert closing.result().status == "Proved"
    assert next(event for event in stream if event.type == "verdict").status == "ACCEPTED"
    stream.close()
    assert waiter.me().username == "waiter"


def test_a_login_through_tls_gets_a_secure_cookie(served, nginx, url):
    link = served.space.json("login", "--url", url, env={"LEMMATA_API_KEY": served.key("reader")})["url"]
    assert link.startswith(f"{url}/login?")
    with requests.get(link, verify=nginx[1], allow_redirects=False, timeout=60) as answer:
        assert answer.status_code == 303 and "Secure" in answer.headers["Set-Cookie"]


def test_a_certificate_that_is_not_trusted_or_is_for_another_name_is_refused(served, url, monkeypatch):
    with pytest.raises(LemmataError, match=r"cannot be reached.*mismatch"):
        Client.connect(url.replace(NAME, "127.0.0.1"), "key").me()
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(LemmataError, match=r"cannot be reached.*certificate verify failed"):
        Client.connect(url, "key").me()


def test_https_proxy_carries_one_tunnel_and_never_sees_the_key(served, nginx, url, monkeypatch):
    heads, carried = [], bytearray()

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            heads.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
            with socket.create_connection(("127.0.0.1", nginx[0])) as far:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                while data := (source := select.select([self.request, far], [], [])[0][0]).recv(2**16):
                    carried.extend(data)
                    (self.request if source is far else far).sendall(data)

    key = served.key("tunnelled")
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("https_proxy", raising=False)
        monkeypatch.setenv("HTTPS_PROXY", f"http://user:p%40ss@127.0.0.1:{proxy.server_address[1]}")
        monkeypatch.setattr("lemmata.client.transport.pool._IDLE_SECONDS", 600)
        client = Client.connect(url, key)
        assert client.me().username == "tunnelled"
        assert [event.type for event in client.events(after=1, seconds=0)] == ["reset"]
        assert client.me().username == "tunnelled"
        proxy.shutdown()
    [head] = heads
    assert head.startswith(f"CONNECT {NAME}:{nginx[0]} ") and base64.b64encode(b"user:p@ss").decode() in head
    assert carried and key.encode() not in carried


def test_a_token_is_renewed_when_it_expires_and_not_once_its_key_is_revoked(served):
    made = served.space.client.create_key("renewer")
    secret, client = served.space.workspace.token_secret.read_bytes(), Client.connect(served.url, made.api_key)

    def token(seconds, purpose="api"):
        return Tokens(secret, purpose).issue(Grant(made.id, int(time.time()) + seconds))

    def answer(token, path="/me"):
        return Http(served.url).send("GET", path, headers={"Authorization": f"Bearer {token}"})

    assert answer(token(600)).status_code == 200 and answer(token(600, "cookie")).status_code == 401
    short = token(2)
    assert answer(short, "/events").status_code in (200, 401)  # the stream ends when the token does
    assert "expired" in answer(short).json()["error"]

    served.space.state(noted="True")
    client.transport._token = short
    client.note("noted", "Sent with a token that has expired")
    assert client.notes("noted").pagination.total == 1
    assert answer(client.transport._token).status_code == 200
    client.transport._token = short
    assert [event.type for event in client.events(after=1, seconds=0)] == ["reset"]

    served.space.client.revoke_key(made.id)
    client.transport._token = short
    with pytest.raises(Unauthorized, match="revoked"):
        client.me()

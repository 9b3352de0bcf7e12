"""The client's connections to a URL. Each server is a small one that the test starts on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lemmata.client import Client
from lemmata.client.transport import pool
from lemmata.client.workspace.sync import when_there_is_room
from lemmata.errors import BadInput, LemmataError, TooMany
from tests.support import eventually


class Scripted(BaseHTTPRequestHandler):
    """Notes each request, and treats it as the server's `script` says."""

    protocol_version = "HTTP/1.1"

    def respond(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path.removeprefix("/api/v1"), self.client_address[1]))
        treatment = self.server.script(self.path.removeprefix("/api/v1"))
        if treatment == "ignore":
            self.server.ended.wait()
        elif treatment != "drop":
            body = b'{"access_token": "token"}'
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        self.close_connection = treatment is not None

    do_GET = do_POST = respond


class Server(ThreadingHTTPServer):
    def shutdown_request(self, request):
        super().shutdown_request(request)
        self.closed += 1

    def paths(self):
        return [path for _, path, _ in self.seen]


@contextmanager
def scripted(script=lambda path: None):
    with Server(("127.0.0.1", 0), Scripted) as server:
        server.seen, server.closed, server.script, server.ended = [], 0, script, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()


def caller(url):
    transport = Client.connect(url, "key").transport
    return lambda method, path: transport.call(method, path, object)


def test_requests_share_a_connection_until_it_has_been_idle(monkeypatch):
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 600)
    with scripted() as server:
        call = caller(server.url)
        call("GET", "/a")
        call("POST", "/b")
        monkeypatch.setattr(pool, "_IDLE_SECONDS", -1)
        call("POST", "/c")
    token, a, b, c = (port for *_, port in server.seen)
    assert token == a == b != c


def test_a_connection_that_the_server_has_closed_neither_fails_nor_doubles_a_request():
    with scripted(lambda path: "close" if path == "/last" else None) as server:
        call = caller(server.url)
        call("GET", "/last")
        eventually(lambda: server.closed)
        call("POST", "/change")
    assert server.paths() == ["/agent/refresh", "/last", "/change"]


def test_only_a_read_is_sent_again_once_it_may_have_arrived():
    with scripted(lambda path: "drop" if "!" in path and server.paths().count(path) == 1 else None) as server:
        call = caller(server.url)
        call("GET", "/read!")
        with pytest.raises(LemmataError, match="did not answer"):
            call("POST", "/change!")
    assert server.paths() == ["/agent/refresh", "/read!", "/read!", "/change!"]


def test_a_slow_server_is_waited_for_and_a_silent_one_is_not(monkeypatch):
    def script(path):
        if path == "/slow":
            eventually(lambda: server.paths().count("/health") >= 2)
        return "ignore" if "/frozen" in server.paths() else None

    with scripted(script) as server:
        call = caller(server.url)
        call("GET", "/first")
        monkeypatch.setattr(pool, "READ_SECONDS", 0.5)
        assert call("POST", "/slow")
        with pytest.raises(LemmataError, match="gone silent"):
            call("POST", "/frozen")
        with pytest.raises(LemmataError, match="timed out"):
            caller(server.url)("GET", "/me")


def test_a_proxy_never_sees_a_key_in_clear(monkeypatch):
    with scripted() as server, scripted() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        caller(server.url)("GET", "/direct")
        elsewhere = server.url.replace("127.0.0.1", "127.1")  # our own server, written so that it counts as a name
        with pytest.raises(BadInput, match="plain HTTP"):
            caller(elsewhere)("GET", "/refused")
        assert proxy.seen == []
        monkeypatch.setenv("LEMMATA_UNSAFE_PLAIN_HTTP", "1")
        caller(elsewhere)("GET", "/allowed")
        monkeypatch.setenv("https_proxy", proxy.url.replace("http://", "socks5://user:secret@"))
        with pytest.raises(BadInput, match=r"^HTTPS_PROXY is not an http:// or https:// URL\.$"):
            caller(elsewhere.replace("http:", "https:"))("GET", "/refused")
    assert proxy.seen == []
    assert server.paths() == ["/agent/refresh", "/direct", "/agent/refresh", "/allowed"]


def test_an_upload_waits_for_room_on_the_queue_and_not_for_an_allowance():
    refusals = [TooMany("jobs", 1), TooMany("jobs", 1), TooMany("allowance", 900)]

    def send():
        raise refusals.pop(0)

    with pytest.raises(TooMany, match="allowance"):
        when_there_is_room(send, lambda _: None)

"""Who may do what, and the limits."""

import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest

from lemmata import wire
from lemmata.client import Client
from lemmata.errors import BadInput, Forbidden, Unauthorized
from tests.protocol.serving import Http
from tests.support import eventually


def operations(served):
    paths = Http(served.url).get("/../../openapi.json")["paths"]
    return [
        (method.upper(), re.sub(r"\{\w+\}", "x", path).removeprefix("/api/v1"))
        for path in paths
        for method in paths[path]
    ]


def test_tcp_always_wants_a_token(served):
    assert urlsplit(served.url).hostname == "127.0.0.1"
    anonymous = Http(served.url)
    open_to_all = {path for method, path in operations(served) if anonymous.send(method, path).status_code != 401}
    assert open_to_all == {"/health", "/agent/refresh"}
    page = anonymous.send("GET", "/../../docs").text
    assert "swagger" in page and "//" not in page
    assert anonymous.send("GET", "/../../docs/swagger-ui-bundle.js").status_code == 200
    key, token = served.key("forger"), served.http("forger").token
    id, expiry, signature = token.split(".")
    for wrong in (key, f"{id}.{int(expiry) + 1}.{signature}", token[:-1], "", "é.é"):
        anonymous.call("GET", "/me", 401, headers={"Authorization": f"Bearer {wrong}"})


def test_the_workspace_as_a_whole_is_for_admins(served):
    agent = served.http("agent")
    assert {
        (method, path)
        for method, path in operations(served)
        if path != "/events" and agent.send(method, path).status_code == 403
    } == {
        *(
            ("POST", path)
            for path in (
                "/setup",
                "/stop",
                "/files/restore",
                "/files/rename",
                "/files/set-aside",
                "/recheck",
                "/snapshot",
                "/audits",
                "/keys",
                "/import",
                "/patch",
                "/export/lean",
            )
        ),
        *[("GET", "/doctor"), ("GET", "/keys"), ("DELETE", "/keys/x"), ("POST", "/theorems/x/audits")],
        *[("POST", "/tasks"), ("POST", "/task-submissions/x/sign-offs")],
    }
    assert served.client("chief", "admin").create_key("deputy").role == "agent"


def test_keys(served):
    space = served.space
    made = space.json("key", "create", "grace")
    grace, again = Client.connect(served.url, made["api_key"]), served.client("grace")
    assert grace.me() == again.me() and space.client.me().username == "owner"
    assert not any(made["api_key"].encode() in file.read_bytes() for file in space.workspace.state.glob("lemmata.db*"))
    listed = space.cli("key", "list").stdout
    assert made["id"] in listed and made["api_key"] not in listed
    stream, before = grace.events(after=0), Http(served.url, made["api_key"])
    space.state(announced="True")
    next(stream)
    assert [key["id"] for key in space.json("key", "revoke", made["id"])["keys"]] == [made["id"]]
    assert "revoked" in before.get("/me", 401)["error"]
    list(stream)  # it ends
    with pytest.raises(Unauthorized):
        grace.me()
    assert again.me().username == "grace"
    space.json("key", "revoke", "nobody", code=2)
    space.json("key", "create", "owner", code=2)


def test_only_the_author_or_an_admin_changes_a_thing(served):
    author, other, admin = served.client("author"), served.client("other"), served.client("boss", "admin")
    [job] = author.upload([wire.Upload("Thm_mine.lean", "theorem mine : True := sorry")])
    author.publish_jobs([job.id], wait=60)
    mission = author.create_mission("Mine", "mine")
    for change in (
        lambda client: client.deprecate("mine"),
        lambda client: client.describe("mine", text="Words"),
        lambda client: client.restate("mine", "theorem mine : 1 = 1 := sorry"),
        lambda client: client.edit_mission(mission.id, name="Ours"),
        lambda client: client.delete_mission(mission.id),
    ):
        with pytest.raises(Forbidden):
            change(other)
        change(admin)


@pytest.mark.parametrize(
    ("path", "kind", "signed_in", "size"),
    [
        ("/verify", "multipart/form-data; boundary=b", True, 2 * 2**20 + 1),
        ("/submit-problem", "application/json", True, 3 * 2**20 + 1),
        ("/agent/refresh", "application/json", False, 5000),
    ],
)
def test_a_large_request_is_refused_unread(served, path, kind, signed_in, size):
    token = served.http("big").token if signed_in else ""
    head = f"POST /api/v1{path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\nContent-Type: {kind}\r\n"
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n\r\n'
    unending = f"Transfer-Encoding: chunked\r\n\r\n{size:x}\r\n".encode() + start.ljust(size)
    for rest in (f"Content-Length: {size}\r\n\r\n".encode(), unending):
        with socket.create_connection(("127.0.0.1", urlsplit(served.url).port), timeout=60) as connection:
            connection.sendall(head.encode() + rest)
            assert connection.recv(12) == b"HTTP/1.1 413"


def test_bad_text_is_refused_with_the_cause(served):
    served.space.state(texts="True")
    http, as_json = served.http("typist"), {"Content-Type": "application/json"}
    for body, cause in [
        (rb'{"body_md": "a\u0000"}', "NUL"),
        (rb'{"body_md": "\ud800"}', "surrogate"),
        (rb'{"body_md": "\mu"}', "not valid JSON"),
        (b"[" * 100_000, "body"),
        (json.dumps({"body_md": "x" * 50_001}).encode(), "50000"),
    ]:
        assert cause in http.post("/theorems/texts/comments", 400, data=body, headers=as_json)["error"]
    assert "UTF-8" in http.verify("texts", b"\xff", 400)["error"]
    assert "source_mb" in http.verify("texts", b" " * (2**20 + 1), 413)["error"]


def test_a_key_does_not_follow_a_redirect():
    paths = []

    class Redirect(BaseHTTPRequestHandler):
        def do_POST(self):
            paths.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(307)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirect) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with pytest.raises(BadInput, match="redirects to `/elsewhere`"):
            Client.connect(f"http://127.0.0.1:{server.server_port}", "secret").me()
        server.shutdown()
    assert paths == ["/api/v1/agent/refresh"]


def test_waiting_takes_no_thread(served):
    served.space.state(awaited="2 = 2")
    holder, waiter = served.client("holder"), served.client("waiter")
    holder.claim("awaited")
    stream = waiter.events(after=0)
    with ThreadPoolExecutor(120) as pool:
        closings = [pool.submit(waiter.theorem, "awaited", 300) for _ in range(60)]
        picks = [pool.submit(waiter.next, "awaited", wait=300) for _ in range(60)]
        eventually(lambda: all(future.running() for future in closings + picks))
        assert holder.check("awaited", "theorem solution : 2 = 2 := by simp").status == "ACCEPTED"
        assert not any(future.done() for future in closings + picks)
        proof = holder.submit("awaited", "theorem solution : 2 = 2 := rfl")
        assert {future.result().status for future in closings} == {"Proved"}
        assert {future.result().outcome for future in picks} == {"done"}
    seen = []
    for event in (event for event in stream if event.theorem_name == "awaited"):
        seen.append(event)
        if event.type == "verdict":
            break
    stream.close()
    assert [event.type for event in seen] == ["registered", "claimed", "submitted", "closed", "verdict"]
    assert (seen[-1].subject_id, seen[-1].status, seen[-1].username) == (proof.id, "ACCEPTED", "holder")
    assert list(waiter.events(after=seen[-2].id, seconds=0)) == seen[-1:]
    assert [event.type for event in waiter.events(after=1, seconds=0)] == ["reset"]
    resumed = served.http("page").send("GET", "/events?seconds=0", headers={"Last-Event-ID": str(seen[-2].id)})
    assert resumed.text.startswith(f"id: {seen[-1].id}\ndata: {{")


def test_a_flood_is_cut_off_and_delays_no_other_agent(served):
    """Last, since it leaves the workers busy."""
    served.space.state(slow="3 = 3")
    flooder, other = served.http("flooder"), served.http("patient")
    sent = [flooder.verify("slow", f"#eval IO.sleep 200000 -- {number}") for number in range(100)]
    assert sent[-1]["queue_position"] > 10
    assert "100" in flooder.verify("slow", "-- one more", 429)["error"]
    assert flooder.verify("slow", "#eval IO.sleep 200000 -- 99")["id"] == sent[-1]["id"]
    flooder.headers["Lemmata-Agent"] = "another name"
    assert "100" in flooder.verify("slow", "-- under another name", 429)["error"]
    del flooder.headers["Lemmata-Agent"]
    assert flooder.get("/submissions")["stats"]["pending"] == 100
    # Every kind of work counts against the one limit.
    problem = {"theorem_name": "queued", "formal_statement": "theorem queued : True := sorry"}
    assert "100" in flooder.post("/submit-problem", 429, json=problem)["error"]
    assert "100" in flooder.post("/import/headers", 429, json={"files": []})["error"]
    assert "100" in flooder.get(f"/submissions/{sent[0]['id']}/tactics", 429)["error"]
    assert "100" in flooder.post("/theorems/slow/restate", 429, json={"content": ""})["error"]
    proof = other.verify("slow", "theorem solution : 3 = 3 := rfl")
    assert other.get(f"/submissions/{proof['id']}", wait=60)["status"] == "ACCEPTED"
    [job] = other.post("/submit-problem", 202, json=problem)["jobs"]
    assert other.get(f"/publish-jobs/{job['job_id']}", wait=60)["status"] == "PUBLISHED"
    assert flooder.get("/submissions")["stats"]["pending"] == 100

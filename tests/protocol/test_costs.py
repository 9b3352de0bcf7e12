"""What an agent may ask for is limited, and waiting costs the server nothing."""

import base64
import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from lemmata import wire
from lemmata.client import Client
from lemmata.errors import TooMany
from lemmata.git_objects import Object
from tests.protocol.serving import Served
from tests.support import LEMMATA, REPOSITORY, Gate, eventually
from tests.tasks.helpers import add


@pytest.fixture(scope="module")
def served(new_shared_space, tmp_path_factory):
    space, notes = new_shared_space().init(), tmp_path_factory.mktemp("notes") / "notes"
    command = [sys.executable, "-m", "tests.protocol.counting", space.root, notes]
    with subprocess.Popen(command, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True) as process:
        try:
            served = Served(space, json.loads(process.stdout.readline())["url"], process)
            served.notes = notes
            space.state(a="True", b="True", c="True", lapsing="True", freed="True", slow="1 = 1", both="0 = 0 ∧ 2 = 2")
            add(space, "job", checks=[{"name": "read", "level": "review"}])
            yield served
        finally:
            space.stop()
            process.terminate()


def counted(served):
    """Returns a function that lists the requests and writing transactions from now on."""
    served.notes.write_text("")
    return lambda: served.notes.read_text().splitlines()


def statement(name):
    return wire.Upload(f"Thm_{name}.lean", f"theorem {name} : True := sorry")


@pytest.mark.parametrize("leaf", ["lapsing", "job"])
def test_a_waiting_next_writes_only_to_pick_and_wakes_when_a_claim_lapses(served, leaf):
    holder, waiter = served.client(f"holder of {leaf}"), served.client(f"waiter for {leaf}")
    waiter.me()
    holder.me()
    seen = counted(served)
    holder.claim(leaf)
    of_a_claim = seen()
    seen = counted(served)
    with ThreadPoolExecutor() as pool:
        picking = pool.submit(waiter.next, leaf, wait=60)
        eventually(lambda: "write" in seen())
        holder.claim(leaf, seconds=2)
        assert picking.result().outcome == "picked"
    assert seen() == ["POST /next", "write", *of_a_claim, "write"]
    waiter.unclaim(leaf)


def test_a_waiting_next_wakes_when_a_claim_is_released(served):
    holder, waiter = served.client("releaser"), served.client("heir")
    holder.claim("freed")
    seen = counted(served)
    with ThreadPoolExecutor() as pool:
        picking = pool.submit(waiter.next, "freed", wait=60)
        eventually(lambda: "write" in seen())
        holder.unclaim("freed")
        assert picking.result().theorem_name == "freed"
    assert seen().count("POST /next") == 1 and seen().count("write") == 3


def test_a_waiting_command_does_not_poll(served):
    gate = Gate(served.space)
    served.space.write("slow.lean", f"{gate.wait}\ntheorem solution : 1 = 1 := rfl")
    seen = counted(served)
    with subprocess.Popen([LEMMATA, "check", "slow", "slow.lean"], cwd=served.space.root) as command:
        try:
            gate.await_arrival()
            eventually(lambda: "GET /activity" in seen())
            time.sleep(1.5)  # in which it would have asked again and again
        finally:
            gate.open()
    assert command.returncode == 0
    assert [line for line in seen() if line != "write"] == ["POST /check", "GET /activity"]


def test_statements_are_counted_by_every_way_in(served):
    agent, other = served.client("stater"), served.client("another stater")
    with pytest.raises(TooMany, match=r"4 statements and definitions an hour.*Send fewer"):
        agent.upload([statement(f"many_{number}") for number in range(5)])
    assert served.http("stater").get("/publish-jobs")["jobs"] == []
    [job] = agent.upload([statement("own")])
    assert agent.publish_jobs([job.id], wait=60)[0].status == "PUBLISHED"
    agent.restate("own", "theorem own : 5 = 5 := sorry")
    split = agent.split("both", "theorem solution : 0 = 0 ∧ 2 = 2 := ⟨sorry, sorry⟩")
    assert [part.existing for part in split.statements] == [False, False]
    agent.transport.agent = "under another name"
    with pytest.raises(TooMany):
        agent.upload([statement("more")])
    agent.transport.agent = ""
    for ask in (
        lambda: agent.submit_problems(wire.Problem(theorem_name="more", formal_statement=statement("more").content)),
        lambda: agent.submit_definition(wire.NewDefinition(definition_name="more", definition="def more := 1")),
        lambda: agent.restate("own", "theorem own : 6 = 6 := sorry"),
        lambda: agent.split("both", "theorem solution : 0 = 0 ∧ 2 = 2 := (sorry : 2 = 2 ∧ 0 = 0).symm"),
    ):
        with pytest.raises(TooMany, match=r"Send it again in \d+ s") as refusal:
            ask()
        assert f"again in {refusal.value.retry_after} s" in str(refusal.value)
    for sender, names in ((other, ["others"]), (served.client("chief", "admin"), ["admins"] * 5)):
        jobs = sender.upload([statement(name) for name in names])
        assert {job.status for job in sender.publish_jobs([job.id for job in jobs], wait=60)} == {"PUBLISHED"}


def test_claims_on_theorems_and_tasks_are_counted_together(served):
    agent = served.client("hoarder")
    agent.claim("a", agent="one")
    agent.next("job", agent="two")
    for ask in (lambda: agent.claim("b"), lambda: agent.next("b")):
        with pytest.raises(TooMany, match=r"2 claims.*unclaim"):
            ask()
    agent.claim("a", agent="one")
    assert agent.next("b", claim=False).outcome == "picked"
    agent.unclaim("job", agent="two")
    agent.claim("b")
    with pytest.raises(TooMany):
        agent.next("job")
    for name in ("a", "b"):
        served.space.client.unclaim(name, force=True)
    for name in ("a", "b", "c"):
        served.space.client.claim(name)
    assert Client.connect(folder=served.space.root, agent="local").claim("job").agent == "local"


def test_git_objects_are_counted_by_number_and_by_size(served):
    http = served.http("pusher")

    def push(status, *contents):
        sent = [
            {"id": Object("blob", data).id(40), "type": "blob", "base64": base64.b64encode(data).decode()}
            for data in contents
        ]
        return http.post("/git-objects", status, json={"objects": sent})

    push(200, b"x" * 3000)
    assert "5,000 bytes" in push(429, b"y" * 3000)["error"]
    push(200, b"1", b"2")
    assert "3 git objects" in push(429, b"3")["error"]


def test_missions_edits_names_and_exports_are_counted(served):
    agent, http = served.client("talker"), served.http("talker")
    mission = agent.create_mission("First", "a")
    with pytest.raises(TooMany, match="1 missions"):
        agent.create_mission("Second", "b")
    note = agent.note("a", "One")
    agent.add_milestone(mission.id, "Two")
    for ask in (
        lambda: agent.note("a", "More"),
        lambda: agent.comment(mission.id, "More"),
        lambda: agent.add_milestone(mission.id, "More"),
        lambda: agent.describe("a", text="More"),
    ):
        with pytest.raises(TooMany, match="3 notes"):
            ask()
    http.patch(f"/comments/{note.id}", 429, body_md="More")
    http.get("/export/graph")
    assert "exports" in http.get("/export/site", 429)["error"]
    for name, status in (("x", 200), ("y", 200), ("z", 429), ("x", 200)):
        http.call("GET", "/me", status, headers={"Lemmata-Agent": name})


def test_open_requests_are_counted_until_their_caller_goes(served):
    http = served.http("lingerer")
    head = f" HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {http.token}\r\n\r\n"
    served.space.client.claim("c")
    body = '{"root": "c"}'
    pick = head.replace("\r\n\r\n", f"\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}")
    for request in (
        f"GET /api/v1/events{head}",
        f"GET /api/v1/theorems/c?wait=300{head}",
        f"POST /api/v1/next?wait=300{pick}",
    ):
        seen = counted(served)
        with ExitStack() as stack:
            for _ in range(5):
                connection = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(served.url).port)))
                connection.sendall(request.encode())
            eventually(lambda seen=seen: sum(line != "write" for line in seen()) == 5)
            assert "5 open requests" in http.get("/me", 429)["error"]
            assert served.client("bystander").me().username == "bystander"
        eventually(lambda: http.send("GET", "/me").status_code == 200)
        time.sleep(0.2)  # for the other four to go

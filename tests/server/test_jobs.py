"""Fairness, `queue`, `cancel`, callers that go, and long jobs."""

import asyncio
import os
import select
import signal
import socket
import socketserver
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psutil
import pytest

from lemmata import wire
from lemmata.client import Client
from lemmata.client.importing import import_lean
from lemmata.client.transport.base import Body
from lemmata.client.transport.local import SocketTransport
from lemmata.errors import Forbidden, NotFound
from tests.history.bumps import with_library
from tests.mcp.test_agents import connected
from tests.protocol.serving import serving
from tests.support import LEMMATA, Gate, Space, eventually, has_ended
from tests.tasks.helpers import Repository, add, sleepers

PROOF = "theorem solution : True := trivial\n"


@pytest.fixture(scope="module")
def served(new_shared_space):
    with serving(new_shared_space().init(workers=1, memory_mb=1024)) as served:
        served.space.state(goal="True")
        yield served


class Held(Gate):
    """A gate that also tells which Lean process it holds."""

    def __init__(self, space):
        super().__init__(space)
        self._pid_file = f"pid-{os.urandom(4).hex()}"
        tell = f'do IO.FS.writeFile "{self._pid_file}" (toString (← IO.Process.getPID))'
        self.wait = f"#eval show IO Unit from {tell}\n{self.wait}"

    def process(self):
        self.await_arrival()
        [folder] = [folder for folder, _, files in os.walk(self._state) if self._pid_file in files]
        with open(f"{folder}/{self._pid_file}") as file:
            return psutil.Process(int(file.read()))


def await_stop(served, process):
    eventually(lambda: has_ended(process) and not served.space.client.queue().jobs)


def test_an_agent_with_nothing_running_starts_at_once_and_cancels_only_its_own(served):
    space, ada, bob = served.space, served.client("ada"), served.client("bob")
    gate = Held(space)
    running, waiting, last = (ada.submit("goal", f"{gate.wait}{PROOF}-- {n}", wait=False) for n in range(3))
    process = gate.process()
    assert bob.check("goal", PROOF).status == "ACCEPTED"

    queue = space.json("queue")
    assert (queue["running"], queue["waiting"]) == (1, 2)
    assert [
        [job[key] for key in ("id", "username", "subject", "state", "queue_position")] for job in queue["jobs"]
    ] == [
        [running.id, "ada", "goal", "running", 0],
        [waiting.id, "ada", "goal", "waiting", 1],
        [last.id, "ada", "goal", "waiting", 2],
    ]
    assert running.id in space.cli("queue").stdout
    for refused in (lambda: bob.cancel(running.id), lambda: bob.cancel(agent="ada")):
        with pytest.raises(Forbidden):
            refused()
    assert [(job.id, job.state) for job in ada.cancel(waiting.id)] == [(waiting.id, "error")]
    assert [job["id"] for job in space.json("cancel", "--agent", "ada")["cancelled"]] == [running.id, last.id]
    await_stop(served, process)
    verdicts = [ada.submission(each.id) for each in (running, waiting, last)]
    assert {(each.status, each.reason, each.retryable) for each in verdicts} == {("ERROR", "cancelled", True)}
    with pytest.raises(NotFound):
        ada.cancel(running.id)
    gate.open()
    assert ada.submit("goal", f"{gate.wait}{PROOF}-- 0").status == "ACCEPTED"


def test_revoking_the_last_key_cancels_every_kind_of_work(served, tmp_path):
    space, gate = served.space, Held(served.space)
    spare, eve = space.client.create_key("eve"), served.client("eve")
    add(space, "chore", command="sleep 600")
    task = Repository(tmp_path).submit(eve, "chore", {"file": ""}, wait=False)
    [sleeper] = eventually(lambda: sleepers(psutil.Process(served.process.pid)))
    eve.transport.agent = "helper"
    [upload] = eve.upload([wire.Upload("late.lean", f"{gate.wait}theorem late : True := sorry")])
    with ThreadPoolExecutor() as pool:
        check = pool.submit(eve.check, "goal", gate.wait + PROOF)
        eventually(lambda: len(space.client.queue().jobs) == 3)
        space.client.revoke_key(spare.id)
        assert [(job.kind, job.subject) for job in space.client.queue().jobs] == [
            ("task", "chore"),
            ("publish", "late.lean"),
            ("check", "goal"),
        ]
        space.client.revoke_key("eve")
        assert (check.result().status, check.result().reason) == ("ERROR", "cancelled")
    await_stop(served, sleeper)
    [upload], task = space.client.publish_jobs([upload.id]), space.client.task_submission(task.id)
    assert (upload.status, upload.reason) == (task.result, task.reason) == ("ERROR", "cancelled")


def test_a_check_over_drafts_is_cancelled_by_the_id_that_its_caller_chose(served):
    ada, gate, id = served.client("ada"), Held(served.space), "job-of-my-choice"
    body = Body.json(wire.DraftCheckRequest("goal", gate.wait + PROOF, [], "prove"))
    with ThreadPoolExecutor() as pool:
        check = pool.submit(ada.transport.call, "POST", "/check-drafts", wire.DraftCheck, body, job_id=id)
        process = gate.process()
        assert [(job.kind, job.subject) for job in ada.cancel(id)] == [("drafts", "goal")]
        assert (check.result().status, check.result().reason) == ("ERROR", "cancelled")
    await_stop(served, process)


def abandon(connection, route, gate, token=""):
    """Sends a file, hangs up once Lean is running it, and returns that process."""
    body = Body.form({"theorem_id": "goal"}, (gate.wait + PROOF).encode())
    head = f"POST /api/v1/{route} HTTP/1.0\r\nAuthorization: Bearer {token}\r\n"
    head += f"Content-Type: {body.content_type}\r\nContent-Length: {len(body.data)}\r\n\r\n"
    with connection:
        connection.sendall(head.encode() + body.data)
        return gate.process()


@pytest.mark.parametrize("route", ["check", "split"])
def test_a_check_stops_when_its_caller_goes(served, route):
    address, token = urlsplit(served.url), served.http("leaver").token
    tcp = socket.create_connection((address.hostname, address.port))
    for connection in (tcp, SocketTransport(served.space.workspace).connect().sock):
        await_stop(served, abandon(connection, route, Held(served.space), token))


def test_a_check_stops_when_its_mcp_call_is_cancelled_or_the_client_ends(served):
    async def held_call(call):
        gate = Held(served.space)
        task = asyncio.create_task(call("check", theorem="goal", content=gate.wait + PROOF))
        return task, await asyncio.to_thread(gate.process)

    async def work():
        async with connected(served.space) as call:
            task, process = await held_call(call)
            task.cancel()
            await asyncio.to_thread(await_stop, served, process)
            assert (await call("check", theorem="goal", content=PROOF))["status"] == "ACCEPTED"
            task, process = await held_call(call)
        await asyncio.gather(task, return_exceptions=True)
        await_stop(served, process)

    asyncio.run(work())


@contextmanager
def interruptible(space, *arguments):
    """Runs a command, and presses Ctrl-C at the end of the block. Yields a list that then gets its stderr."""
    command = [LEMMATA, *map(str, arguments), "--json"]
    hears_sigint = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, cwd=space.root, stderr=subprocess.PIPE, preexec_fn=hears_sigint) as process:
        try:
            yield (said := [])
        finally:
            process.send_signal(signal.SIGINT)
        said.append(process.communicate()[1].decode())
    assert process.returncode == 130


def test_ctrl_c_stops_a_restatement_and_the_same_file_finishes_it(served):
    space, gate = served.space, Held(served.space)
    gate.open()
    space.write("Definitions/Def_Rate.lean", "def rate := 1")
    space.state(header := "import Definitions.Def_Rate", positive="0 < rate")
    assert space.prove("positive", "by decide", header=f"{header}\n{gate.wait}").status == "ACCEPTED"
    eventually(lambda: not gate.has_arrival())
    gate.close()
    with interruptible(space, "restate", "Rate", file := space.write("rate.lean", "def rate := 2")) as said:
        process = gate.process()
        restating, proof = space.client.queue().jobs
        assert (restating.kind, restating.subject, proof.kind) == ("restate", "Rate", "submission")
        assert restating.progress == [wire.Progress("Trying proofs against the new version", 0, 1)]
    await_stop(served, process)
    assert space.client.submission(proof.id).reason == "cancelled"
    assert "Run the same command again" in " ".join(said[0].split())
    assert (space.client.theorem("positive").status, space.client.doctor().ok) == ("Open", True)
    assert space.client.next("positive").outcome == "picked"
    eventually(lambda: not gate.has_arrival())
    with interruptible(space, "restate", "Rate", file := space.write("Definitions/Def_Rate.lean", file.read_text())):
        process = gate.process()
    await_stop(served, process)
    gate.open()
    assert len(space.client.restate("Rate", file.read_text()).carried) == 1
    assert (space.client.theorem("Rate").version, file.read_text()) == (2, "def rate := 1")


def test_ctrl_c_stops_an_import(served, tmp_path):
    gate = Held(served.space)
    (source := tmp_path / "Slow.lean").write_text(f"{gate.wait}theorem slow : True := trivial\n")
    with interruptible(served.space, "import", source):
        process = gate.process()
        assert [job.kind for job in served.space.client.queue().jobs] == ["import"]
    await_stop(served, process)
    with pytest.raises(NotFound):
        served.space.client.theorem("slow")


@contextmanager
def impatient_proxy(served):
    """Yields an admin's client whose connections are cut after a quiet second, and the list of cuts."""
    upstream, cuts = urlsplit(served.url), []

    class Impatient(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection((upstream.hostname, upstream.port)) as server:
                other = {server: self.request, self.request: server}
                while ready := select.select(list(other), [], [], 1)[0]:
                    if not (data := ready[0].recv(2**16)):
                        return
                    other[ready[0]].sendall(data)
                cuts.append(self)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Impatient) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield Client.connect(f"http://127.0.0.1:{proxy.server_address[1]}", served.key("far", "admin")), cuts
        finally:
            proxy.shutdown()


def test_a_prove2me_import_survives_a_proxy_that_cuts_quiet_connections(served, tmp_path):
    gate, progress = Held(served.space), []
    source = Space(tmp_path)
    source.write("Theorems/Thm_far.lean", "theorem far : True := sorry")
    source.write("Solutions/Sol_far.lean", gate.wait + PROOF)
    with impatient_proxy(served) as (client, cuts), ThreadPoolExecutor() as pool:
        importing = pool.submit(import_lean, client, tmp_path, report=progress.append)
        try:
            gate.await_arrival()
            before = len(cuts)
            eventually(lambda: len(cuts) >= before + 2)
        finally:
            gate.open()
        assert [item.outcome for item in importing.result().items] == ["proved"]
    assert {"Registering", "Judging"} <= {each.text for each in progress}


def test_a_long_job_survives_a_proxy_that_cuts_quiet_connections(served):
    gate = Held(served.space)
    served.space.state(wrong="1 = 2")
    with impatient_proxy(served) as (client, cuts), ThreadPoolExecutor() as pool:
        restating = pool.submit(client.restate, "wrong", f"{gate.wait}theorem wrong : 2 = 2 := sorry")
        try:
            eventually(lambda: len(cuts) >= 2)
            [job] = served.space.client.queue().jobs
        finally:
            gate.open()
        assert [new.version for new in restating.result().versions] == [2]
    again = served.http("far", "admin").get(f"/jobs/{job.id}")
    assert (again["state"], again["http_status"], again["result"]["versions"][0]["version"]) == ("done", 200, 2)
    served.http("stranger").get(f"/jobs/{job.id}", 404)


def test_ctrl_c_stops_a_recheck_and_the_next_one_finishes_it(served):
    """Last, since it changes the library."""
    space, gate = with_library(served.space, "def size := 1\n", {}, {"sized": "0 < size"}), Held(served.space)
    gate.open()
    assert space.prove("sized", "by decide", header=f"import Base\n{gate.wait}").status == "ACCEPTED"
    eventually(lambda: not gate.has_arrival())
    gate.close()
    space.write("Base.lean", "def size := 1 -- changed\n")
    with interruptible(space, "recheck"):
        process = gate.process()
    await_stop(served, process)
    assert space.client.theorem("sized").state == "stale"
    gate.open()
    assert (space.client.recheck().broken, space.client.theorem("sized").status) == ([], "Proved")

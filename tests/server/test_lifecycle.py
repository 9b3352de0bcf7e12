"""The workspace's own server starts when it is needed, loses nothing when it dies, and leaves when it is idle."""

import fcntl
import stat
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from socketserver import UnixStreamServer

import pytest

from lemmata import wire
from lemmata.client.transport.local import SocketTransport
from lemmata.errors import LemmataError
from lemmata.files import socket_address
from tests.support import Gate, cli, eventually, has_ended, kill_server, server_of

PROOF = "theorem solution : True := trivial\n"


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init(workers=1)
    space.state(goal="True", parent="True")
    return space


def test_work_that_was_pending_when_the_server_was_killed_is_done_once_by_the_next(space):
    gate, client = Gate(space), space.client
    running = client.submit("goal", gate.wait + PROOF, wait=False)
    gate.await_arrival()
    queued = client.submit("parent", "import Theorems.Thm_goal\ntheorem solution : True := goal", wait=False)
    [job] = client.upload([wire.Upload("late.lean", "theorem late : True := sorry")])
    assert (running.status, queued.status, job.status) == ("PENDING",) * 3
    kill_server(space)
    gate.open()

    assert client.publish_jobs([job.id], wait=120)[0].status == "PUBLISHED"
    assert (client.verdict(running).status, client.verdict(queued).theorem_name) == ("ACCEPTED", "parent")
    status = client.status()
    assert (status.theorems["Proved"], status.submissions["ACCEPTED"], status.drift) == (2, 2, [])
    assert len(space.workspace.lock_file.read_text().splitlines()) == 5


def test_a_check_succeeds_after_the_warm_processes_were_killed(space):
    assert space.client.check("goal", PROOF).status == "ACCEPTED"
    server = server_of(space)
    hosts, processes = server.children(), server.children(recursive=True)
    for host in hosts:
        host.kill()
    eventually(lambda: all(map(has_ended, processes)))
    assert space.client.check("goal", PROOF).status == "ACCEPTED"


def test_only_its_owner_can_reach_the_socket(space):
    assert space.workspace.socket.parent == space.workspace.state
    assert stat.S_IMODE(space.workspace.state.stat().st_mode) == 0o700


def test_commands_that_start_at_once_share_one_server(space):
    space.stop()
    proof = space.write("shared.lean", f"-- shared\n{PROOF}")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: space.json("submit", "goal", proof), range(4)))
    assert len({answer["id"] for answer in answers}) == 1
    assert sorted(answer["duplicate"] for answer in answers) == [False, True, True, True]


def test_new_settings_start_a_new_server_and_the_same_ones_do_not(space):
    (lasting := space.client).status()
    first = server_of(space)
    space.write("lemmata.toml", f"# Only a comment is new.\n{space.workspace.settings_file.read_text()}")
    space.client.status()
    assert server_of(space) == first
    space.configure(workers=1, engine="lake")
    assert space.client.check("goal", PROOF).engine == "lake"
    assert (second := server_of(space)) != first
    lasting.status()
    assert server_of(space) == second


def test_a_variable_overrides_the_file_and_an_idle_server_exits(space):
    space.configure(engine="lake", idle_seconds=900)
    proof = space.write("slow.lean", f"#eval IO.sleep 1500\n{PROOF}")
    verdict = space.json("submit", "goal", proof, env={"LEMMATA_ENGINE": "warm", "LEMMATA_IDLE_SECONDS": "1"})
    assert (verdict["status"], verdict["engine"]) == ("ACCEPTED", "warm")
    assert eventually(lambda: not SocketTransport(space.workspace).is_running())
    assert not space.workspace.socket.exists()


def test_a_workspace_may_be_too_deep_for_a_sockets_address(new_space):
    space = new_space("/".join(["a deep földer: 100%"] * 12)).init()
    space.state(goal="True")
    proof = space.write("Solutions/inner/proof.lean", PROOF)
    for engine in ("warm", "lake"):
        done = cli("check", "goal", proof.name, "--engine", engine, cwd=proof.parent)
        assert done.returncode == 0, done.stdout + done.stderr
    assert space.json("stop") == {"stopped": True}


def test_stop_reports_a_server_that_fails_to_answer_it(new_space):
    class Failing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.wfile.write(b"HTTP/1.1 500 Broken\r\nContent-Length: 0\r\n\r\n")

    workspace = new_space().workspace
    workspace.root.mkdir()
    workspace.make_state()
    with (
        workspace.server_lock.open("w") as lock,
        socket_address(workspace.socket) as address,
        UnixStreamServer(address, Failing) as server,
        ThreadPoolExecutor(1) as thread,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        thread.submit(server.handle_request)
        with pytest.raises(LemmataError, match="HTTP 500"):
            SocketTransport(workspace).stop()

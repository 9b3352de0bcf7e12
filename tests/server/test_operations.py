"""`serve` on SQLite, where the server is its own worker."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lemmata import wire
from tests.fleet import server_for
from tests.protocol.serving import Http
from tests.support import Gate, eventually, has_ended

PROOF = "theorem solution : True := trivial\n"


@pytest.fixture(scope="module")
def server(new_shared_space, tmp_path_factory):
    space = new_shared_space().init(workers=3)
    space.state(goal="True")
    server = server_for(space, tmp_path_factory.mktemp("logs")).start_until("serving")
    yield server
    server.kill()


def test_a_verdict_is_logged_and_counted(server):
    sent = server.space.client.submit("goal", "theorem solution : True := sorry")
    [entry] = server.said("verdict")
    assert (entry["submission"], entry["theorem"], entry["status"], entry["level"]) == (
        sent.id,
        "goal",
        "SORRY",
        "INFO",
    )
    assert entry["timings_ms"] == sent.timings_ms
    assert Http(server.url).send("GET", "/metrics").status_code == 401
    text = Http(server.url, server.space.client.create_key("reader", "agent").api_key).send("GET", "/metrics").text
    assert 'lemmata_verdicts_total{reason="sorry",status="SORRY"} 1.0' in text
    assert 'lemmata_queue_depth{state="waiting"} 0.0' in text


def test_a_check_survives_the_death_of_all_its_processes(server):
    gate = Gate(server.space)
    sent = server.space.client.submit("goal", gate.wait + PROOF, engine="lake", wait=False)
    gate.await_arrival()
    for host in [process for process in server.descendants() if process.ppid() == server.process.pid]:
        host.kill()
    gate.open()
    assert server.space.client.verdict(sent).status == "ACCEPTED"


def test_sigterm_lets_a_check_finish_and_leaves_no_process(server):
    gate, client = Gate(server.space), server.space.client
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(client.submit, "goal", gate.wait + PROOF)
        gate.await_arrival()
        processes = server.descendants()
        server.process.terminate()
        eventually(lambda: server.said("stopping"))
        gate.open()
        assert waiting.result().status == "ACCEPTED"
    assert server.process.wait(timeout=60) == 0
    eventually(lambda: all(map(has_ended, processes)))
    server.start_until("serving")


def test_stop_cuts_a_graceful_stop_short_and_the_check_is_done_later(server):
    gate, client = Gate(server.space), server.space.client
    sent = client.submit("goal", gate.wait + PROOF, wait=False)
    gate.await_arrival()
    server.process.terminate()
    eventually(lambda: server.said("stopping", since_start=True))
    assert client.submission(sent.id).status == "PENDING"
    assert server.space.json("stop") == {"stopped": True} and server.process.wait(timeout=60) == 0
    gate.open()
    server.start_until("serving")
    assert client.verdict(sent).status == "ACCEPTED"


def test_files_that_kill_the_server_three_times_are_errors_and_their_neighbour_is_not_blamed(server):
    space, client = server.space, server.space.client
    proof, statement, harmless = gates = [Gate(space) for _ in range(3)]
    poison, neighbour = (client.submit("goal", gate.wait + PROOF, wait=False) for gate in (proof, harmless))
    [job] = client.upload([wire.Upload("deadly.lean", statement.wait + "theorem deadly : True := sorry")])
    for gate in gates:
        gate.await_arrival()
    for _ in range(5):  # once for all three, and then each of two has two deaths of its own
        eventually(lambda: proof.has_arrival() or statement.has_arrival())
        server.kill()
        harmless.open()
        server.start_until("serving")
    assert client.publish_jobs([job.id], wait=120)[0].reason == client.verdict(poison).reason == "killed_worker"
    assert client.verdict(neighbour).status == "ACCEPTED"


def test_declarations_that_find_no_room_are_not_taken_for_the_files_own(space):
    """Without the sandbox, a file can point its export at a device that is always full."""
    space.state(goal="True")
    link = '#eval IO.Process.run { cmd := "/bin/ln", args := #["-s", "/dev/full", "export"] }\n'
    verdict = space.json("check", "goal", space.write("p.lean", link + PROOF), env={"LEMMATA_UNSAFE_NO_SANDBOX": "1"})
    assert (verdict["status"], verdict["engine"]) == ("ACCEPTED", "lake")

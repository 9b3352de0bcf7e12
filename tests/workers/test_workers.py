"""A server that judges nothing itself, and two workers that share no folder with it."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import msgspec
import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from lemmata.client import Client
from lemmata.service.core.worker_messages import unpack_request
from tests.fleet import server_for, worker_for
from tests.protocol.serving import Http
from tests.server.test_jobs import Held, abandon
from tests.support import Gate, eventually, has_ended

PROOF = "theorem solution : True := trivial\n"
LIBRARY = {f"Lib/{name.title()}.lean": f"def {name} := 1\n" for name in ("old", "new", "broken")}


@pytest.fixture(scope="module")
def fleet(new_shared_space, postgres, tmp_path_factory):
    folder, space, database = tmp_path_factory.mktemp("fleet"), new_shared_space(), postgres.new_database()
    space.write("lakefile.toml", 'name = "fleet"\n[[lean_lib]]\nname = "Lib"\nglobs = ["Lib.+"]\n')
    for name, text in LIBRARY.items():
        space.write(name, text)
    space.init(database=database, server_judges=False, stall_seconds=2, workers=2)
    server = server_for(space, folder).start_until("serving")
    # The limits are the server's, so that of a worker's own makes no difference.
    workers = [worker_for(space, folder / f"worker-{n}", folder, LEMMATA_MEMORY_MB="1") for n in (1, 2)]
    space.state(**dict.fromkeys(["root", "left", "right", "goal"], "True"))
    space.state("import Lib.Old", uses_library="old = 1")
    yield SimpleNamespace(space=space, client=space.client, server=server, workers=workers, database=database)
    for service in [*workers, server]:
        service.kill()


def running(fleet, count):
    """Leaves just so many workers running, and gives them."""
    for worker in fleet.workers[count:]:
        if worker.is_running():
            assert worker.stop() == 0
    for worker in fleet.workers[:count]:
        if not worker.is_running():
            worker.start_until("taking work")
    return fleet.workers[:count]


def metrics(fleet):
    """As Prometheus asks: with the key itself."""
    key = fleet.client.create_key("prometheus", "agent").api_key
    answer = Http(fleet.server.url).send("GET", "/metrics", headers={"Authorization": f"Bearer {key}"})
    samples = (sample for family in text_string_to_metric_families(answer.text) for sample in family.samples)
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def judge_of(fleet, submission):
    [entry] = [entry for entry in fleet.server.said("verdict") if entry["submission"] == submission.id]
    return int(entry["worker"].rpartition(":")[2])


def test_submissions_wait_for_a_worker_and_only_the_server_writes_files(fleet):
    running(fleet, 0)
    sent = [fleet.client.submit("goal", text, wait=False) for text in (PROOF, "theorem solution : True := 1")]
    assert [submission.queue_position for submission in sent] == [1, 2]
    assert (metrics(fleet)["lemmata_queue_depth", "waiting"], metrics(fleet)["lemmata_workers",]) == (2, 0)
    assert {finding.subject: finding.level for finding in fleet.client.doctor().findings}["workers"] == "warning"

    [worker] = running(fleet, 1)
    good, bad = map(fleet.client.verdict, sent)
    assert (good.status, good.closed, bad.status, bad.messages[0].line) == ("ACCEPTED", ["goal"], "CE", 1)
    assert judge_of(fleet, good) == worker.process.pid
    assert [path.read_text() for path in fleet.space.root.glob("Proofs/goal/*")] == [PROOF]
    assert {str(path.relative_to(worker.space.root)) for path in worker.space.root.glob("[!.]*/**/*.lean")} == {
        *LIBRARY
    }

    checked = fleet.client.check("left", "theorem solution : True := by sorry")
    assert (checked.status, checked.goals[0].goal) == ("SORRY", "⊢ True")
    found = metrics(fleet)
    assert found["lemmata_verdicts_total", "", "ACCEPTED"] == found["lemmata_workers",] == 1
    assert found["lemmata_phase_seconds_count", "elaborate"] == 3 and found["lemmata_checks_total", "hit"] >= 1
    assert found["lemmata_queue_depth", "waiting"] == 0


def test_two_workers_that_close_sibling_leaves_at_once_close_the_parent(fleet):
    first, second = running(fleet, 2)
    assert fleet.space.prove("root", "(And.intro left right).1", "left", "right").status == "SKETCH_ACCEPTED"
    gates, sent = [Gate(first.space), Gate(second.space)], []
    for name, gate, other in zip(["left", "right"], gates, [second, first], strict=True):
        other.process.send_signal(signal.SIGSTOP)
        sent.append(fleet.client.submit(name, gate.wait + PROOF, wait=False))
        gate.await_arrival()
        other.process.send_signal(signal.SIGCONT)
    for gate in gates:
        gate.open()
    verdicts = [fleet.client.verdict(submission) for submission in sent]
    assert {judge_of(fleet, verdict) for verdict in verdicts} == {first.process.pid, second.process.pid}
    assert sorted(name for verdict in verdicts for name in verdict.closed) == ["left", "right", "root"]


def test_an_audit_has_the_workers_build_and_does_without_them(fleet):
    running(fleet, 2)
    certificate = fleet.space.json("audit", "root")
    assert (certificate["verified"], certificate["proofs_built"], certificate["built_by_workers"]) == (True, 3, 6)
    assert fleet.client.theorem("root").state == "verified"
    assert fleet.space.json("audit", "root", "--engine", "warm")["built_by_workers"] == 5  # all but the goal
    running(fleet, 0)
    certificate = fleet.space.json("audit", "goal")
    assert (certificate["verified"], certificate["built_by_workers"]) == (True, 0)


def test_an_audit_builds_for_itself_what_the_queue_has_lost(fleet):
    """A restore empties the queue."""
    running(fleet, 1)
    fleet.space.state(small="True")
    assert fleet.client.submit("small", PROOF).status == "ACCEPTED"
    with psycopg.connect(fleet.database, autocommit=True) as connection, ThreadPoolExecutor(1) as pool:
        audit = pool.submit(fleet.space.json, "audit", "small")
        eventually(lambda: connection.execute("DELETE FROM shared_job WHERE result IS NULL").rowcount)
        assert (audit.result()["verified"], audit.result()["built_by_workers"]) == (True, 1)


def test_a_file_that_kills_its_worker_three_times_is_an_error_and_its_neighbour_is_not_blamed(fleet):
    [worker] = running(fleet, 1)
    deadly, harmless = Gate(worker.space), Gate(worker.space)
    sent = [fleet.client.submit("goal", gate.wait + PROOF, wait=False) for gate in (deadly, harmless)]
    harmless.await_arrival()
    for _ in range(3):
        deadly.await_arrival()
        worker.kill()
        harmless.open()
        worker.start_until("taking work")
    poison, neighbour = map(fleet.client.verdict, sent)
    assert (poison.status, poison.reason, poison.retryable) == ("ERROR", "killed_worker", False)
    assert neighbour.status == "ACCEPTED"


def test_a_worker_finishes_its_jobs_before_it_stops_and_gives_them_back_if_hurried(fleet):
    [worker] = running(fleet, 1)
    quick, slow = Gate(worker.space), Gate(worker.space)
    finished, left = (fleet.client.submit("goal", gate.wait + PROOF, wait=False) for gate in (quick, slow))
    for gate in (quick, slow):
        gate.await_arrival()
    stops, stalled = len(worker.said("stopping")), metrics(fleet).get(("lemmata_retries_total", "stalled"))
    worker.process.terminate()
    eventually(lambda: len(worker.said("stopping")) > stops)
    assert fleet.client.submission(finished.id, wait=3).status == "PENDING"  # which is past `stall_seconds`
    assert metrics(fleet).get(("lemmata_retries_total", "stalled")) == stalled
    quick.open()
    assert fleet.client.verdict(finished).status == "ACCEPTED"
    assert worker.is_running() and worker.stop() == 0
    assert fleet.client.submission(left.id).queue_position == 1
    with psycopg.connect(fleet.database) as connection:
        assert connection.execute("SELECT status FROM procrastinate_jobs").fetchall() == [("todo",)]
    slow.open()
    running(fleet, 1)
    assert fleet.client.verdict(left).status == "ACCEPTED"


@pytest.mark.parametrize(("name", "value"), [("old", "2"), ("new", "2"), ("broken", "nonsense")])
def test_a_worker_with_another_library_refuses_work(fleet, name, value):
    """The server has judged files that import `Old`. That another module differs shows only in a result."""
    [worker] = running(fleet, 1)
    path, refusals = f"Lib/{name.title()}.lean", len(worker.said("refusing work"))
    worker.space.write(path, f"def {name} := {value}\n")
    if name == "old":
        eventually(lambda: len(worker.said("refusing work")) > refusals)
    proof = f"import Lib.{name.title()}\ntheorem solution : True := (fun (_ : {name} = 2) => trivial) rfl\n"
    sent = fleet.client.submit("goal", proof, wait=False)
    eventually(lambda: len(worker.said("refusing work")) > refusals)
    assert f"Lib.{name.title()}" in worker.said("refusing work")[-1]["cause"]
    assert fleet.client.submission(sent.id, wait=0.5).status == "PENDING"
    worker.space.write(path, LIBRARY[path])
    assert fleet.client.verdict(sent).status == "CE"


@pytest.mark.parametrize(
    ("change", "undo", "cause"),
    [
        ("environment SET toolchain = toolchain || '9'", "environment SET toolchain = rtrim(toolchain, '9')", "v4.33"),
        ("home SET version = version || '.9'", "home SET version = left(version, -2)", "Lemmata"),
    ],
)
def test_a_worker_with_another_toolchain_or_version_refuses_work(fleet, change, undo, cause):
    running(fleet, 0)
    with psycopg.connect(fleet.database, autocommit=True) as connection:
        connection.execute(f"UPDATE {change}")
        worker = fleet.workers[0].start_until("refusing work")
        connection.execute(f"UPDATE {undo}")
    assert cause in worker.said("refusing work")[-1]["cause"]
    assert fleet.client.check("goal", PROOF).status == "ACCEPTED"


def test_a_worker_sees_that_a_name_has_been_withdrawn_and_used_again(fleet):
    running(fleet, 1)
    fleet.space.state(changing="True")
    assert fleet.client.check("changing", PROOF).status == "ACCEPTED"
    fleet.client.withdraw("changing")
    fleet.space.state(changing="False")
    assert fleet.client.check("changing", PROOF).status == "WA"


def test_a_worker_makes_room_for_another_agent_and_stops_what_is_cancelled(fleet):
    [worker] = running(fleet, 1)
    flooder = Client.connect(fleet.server.url, fleet.client.create_key("flooder").api_key)
    gates = [Held(worker.space) for _ in range(3)]
    sent = [flooder.submit("goal", gate.wait + PROOF, wait=False) for gate in gates]
    processes = [gate.process() for gate in gates[:2]]
    assert fleet.client.check("goal", PROOF).status == "ACCEPTED"
    assert [job.state for job in fleet.client.queue().jobs] == ["running", "running", "waiting"]
    assert len(flooder.cancel(agent="flooder")) == 3
    processes.append(abandon(fleet.client.transport.connect().sock, "check", Held(worker.space)))
    eventually(lambda: all(map(has_ended, processes)))
    assert {flooder.submission(each.id).reason for each in sent} == {"cancelled"}
    with psycopg.connect(fleet.database, autocommit=True) as connection:
        eventually(lambda: not connection.execute("SELECT 1 FROM procrastinate_jobs").fetchall())


def test_jobs_that_wait_for_the_library_give_up_their_slots_on_a_worker(fleet):
    [worker] = running(fleet, 1)
    built, started = worker.space.root.parent / "may-build", worker.space.root.parent / "building"
    slow = f'''#eval show IO Unit from do
      IO.FS.writeFile "{started}" ""
      while !(← System.FilePath.pathExists "{built}") do IO.sleep 20\n'''
    for space in (fleet.space, worker.space):
        space.write("Lib/Slow.lean", slow)
    sent = [fleet.client.submit("goal", f"import Lib.Slow\n{PROOF}-- {n}", wait=False) for n in range(2)]
    try:
        eventually(lambda: started.exists() and fleet.client.queue().running == 2)
        assert fleet.client.check("goal", PROOF).status == "ACCEPTED"
    finally:
        built.touch()
    assert [fleet.client.verdict(each).status for each in sent] == ["ACCEPTED"] * 2


def test_workers_go_on_while_the_server_is_away(fleet):
    [worker] = running(fleet, 1)
    gate = Gate(worker.space)
    sent = fleet.client.submit("goal", gate.wait + PROOF, wait=False)
    gate.await_arrival()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(fleet.client.submission, sent.id, 300)
        assert fleet.client.submission(sent.id, wait=0.5).queue_position == 0
        assert fleet.server.stop() == 0
        assert waiting.result().status == "PENDING"
    gate.open()
    with psycopg.connect(fleet.database, autocommit=True) as connection:
        eventually(lambda: connection.execute("SELECT 1 FROM shared_job WHERE result IS NOT NULL").fetchall())
    running(fleet, 0)
    fleet.server.start_until("serving")
    assert fleet.client.verdict(sent).status == "ACCEPTED"


def test_a_result_that_the_last_release_left_is_asked_for_again(fleet):
    running(fleet, 0)
    sent = fleet.client.submit("goal", f"{PROOF}-- before the upgrade", wait=False)
    old = msgspec.msgpack.encode({"worker": "old:1", "basis": "old", "trace": ["warm", False, {}]})
    with psycopg.connect(fleet.database, autocommit=True) as connection:
        connection.execute("DELETE FROM procrastinate_jobs")
        connection.execute("UPDATE shared_job SET result = %s WHERE uid = %s", [old, sent.id])
    [worker] = running(fleet, 1)
    assert fleet.client.verdict(sent).status == "ACCEPTED"
    assert eventually(lambda: fleet.server.said("verdict")[-1]["submission"] == sent.id)
    assert judge_of(fleet, sent) == worker.process.pid


def test_a_build_that_the_last_release_left_is_for_lake():
    limits = {"seconds": 1.0, "memory_mb": 1, "output_mb": 1, "processes": 16, "files": 4096, "counts_links": False}
    old = {"type": "build", "text": "", "module": "M", "keep": True, "limits": limits, "basis": "old", "again": False}
    assert unpack_request(msgspec.msgpack.encode(old)).engine == "lake"


def test_a_proof_that_is_sent_again_takes_the_turn_of_whoever_restates(fleet):
    running(fleet, 1)
    fleet.space.state(reworded="True")
    author = Client.connect(fleet.server.url, fleet.client.create_key("author").api_key)
    assert author.submit("reworded", PROOF).status == "ACCEPTED"
    running(fleet, 0)
    query = "SELECT username FROM shared_job JOIN account ON account.id = author_id"
    with ThreadPoolExecutor() as pool, psycopg.connect(fleet.database, autocommit=True) as connection:
        restating = pool.submit(fleet.client.restate, "reworded", "theorem reworded : id True := sorry")
        shares = eventually(lambda: connection.execute(query).fetchall())
        fleet.client.cancel(agent="owner")
        assert restating.exception()
    assert shares == [("owner",)]


def test_a_worker_needs_a_database_and_the_sandbox(new_space):
    space = new_space()
    space.configure()
    assert "lemmata database move" in space.json("worker", code=2)["error"]
    refused = space.cli("worker", "--json", env={"LEMMATA_UNSAFE_NO_SANDBOX": "1"})
    assert refused.returncode == 2 and "other people's files" in json.loads(refused.stdout)["error"]

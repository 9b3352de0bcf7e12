"""Nothing of a file outlives its check, and nothing of the server outlives `stop`."""

import psutil
import pytest

from tests.support import ENGINES, Gate, eventually, has_ended, kill_server, printed, server_of

PROOF = "theorem solution : True := trivial\n"
LOOK = """
#eval show IO Unit from do
  let folders := [".", (← IO.getEnv "HOME").get!, (← IO.getEnv "TMPDIR").get!]
  IO.println (← folders.anyM fun folder => System.FilePath.pathExists s!"{folder}/mark")
  IO.println ((← IO.stdGenRef.get).s1 == (mkStdGen 77).s1)
"""
LEAVE_MARKS = """
#eval show IO Unit from do
  for folder in [".", (← IO.getEnv "HOME").get!, (← IO.getEnv "TMPDIR").get!] do IO.FS.writeFile s!"{folder}/mark" ""
  IO.setRandSeed 77
"""
START_A_DAEMON = """
#eval show IO Unit from do
  IO.FS.writeFile "daemon.lean" "#eval IO.sleep 120000"
  for setsid in [false, true] do
    discard <| IO.Process.spawn { cmd := "lean", args := #["daemon.lean"], stdout := .null, stderr := .null, setsid }
"""


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init(workers=2)
    space.state(goal="True")
    return space


def daemons(server):
    found = []
    for process in server.children(recursive=True):
        try:
            found += [process] if "daemon.lean" in process.cmdline() else []
        except psutil.NoSuchProcess:
            continue
    return found


@pytest.mark.parametrize("engine", ENGINES)
def test_the_next_file_sees_no_file_or_variable_that_this_one_left(space, engine):
    assert printed(space.client.check("goal", LEAVE_MARKS + LOOK + PROOF, engine=engine)).split() == ["true", "true"]
    assert printed(space.client.check("goal", LOOK + PROOF, engine=engine)).split() == ["false", "false"]


def test_the_next_file_sees_no_declaration_or_notation_that_this_one_made(space):
    made = 'theorem helper : True := trivial\nmacro "finish" : tactic => `(tactic| trivial)\n'
    for proof in ("helper", "by finish"):
        assert space.prove("goal", proof, header=made).status == "ACCEPTED"
        assert space.prove("goal", proof).status == "CE"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_process_that_a_file_started_ends_with_its_check(space, engine):
    gate = Gate(space)
    sent = space.client.submit("goal", START_A_DAEMON + gate.wait + PROOF, engine=engine, wait=False)
    gate.await_arrival()
    started = eventually(lambda: daemons(server_of(space)))
    gate.open()
    assert space.client.verdict(sent).status == "ACCEPTED"
    assert eventually(lambda: all(map(has_ended, started)))


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_no_process_is_left_when_the_server_ends_in_the_middle_of_checks(space, ending):
    gates = {engine: Gate(space) for engine in ENGINES}
    sent = []
    for engine, gate in gates.items():
        sent.append(space.client.submit("goal", START_A_DAEMON + gate.wait + PROOF, engine=engine, wait=False))
        gate.await_arrival()
    server = server_of(space)
    eventually(lambda: len(daemons(server)) >= len(gates))
    processes = [server, *server.children(recursive=True)]
    if ending == "stop":
        assert space.json("stop") == {"stopped": True}
    else:
        kill_server(space)
    assert eventually(lambda: all(map(has_ended, processes)))
    for gate in gates.values():
        gate.open()
    assert [space.client.verdict(submission).status for submission in sent] == ["ACCEPTED", "ACCEPTED"]

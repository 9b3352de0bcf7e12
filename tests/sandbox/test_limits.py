"""A file that takes too much gets `ERROR`, and the next one is checked as usual."""

import pytest

from tests.support import ENGINES

PROOF = "theorem solution : True := trivial\n"
SPIN = "#eval show IO Unit from do while true do discard IO.monoNanosNow\n"
GREEDY = {
    "memory": (
        "out_of_memory",
        """
        let mut hoard := #[]
        for i in [0:24] do hoard := hoard.push (Array.replicate (2 ^ 23) i)
        IO.sleep 60000
        IO.println hoard.size
        """,
    ),
    "messages": ("too_much_output", """IO.println ("".pushn 'x' 3000000)"""),
    # `#eval` collects only what its own thread prints.
    "output": (
        "too_much_output",
        """discard <| IO.wait (← IO.asTask (IO.println ("".pushn 'x' 3000000)) .dedicated)""",
    ),
    "processes": (
        "too_many_processes",
        """
        let children ← (List.range 40).mapM fun _ => IO.Process.spawn { cmd := "cadical", stdin := .piped }
        IO.sleep 60000
        children.forM (discard ·.wait)
        """,
    ),
    "deleted files": (
        "scratch_full",
        """
        let block := ("".pushn 'x' (2 ^ 22)).toUTF8
        let handles ← (List.range 6).mapM fun _ => do
          let handle ← IO.FS.Handle.mk "gone" .write
          IO.FS.removeFile "gone"
          for _ in [0:64] do handle.write block
          return handle
        IO.sleep 60000
        handles.forM (·.flush)
        """,
    ),
    "files": (
        "scratch_full",
        """
        for i in [0:5000] do IO.FS.writeFile s!"{i}" ""
        IO.sleep 60000
        """,
    ),
}


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init(memory_mb=768, output_mb=1, workers=2)
    space.state(goal="True")
    return space


def assert_checks_normally(space, engine):
    verdict = space.client.check("goal", PROOF, engine=engine)
    assert (verdict.status, verdict.engine) == ("ACCEPTED", engine), verdict.error_message


@pytest.mark.parametrize("what", GREEDY)
@pytest.mark.parametrize("engine", ENGINES)
def test_a_file_is_stopped_when_it_takes_too_much(space, engine, what):
    reason, code = GREEDY[what]
    verdict = space.client.check("goal", f"#eval show IO Unit from do {code}\n{PROOF}", engine=engine)
    assert (verdict.status, verdict.reason, verdict.retryable) == ("ERROR", reason, False), verdict.error_message
    assert len(verdict.error_message) < 10_000
    assert_checks_normally(space, engine)


def test_a_file_that_spins_is_pending_and_then_times_out(space, monkeypatch):
    monkeypatch.setenv("LEMMATA_TIMEOUT_SECONDS", "6")
    client = space.client
    sent = [client.submit("goal", f"-- {engine}\n{SPIN}{PROOF}", engine=engine, wait=False) for engine in ENGINES]
    assert [submission.status for submission in sent] == ["PENDING", "PENDING"]
    assert client.theorem("goal").state == "submitted"
    verdicts = [(verdict.status, verdict.reason, verdict.engine) for verdict in map(client.verdict, sent)]
    assert verdicts == [("ERROR", "timeout", engine) for engine in ENGINES]
    assert client.theorem("goal").state == "open"
    for engine in ENGINES:
        assert_checks_normally(space, engine)

"""The processes that keep headers imported: how many there are, when they start and when they end."""

from contextlib import suppress

import psutil

from lemmata.sandbox.watchdog import private_memory
from tests.support import eventually, has_ended, server_of

HEADERS = ["", "import Std.Data.HashMap\n", "import Std.Data.TreeMap\n"]


def check_each(space):
    """What each header had to import."""
    verdicts = [space.client.check("goal", header + "theorem solution : True := trivial") for header in HEADERS]
    assert {verdict.status for verdict in verdicts} == {"ACCEPTED"}
    return [verdict.cold_start for verdict in verdicts]


def test_a_library_is_imported_once_and_within_the_budget(space):
    space.state(goal="True")
    assert "Lean had to import Std.Data.TreeMap: no earlier file had" in check_each(space)[-1]
    assert check_each(space) == ["", "", ""]

    space.configure(warm_memory_mb=1)
    check_each(space)
    assert eventually(lambda: all("to stay within `warm_memory_mb`" in text for text in check_each(space)))


def test_warm_processes_that_are_killed_are_replaced(space):
    space.state(goal="True")
    check_each(space)
    processes = server_of(space).children(recursive=True)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: all(map(has_ended, processes)))
    check_each(space)


def holders(space, file):
    """The processes that have a file mapped."""
    found = []
    for process in server_of(space).children(recursive=True):
        with suppress(OSError), open(f"/proc/{process.pid}/maps") as maps:
            found += [process] if file in maps.read() else []
    return found


def test_next_and_brief_warm_the_header_of_their_leaf(space):
    space.state("import Std.Data.HashMap", first="True")
    space.state("import Std.Data.TreeMap", second="1 = 1")
    space.stop()
    for name, module, ask in [
        ("first", "HashMap", lambda: space.client.next("first")),
        ("second", "TreeMap", lambda: space.client.brief("second")),
    ]:
        assert space.client.status() and holders(space, f"Std/Data/{module}.olean") == []
        ask()
        # An elaborator with its two spares, and a judge with its one.
        eventually(lambda module=module: len(holders(space, f"Std/Data/{module}.olean")) >= 5)
        verdict = space.prove(name, "by trivial", header=f"import Std.Data.{module}")
        assert (verdict.status, verdict.cold_start) == ("ACCEPTED", "")


def test_a_header_that_is_not_in_use_waits_on_disk_and_is_still_warm(space):
    space.configure(workers=2)
    space.state(goal="True")
    check_each(space)

    [host] = eventually(lambda: holders(space, "heap (deleted)"))
    eventually(lambda: private_memory(host) < 20 * 2**20)
    verdict = space.client.check("goal", "theorem solution : True := by have : 2 < 3 := (by omega); simp")
    assert (verdict.status, verdict.engine, verdict.cold_start) == ("ACCEPTED", "warm", "")

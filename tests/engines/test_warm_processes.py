from contextlib import suppress

import psutil

from tests.support import eventually, server_of

HEADERS = ["", "import Std.Data.HashMap\n", "import Std.Data.TreeMap\n"]


def hosts(space):
    return {child.pid for child in server_of(space).children() if child.status() != psutil.STATUS_ZOMBIE}


def check_each(space):
    for header in HEADERS:
        assert space.client.check("goal", header + "theorem solution : True := trivial").status == "ACCEPTED"


def test_a_library_is_imported_once_and_within_the_budget(space):
    space.state(goal="True")
    check_each(space)
    warm = hosts(space)
    check_each(space)
    assert hosts(space) == warm and len(warm) > len(HEADERS)

    space.configure(warm_memory_mb=1)
    check_each(space)
    eventually(lambda: len(hosts(space)) < len(HEADERS))


def test_warm_processes_that_are_killed_are_replaced(space):
    space.state(goal="True")
    check_each(space)
    processes = server_of(space).children(recursive=True)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: not hosts(space))
    check_each(space)

"""A task's check, and a server that ends while it runs."""

import pytest

from tests.fleet import server_for
from tests.support import eventually, server_of
from tests.tasks.helpers import Repository, add, sleepers


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    return tmp_path_factory.mktemp("tools")


@pytest.fixture(scope="module")
def server(new_shared_space, tmp_path_factory, tools):
    space, logs = new_shared_space().init(workers=2), tmp_path_factory.mktemp("logs")
    server = server_for(space, logs, LEMMATA_TASK_TOOLS=str(tools))
    yield server.start_until("serving")
    server.kill()


def send(server, tools, folder, name):
    """Its check waits for a file of that name among the tools."""
    add(server.space, name, command=f"until test -e {tools}/{name}; do sleep 1; done")
    return Repository(folder / name).submit(server.space.client, name, {"file": name}, wait=False)


def test_sigterm_finishes_the_running_check_and_leaves_the_next_for_later(server, tools, tmp_path):
    running, waiting = (send(server, tools, tmp_path, name) for name in ("first", "second"))
    eventually(lambda: sleepers(server_of(server.space)))
    server.process.terminate()
    eventually(lambda: server.said("stopping", since_start=True))
    (tools / "first").touch()
    assert server.process.wait(timeout=60) == 0
    (tools / "first").unlink()
    client = server.start_until("serving").space.client
    assert [client.task_submission(each.id).result for each in (running, waiting)] == ["PASSED", "PENDING"]
    (tools / "second").touch()
    assert client.task_submission(waiting.id, wait=60).result == "PASSED"


def test_a_check_under_which_the_server_dies_three_times_is_an_error(server, tools, tmp_path):
    sent = send(server, tools, tmp_path, "deadly")
    for _ in range(3):
        eventually(lambda: sleepers(server_of(server.space)))
        server.kill()
        server.start_until("serving")
    done = server.space.client.task_submission(sent.id, wait=60)
    assert (done.result, done.reason) == ("ERROR", "server_died")

"""The life of `lemmata serve`."""

import time
from urllib.parse import urlsplit

from lemmata.client.transport.local import SocketTransport
from tests.protocol.serving import serving


def test_serve_takes_over_and_stays(new_space):
    space = new_space().init()
    space.state(goal="1 = 1")
    assert "LEMMATA_UNSAFE_NO_SANDBOX" in space.json("serve", code=2, env={"LEMMATA_UNSAFE_NO_SANDBOX": "1"})["error"]
    pending = space.client.submit("goal", "#eval IO.sleep 1000\ntheorem solution : 1 = 1 := rfl", wait=False)
    space.configure(idle_seconds=1)
    with serving(space) as served:
        agent, port = served.http("agent"), urlsplit(served.url).port
        assert agent.get("/verify", submission_id=pending.id, wait=120)["status"] == "ACCEPTED"
        time.sleep(1.5)
        assert space.json("show", "goal", env={"LEMMATA_TIMEOUT_SECONDS": "7"})["status"] == "Proved"
        assert not SocketTransport(space.workspace).stop(when_idle=True)
        assert "already" in space.json("serve", "--port", "0", code=2)["error"]
        other = new_space()
        other.configure()
        assert "cannot be listened on" in other.json("serve", "--port", port, code=2)["error"]
        assert served.process.poll() is None
        assert space.json("stop") == {"stopped": True}
        assert served.process.wait(60) == 0
    with serving(space, port):
        assert agent.get("/me")["username"] == "agent"

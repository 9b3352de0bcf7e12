"""What every MCP tool gets: strict arguments, progress, cancellation, and claims that end with the process."""

import asyncio
import json
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.mcp.test_agents import connected
from tests.support import LEMMATA, Gate, eventually
from tests.tasks.helpers import add


@pytest.fixture(scope="module")
def shared(new_shared_space):
    space = new_shared_space().init()
    space.state(one="True", two="True")
    return space


class Pipe:
    """Speaks the protocol of 2025 line by line, so that a test decides what crosses what."""

    def __init__(self, process):
        self.process, self.notifications = process, []
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}
        self.send("initialize", 0, **hello)
        self.capabilities = self.result(0)["capabilities"]
        self.send("notifications/initialized")

    def send(self, method, id=None, /, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params} | ({} if id is None else {"id": id})
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def read(self):
        return json.loads(self.process.stdout.readline())

    def result(self, id):
        while (message := self.read()).get("id") != id:
            self.notifications.append(message.get("method"))
        return message["result"]

    def call(self, id, tool, **arguments):
        self.send("tools/call", id, name=tool, arguments=arguments)
        return self.result(id)["structuredContent"]

    def tools(self, id):
        self.send("tools/list", id)
        return {tool["name"] for tool in self.result(id)["tools"]}


@contextmanager
def piped(space, *options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([LEMMATA, "mcp", *options], cwd=space.root, text=True, **pipes) as process:
        yield Pipe(process)


def claimed(space):
    return [claim.theorem_name for claim in space.client.claims().claims]


def test_unknown_arguments_are_refused_and_a_slow_call_sends_progress(shared):
    gate, heard = Gate(shared), []

    async def hear(progress, total, message):
        heard.append((progress, message))
        if len(heard) == 2:
            gate.open()

    async def work():
        async with connected(shared) as call:
            tools = (await call.session.list_tools()).tools
            assert all(tool.input_schema["additionalProperties"] is False for tool in tools)
            proof = "theorem solution : True := trivial\n"
            refusal = await call.refusal("submit", theorem="one", content=proof, disproof=True)
            assert "no argument `disproof`" in refusal and "`disprove`" in refusal
            assert shared.client.submissions_of("one").total == 0
            slow = {"theorem": "one", "content": gate.wait + proof}
            return await call.session.call_tool("check", slow, progress_callback=hear)

    assert asyncio.run(work()).structured_content["status"] == "ACCEPTED"
    assert 0 < heard[0][0] < heard[1][0] and all(message for _, message in heard)


def test_a_cancelled_next_leaves_no_claim_and_nor_does_the_end_of_input(shared):
    with piped(shared) as pipe:
        shared.client.claim("one")
        waiting = {"name": "next", "arguments": {"root": "one", "wait_seconds": 600}, "_meta": {"progressToken": 1}}
        pipe.send("tools/call", 1, **waiting)
        assert pipe.read()["method"] == "notifications/progress"
        pipe.send("notifications/cancelled", requestId=1)
        pipe.tools(2)
        shared.client.unclaim("one")
        # Had the cancelled call taken the leaf, even for a moment, there would be two defeats.
        assert pipe.call(3, "next", root="one")["defeats"] == 1
        assert pipe.call(4, "next", root="two")["outcome"] == "picked"

        pipe.send("notifications/cancelled", requestId=3)  # as if it had crossed the answer
        eventually(lambda: claimed(shared) == ["two"])
    assert pipe.process.returncode == 0 and claimed(shared) == []


def test_a_signal_releases_the_claims_that_it_took_and_not_those_that_it_renewed(shared):
    shared.client.claim("one", agent="scout")
    with piped(shared, "--agent", "scout") as pipe:
        pipe.call(1, "claim", theorem="one")
        pipe.call(2, "claim", theorem="two")
        pipe.process.terminate()
        assert pipe.process.wait(60) == 128 + signal.SIGTERM
    assert claimed(shared) == ["one"]
    shared.client.unclaim("one", agent="scout")


def test_task_tools_appear_with_the_first_task(shared):
    with piped(shared) as pipe:
        before = pipe.tools(1)
        add(shared, "first")
        assert pipe.call(2, "next", tasks=True)["task_name"] == "first"
        assert pipe.capabilities["tools"]["listChanged"] and pipe.notifications == ["notifications/tools/list_changed"]
        assert pipe.tools(3) - before == {"tasks", "fetch_task", "submit_task", "verify_task", "task_evidence"}
    assert claimed(shared) == []

"""The three ways in for an agent: MCP, SKILL.md, and the example on the Python client."""

import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from typing import get_args

import mcp
import pytest

from lemmata import wire
from lemmata.client.workspace.create import initialise
from tests.support import LEMMATA, REPOSITORY


@pytest.fixture(scope="module")
def shared(new_shared_space):
    return new_shared_space().init()


class Agent:
    def __init__(self, session):
        self.session = session

    async def __call__(self, tool, /, **arguments):
        result = await self.session.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def refusal(self, tool, /, **arguments):
        result = await self.session.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


@asynccontextmanager
async def connected(space):
    command = mcp.StdioServerParameters(command=str(LEMMATA), args=["mcp", str(space.root)], env=dict(os.environ))
    async with mcp.Client(command) as session:
        yield Agent(session)


def test_an_mcp_client_takes_a_mission_from_statement_to_proved(shared):
    async def work():
        async with connected(shared) as call, connected(shared) as rival:
            assert all(tool.description for tool in (await call.session.list_tools()).tools)
            definition = "def total : Nat → Nat\n  | 0 => 0\n  | n + 1 => total n + 2 * n + 1\n"
            assert (await call("add", content=definition, definition_name="Total"))["status"] == "PUBLISHED"
            statement = "import Definitions.Def_Total\ntheorem odd_sum (n : Nat) : total n = n * n := by sorry\n"
            assert (await call("add", content=statement))["name"] == "odd_sum"
            await call("create_mission", name="Odd numbers", theorem="odd_sum")

            assert (await call("next"))["theorem_name"] == "odd_sum"
            assert (await rival("next"))["outcome"] == "busy"
            assert "is claimed by" in await rival.refusal("claim", theorem="odd_sum")
            await call("note", theorem="odd_sum", text="Use induction.", tags=["strategy"])
            await call("unclaim", theorem="odd_sum")
            await rival("claim", theorem="odd_sum")
            brief = await rival("brief", theorem="odd_sum")
            assert brief["notes"][0]["body_md"] == "Use induction."
            assert brief["notes"][0]["is_agent"] and brief["notes"][0]["author"]["username"].startswith("owner (mcp-")
            shared.write(brief["starter_path"], brief["starter"].replace("sorry", "induction n <;> sorry"))
            assert len((await rival("check", theorem="odd_sum", path=brief["starter_path"]))["goals"]) == 2
            assert len((await rival("split", theorem="odd_sum", path=brief["starter_path"]))["children"]) == 2

            assert (await call("leaves", theorem="odd_sum"))["total"] == 2
            while name := (await call("next", root="Odd numbers"))["theorem_name"]:
                proof = (await call("brief", theorem=name))["starter"].replace("sorry", "grind [total]")
                assert (await call("submit", theorem=name, content=proof))["status"] == "ACCEPTED"
            assert (await call("show", theorem="odd_sum"))["status"] == "Proved"
            assert (await call("missions"))["missions"][0]["open_leaves"] == 0
            assert len((await call("search", constants=["total"], proved_only=True))["theorems"]) == 3
            assert len((await call("notes", words="induction"))["comments"]) == 1

            assert "Did you mean `odd_sum`" in await call.refusal("brief", theorem="odd_sun")
            assert "as `content` or as `path`" in await call.refusal("check", theorem="odd_sum")
            assert "must be inside" in await call.refusal("check", theorem="odd_sum", path="../outside.lean")
            assert ".lean file" in await call.refusal("submit", theorem="odd_sum", path="lemmata.toml")

    asyncio.run(work())


def test_init_writes_a_skill_with_real_commands_and_keeps_the_user_s_own(shared):
    skill = (shared.root / "SKILL.md").read_text()
    for word in {*get_args(wire.State), *get_args(wire.Verdict)} - {"PENDING"}:
        assert f"| `{word}` |" in skill
    commands = shared.cli("--help").stdout.split()
    assert set(re.findall(r"`lemmata (\w+)", skill)) <= set(commands)
    own = shared.write("SKILL.md", "mine")
    assert initialise(shared.root).changed == []
    assert own.read_text() == "mine"


def test_copies_of_the_portfolio_agent_share_a_frontier(shared):
    easy = {f"easy{n}": f"∀ a : Nat, a < a + {n + 1}" for n in range(6)}
    easy |= {"listy": "∀ l : List Nat, l.reverse.reverse = l", "ringy": "∀ a b : Int, (a + b) * a = a * a + b * a"}
    leaves = easy | {"hard": "∀ n : Nat, ∃ p, n < p ∧ ∀ d, d ∣ p → d = 1 ∨ d = p"}
    shared.state(**leaves, root=" ∧ ".join(f"({type})" for type in leaves.values()))
    shared.prove("root", f"⟨{', '.join(leaves)}⟩", *leaves)
    command = [sys.executable, REPOSITORY / "examples/portfolio_agent.py", "root", "--wait", "0"]
    copies = [subprocess.Popen(command, cwd=shared.root, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    said = "".join(copy.communicate(timeout=600)[0] for copy in copies)

    assert [copy.returncode for copy in copies] == [0, 0, 0]
    assert sorted(re.findall(r"^proved (\w+)", said, re.M)) == sorted(easy)
    assert [shared.client.submissions_of(name).total for name in leaves] == [1] * len(easy) + [0]
    assert [leaf.theorem_name for leaf in shared.client.leaves("root").open_leaves] == ["hard"]
    assert len(shared.client.notes("hard").comments) == 1
    assert shared.client.claims().total == 0

"""What an agent is told, and how much of it, through each interface."""

import asyncio
import json

import msgspec
import pytest

from lemmata.wire.truncation import MAX_BYTES
from tests.mcp.test_agents import connected

CONTEXT = "".join(f"  have fact{number} : {number} ≤ {number} := Nat.le_refl _\n" for number in range(50))
FLOOD = (
    """#eval IO.println ("".pushn '𝒜' 30000 ++ "middle" ++ "".pushn '𝒜' 30000)\n"""
    f"theorem solution : 1 < 2 := by\n{CONTEXT}"
    + "".join(f'  have : {number} < 0 := by fail "\\x60missing{number}\\x60"\n' for number in range(20))
    + "  sorry\n"
)


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init()
    space.write("Definitions/Def_Twice.lean", "-- Doubling.\ndef Nat.twice (n : Nat) := n + n\n")
    space.state(goal="1 < 2")
    space.write("flood.lean", FLOOD)
    return space


def assert_cut(text):
    assert len(text.encode()) < MAX_BYTES
    assert text.count("`missing0`") == 1 and "⊢ 0 < 0" in text
    assert "𝒜middle" not in text and "`missing19`" not in text and "--full" in text


def assert_whole(text):
    assert "𝒜middle𝒜" in text and "`missing19`" in text and "Cut to 8 KB" not in text


@pytest.mark.parametrize("options", [[], ["--json"]], ids=["text", "json"])
@pytest.mark.parametrize("command", ["check", "submit", "split"])
def test_a_command_prints_8_kb_and_the_rest_when_asked(space, command, options):
    assert_cut(space.cli(command, "goal", "flood.lean", *options).stdout)
    assert_whole(space.cli(command, "goal", "flood.lean", "--full", *options).stdout)


def test_a_stored_submission_is_cut_and_is_kept_whole(space):
    sent = space.client.submit("goal", FLOOD, explanation="why " * 9000)
    assert "`missing0`" in sent.error_message
    listed = space.client.submissions_of("goal").submissions + space.client.own_submissions().submissions
    for shown in [sent, space.client.submission(sent.id), space.client.explain(sent.id, "so " * 9000), *listed]:
        assert len(msgspec.json.encode(shown)) < MAX_BYTES
    assert_whole(msgspec.json.encode(space.client.submission(sent.id, full=True)).decode())
    for options in ([], ["--json"]):
        assert_cut(space.cli("show", sent.id, *options).stdout)
    assert FLOOD in space.cli("show", sent.id, "--full").stdout


def test_mcp_gives_8_kb_and_the_rest_when_asked(space):
    async def work():
        async with connected(space) as call:

            async def text(tool, **arguments):
                return (await call.session.call_tool(tool, arguments)).content[0].text

            for tool in ("check", "split", "submit"):
                assert_cut(shown := await text(tool, theorem="goal", path="flood.lean"))
                assert_whole(await text(tool, theorem="goal", path="flood.lean", full=True))
            assert_cut(await text("show", theorem=json.loads(shown)["id"]))
            assert_whole(await text("show", theorem=json.loads(shown)["id"], full=True))
            file = "theorem solution : 1 < 2 := have step : 0 < 1 := missing; Nat.succ_lt_succ step"
            lifted = await call("split", theorem="goal", content=file, lift_errors=True, preview=True)
            assert lifted["children"] == ["goal_step"]

    asyncio.run(work())


@pytest.mark.parametrize(("proof", "said"), [("simp?", "simp only"), ("sorry", "⊢ 1 < 2")])
def test_a_person_sees_what_the_file_prints_whatever_the_verdict(space, proof, said):
    space.write("asks.lean", f"#check Nat.le_refl\n#eval 6 * 7\ntheorem solution : 1 < 2 := by {proof}\n")
    shown = space.cli("check", "goal", "asks.lean").stdout
    assert "Nat.le_refl (n : Nat) : n ≤ n" in shown and "\n    42\n" in shown and said in shown


@pytest.mark.parametrize("name", ["Twice", "Nat.twice"])
def test_show_prints_a_definition(space, name):
    assert "-- Doubling.\ndef Nat.twice (n : Nat) := n + n\n" in space.cli("show", name).stdout


def test_search_keeps_the_conclusion_of_a_long_type(space):
    space.state(lengthy=f"∀ alpha : Nat, {'alpha + alpha < alpha * alpha → ' * 30}alpha = 77")
    shown = space.cli("search", "lengthy").stdout
    assert "[…]" in shown and "alpha = 77" in shown and len(shown) < 800

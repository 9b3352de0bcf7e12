"""The main flows with the default settings, so that probes settle statements while agents work on them."""

import pytest

from lemmata.settings import Settings
from tests.protocol.serving import serving
from tests.support import Gate, eventually


def square(number):
    """Returns a statement that no probe settles, since it needs a witness."""
    return f"∃ k : Nat, k * k = {number * number}"


def await_probes(space):
    eventually(lambda: space.client.status().awaiting_probes == 0, seconds=300)


def findings(space, name):
    theorem = space.client.theorem(name)
    return theorem.status, [finding.kind for finding in theorem.findings]


def leaves(space, root):
    return [leaf.theorem_name for leaf in space.client.leaves(root).open_leaves]


@pytest.fixture(scope="module")
def served(new_shared_space):
    space = new_shared_space().init(workers=2)
    assert Settings.load(space.workspace).probes
    with serving(space) as served:
        yield served
        assert [found for found in space.client.doctor().findings if found.level == "error"] == []
    assert "Traceback" not in space.workspace.log.read_text()


@pytest.fixture
def space(served):
    return served.space


def test_a_remote_agent_gets_only_the_leaf_that_probes_left_and_the_audit_takes_both_proofs(served, space, new_space):
    agent, key = new_space("agent"), {"LEMMATA_API_KEY": served.key("ada"), "LEMMATA_URL": served.url}
    types = {"root": f"({square(7)}) ∧ 2 + 2 = 4", "hard": square(7), "easy": "2 + 2 = 4"}
    files = [agent.write(f"{name}.lean", f"theorem {name} : {type} := sorry\n") for name, type in types.items()]
    agent.json("init", "--url", served.url, env=key)
    assert len(agent.json("add", *files, env=key)["registered"]) == 3
    assert space.prove("root", "⟨hard, easy⟩", "hard", "easy").status == "SKETCH_ACCEPTED"
    await_probes(space)
    assert [findings(space, name) for name in types] == [("Open", []), ("Open", []), ("Proved", ["trivial"])]

    assert agent.json("next", "root", env=key)["theorem_name"] == "hard"
    proof = agent.write("proof.lean", f"theorem solution : {square(7)} := ⟨7, rfl⟩\n")
    assert agent.json("submit", "hard", proof, env=key)["closed"] == ["hard", "root"]
    assert agent.json("next", "root", code=1, env=key)["outcome"] == "done"
    assert space.json("audit", "root")["verified"]


def test_a_probe_that_closes_a_claimed_leaf_ends_the_wait_of_others_and_the_holder_is_still_accepted(served, space):
    holder, other = served.client("holder"), served.client("other")
    gate = Gate(space)
    space.state(busy=square(2))
    # Probes wait while an agent's file is being checked.
    sent = holder.submit("busy", f"{gate.wait}theorem solution : {square(2)} := ⟨2, rfl⟩\n", wait=False)
    gate.await_arrival()
    space.state(held="3 + 3 = 6")
    assert holder.next("held").theorem_name == "held"
    gate.open()
    assert other.next("held", wait=120).outcome == "done"
    await_probes(space)
    assert findings(space, "held") == ("Proved", ["trivial"])
    assert holder.verdict(sent).status == "ACCEPTED"
    assert holder.claims(mine=True).total == 0
    assert holder.submit("held", "theorem solution : 3 + 3 = 6 := by decide\n").status == "ACCEPTED"


def test_a_child_that_a_probe_refutes_is_restated_and_probed_again(space):
    space.state(step="∀ n : Nat, n * n < 50", fits=f"({square(5)}) ∧ 3 * 3 < 50")
    assert space.prove("fits", "⟨⟨5, rfl⟩, by apply step <;> omega⟩", "step").children == ["step"]
    await_probes(space)
    assert findings(space, "step") == ("Disproved", ["counterexample"])
    assert leaves(space, "fits") == ["fits"]

    corrected = space.write("corrected.lean", "theorem step (n : Nat) (h : n = 3) : n * n < 50 := sorry\n")
    assert [carried["theorem_name"] for carried in space.json("restate", "step", corrected)["carried"]] == ["fits"]
    await_probes(space)
    assert (space.client.theorem("step").version, findings(space, "step")) == (2, ("Proved", ["trivial"]))
    assert space.client.theorem("fits").status == "Proved"


def test_the_parts_of_a_split_are_probed(space):
    type = f"(∀ a b : Nat, a + b = b + a) ∧ {square(9)}"
    space.state(whole=type)
    result = space.client.split("whole", f"theorem solution : {type} := by\n  constructor\n  · sorry\n  · sorry\n")
    assert result.children == ["whole_part1", "whole_part2"]
    await_probes(space)
    assert [findings(space, name) for name in result.children] == [("Proved", ["trivial"]), ("Open", [])]
    assert leaves(space, "whole") == ["whole_part2"]

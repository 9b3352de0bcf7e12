"""An agent can add, and cannot take away."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from lemmata import wire
from lemmata.client import Client
from lemmata.errors import BadInput, Forbidden, Refused
from tests.protocol.serving import serving
from tests.support import registration


@pytest.fixture(scope="module")
def served(new_shared_space):
    with serving(new_shared_space().init()) as served:
        yield served


def local(served, name):
    return Client.connect(folder=served.space.root, agent=name)


def imports(*modules):
    return "".join(f"import {module}\n" for module in modules)


def add(client, name, text):
    return registration(client, f"{name}.lean", text)


def state(client, name, *modules):
    assert add(client, name, f"{imports(*modules)}theorem {name} : True := sorry").status == "PUBLISHED"


def prove(client, name, *children):
    used = [client.theorem(child).module for child in children]
    proof = "(fun _ => " * len(children) + "trivial" + "".join(f") {child}" for child in children)
    return client.submit(name, f"{imports(*used)}theorem solution : True := {proof}")


def test_only_an_admin_restates_what_others_count_on(served):
    owner, ada, bob = served.space.client, served.client("ada"), served.client("bob")

    def refused(name, text, cause):
        with pytest.raises(Forbidden, match=cause) as refusal:
            ada.restate(name, text)
        assert "Leave a note" in str(refusal.value) and ada.theorem(name).version == 1

    add(ada, "Def_Low", "def low := 1")
    add(ada, "Def_Mid", "import Definitions.Def_Low\ndef mid := low")
    state(ada, "far", "Definitions.Def_Mid")
    owner.review("far", "confirm")
    refused("Low", "def low := 2", "`far`, which is confirmed")
    for take_away in (ada.withdraw, ada.deprecate):
        with pytest.raises(Forbidden, match="confirmed"):
            take_away("far")
    owner.review("far", "flag", "Not so")
    mission = bob.create_mission("Far", "far")
    refused("Low", "def low := 2", "the goal of the mission `Far`")
    state(bob, "elsewhere")
    bob.edit_mission(mission.id, theorem="elsewhere")
    bob.add_milestone(mission.id, "Half way", theorem="far")
    refused("Low", "def low := 2", "Half way")
    bob.delete_mission(mission.id)
    state(bob, "bobs", "Definitions.Def_Mid")
    refused("Low", "def low := 2", "`bobs`, which bob stated")

    state(ada, "step")
    state(ada, "middle")
    state(owner, "goal")
    prove(ada, "goal", "middle")
    # It is open, and only her own sketch uses it.
    assert len(ada.restate("middle", "theorem middle : id True := sorry").carried) == 1
    prove(ada, "middle", "step")
    assert "goal" in prove(ada, "step").closed
    refused("step", "theorem step : False := sorry", "reopen `goal`")
    state(ada, "proved_by_bob")
    prove(bob, "proved_by_bob")
    refused("proved_by_bob", "theorem proved_by_bob : False := sorry", "by bob stale")

    bob.deprecate("bobs")
    bob.deprecate_submission(prove(bob, "bobs", "far").id)
    before = list(owner.events(after=0, seconds=0))[-1].id
    [carried] = owner.restate("Low", "def low := 2").carried
    assert carried.username == "bob" and carried.deprecated_at
    far, bobs = owner.theorem("far"), owner.theorem("bobs")
    assert [(new.version, new.created_by_username) for new in (far, bobs)] == [(2, "ada"), (2, "bob")]
    assert [review.decision for review in far.audits] == ["flag"] and bobs.deprecated_at
    assert {event.username for event in owner.events(after=before, seconds=0) if event.type != "verdict"} == {"owner"}


def test_a_named_agent_is_no_admin_and_passes_for_nobody(served):
    space, chief = served.space, served.key("chief", "admin")
    one, namesake = local(served, "één"), Client.connect(served.url, chief, agent="één")
    assert [(c.me().username, c.me().role) for c in (one, namesake)] == [
        ("owner (één)", "agent"),
        ("chief (één)", "agent"),
    ]
    state(one, "named")
    for other in (namesake, local(served, "two"), local(served, "owner")):
        with pytest.raises(Forbidden):
            other.describe("named", title="Mine")
    for agent in (one, namesake):
        with pytest.raises(Forbidden):
            agent.transport.call("POST", "/login-links", object)
    with pytest.raises(BadInput, match="name of an agent"):
        space.client.create_key("owner (één)")
    with pytest.raises(BadInput, match="printable"):
        local(served, "a\nb").me()

    assert "for an admin" in space.json("confirm", "named", code=2, env={"LEMMATA_AGENT": "één"})["error"]
    assert "for an admin" in space.json("stop", "--agent=één", code=2)["error"]
    assert space.json("--agent", "één", "describe", "named", "--title", "Mine")["created_by_username"] == "owner (één)"


class Swarm:
    """Agents that make calls at random, on statements that import, use and replace one another."""

    def __init__(self, served, seed):
        self.random, self.prefix, self.owner = random.Random(seed), f"r{seed}_", served.space.client
        self.agents = [served.client("eve"), local(served, "eve")]
        self.statements, self.definitions, self.proofs, self.held = [], [], {}, set()

    def some(self, names, most):
        return self.random.sample(names, min(len(names), self.random.randint(0, most)))

    def header(self):
        return imports(*(self.owner.theorem(name).module for name in self.some(self.definitions, 1)))

    def own(self, agent, names):
        """Mostly its own, since the rest is refused at once."""
        me = agent.me().username
        mine = [name for name in names if self.seen[name].created_by_username == me]
        return self.random.choice(mine if mine and self.random.random() < 0.9 else names)

    def define(self, agent):
        name = f"{self.prefix}d{len(self.definitions)}"
        if add(agent, f"Def_{name}", f"{self.header()}def {name} := 0").status == "PUBLISHED":
            self.definitions.append(name)

    def state(self, agent):
        name = f"{self.prefix}t{len(self.statements)}"
        if add(agent, name, f"{self.header()}theorem {name} : True := sorry").status == "PUBLISHED":
            self.statements.append(name)

    def prove(self, agent):
        name = self.random.choice(self.statements)
        sent = prove(agent, name, *(child for child in self.some(self.statements, 2) if child != name))
        if sent.status in wire.ACCEPTING:
            self.proofs[sent.id] = sent

    def restate(self, agent):
        name = self.own(agent, self.statements + self.definitions)
        text = f"def {name} := 1" if name in self.definitions else f"theorem {name} : True := sorry"
        agent.restate(name, f"{text} -- {self.random.random()}")

    def deprecate(self, agent):
        agent.deprecate(self.own(agent, self.statements))

    def create_mission(self, agent):
        name = self.random.choice(self.statements)
        agent.create_mission(name, name)
        self.held.add(name)

    def look(self):
        self.seen = {name: self.owner.theorem(name) for name in self.statements + self.definitions}
        self.proofs = {id: self.owner.submission(id) for id in self.proofs}

    def step(self):
        """Gives the call, and whether it was allowed."""
        calls = {
            self.define: 2,
            self.state: 3,
            self.prove: 4,
            self.restate: 7,
            self.deprecate: 1,
            self.create_mission: 1,
        }
        [call], agent = self.random.choices(list(calls), list(calls.values())), self.random.choice(self.agents)
        before, proofs, me, allowed = self.seen, dict(self.proofs), agent.me().username, False
        with suppress(Forbidden, Refused):
            call(agent)
            allowed = True
        self.look()
        for name, old in before.items():
            new = self.seen[name]
            assert new.created_by == old.created_by
            if old.created_by_username != me or name in self.held:
                assert (new.theorem_id, new.deprecated_at) == (old.theorem_id, old.deprecated_at)
                assert old.status == "Open" or (new.status, new.state) == (old.status, old.state)
        for id, old in proofs.items():
            assert old.username == me or self.proofs[id].stale == old.stale
        if any(shown.status == "Open" and not shown.deprecated_at for shown in self.seen.values()):
            assert agent.next(claim=False).outcome == "picked"
        return call.__name__, allowed


@pytest.mark.parametrize("seed", [1])
def test_no_sequence_of_calls_changes_or_reopens_what_is_another_s(served, seed):
    swarm = Swarm(served, seed)
    for agent in swarm.agents:
        swarm.define(agent)
        swarm.state(agent)
    swarm.state(swarm.owner)
    swarm.owner.review(swarm.statements[0], "confirm")
    swarm.held.add(swarm.statements[0])
    swarm.look()
    calls = Counter(swarm.step() for _ in range(45))
    assert min(calls["restate", True], calls["restate", False], calls["prove", True]) >= 3, calls

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.protocol.serving import serving

AGENTS, BRANCHES, LEAVES_EACH = 50, 10, 10
PROOF = "⟨1000, by decide⟩"


def test_fifty_agents_close_a_hundred_leaves(space):
    tree = {f"branch{b}": [f"leaf{b}_{n}" for n in range(LEAVES_EACH)] for b in range(BRANCHES)}
    leaves = [leaf for children in tree.values() for leaf in children]
    tree["goal"] = list(tree)
    # Probes are on, and find no witness.
    space.state(**{name: f"∃ k, {number} ≤ k ∧ k * k = 1000000" for number, name in enumerate([*leaves, *tree])})
    for parent, children in tree.items():
        uses = "".join(f"have := {child}; " for child in children)
        assert space.prove(parent, f"({uses}{PROOF})", *children).children == children
    space.client.create_mission("Swarm", "goal")

    def work(client):
        done = []
        while (found := client.next("Swarm", wait=600)).outcome == "picked":
            proof = client.brief(found.theorem_id).starter.replace("sorry", f"exact {PROOF}")
            done.append(client.submit(found.theorem_id, proof))
        assert found.outcome == "done"
        assert {s.id for s in client.own_submissions().submissions} == {s.id for s in done}
        return done

    with serving(space) as served, ThreadPoolExecutor(AGENTS) as pool:
        work_done = list(pool.map(work, [served.client(f"agent{number}") for number in range(AGENTS)]))
        submissions = [submission for done in work_done for submission in done]
        assert Counter(submission.theorem_name for submission in submissions) == Counter(leaves)
        assert {submission.status for submission in submissions} == {"ACCEPTED"}
        claimed = [event.theorem_name for event in space.client.events(0, seconds=0) if event.type == "claimed"]
        assert Counter(claimed) == Counter(leaves)
        assert space.client.mission("Swarm").main_theorem.status == "Proved" and space.client.claims().total == 0
        assert space.client.status().submissions == {"ACCEPTED": len(leaves) + len(tree)}
    assert len(list(space.root.glob("Proofs/*/*.lean"))) == len(leaves) + len(tree)

"""An agent that tries a few of Lean's tactics on each open leaf. Claims keep its copies off each other's leaves.

    python examples/portfolio_agent.py [THEOREM_OR_MISSION] &
    python examples/portfolio_agent.py [THEOREM_OR_MISSION] &

Run it in a workspace, or with LEMMATA_URL and LEMMATA_API_KEY.
"""

import argparse
import os
from contextlib import suppress

from lemmata import wire
from lemmata.client import Client
from lemmata.errors import Forbidden

TACTICS = ("omega", "simp", "grind", "decide")
GAVE_UP = f"None of {', '.join(f'`{tactic}`' for tactic in TACTICS)} proves this."


def with_tactic(starter: str, hole: wire.Goal, tactic: str) -> str:
    lines = starter.split("\n")
    before = "\n".join([*lines[: hole.line - 1], lines[hole.line - 1][: hole.column]])
    after = starter[len(before) + len("sorry") :]
    proof = tactic if tactic == "decide" else f"(intros; {tactic})"
    return before + (proof if before.rstrip().endswith("by") else f"by {proof}") + after


def attempt(client: Client, theorem: str) -> str | None:
    """The tactic that proved the theorem, if one did."""
    if any(note.body_md == GAVE_UP for note in client.notes(theorem, tag="attempt").comments):
        return None
    starter = client.starter(theorem).content
    for hole in client.check(theorem, starter).goals[:1]:
        for tactic in TACTICS:
            file = with_tactic(starter, hole, tactic)
            # Checking first keeps the failures out of the theorem's history.
            if client.check(theorem, file).status in wire.ACCEPTING:
                client.submit(theorem, file, explanation=f"By `{tactic}`.")
                return tactic
    client.note(theorem, GAVE_UP, ["attempt"])
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description="Try omega, simp, grind and decide on every open leaf.")
    parser.add_argument("root", nargs="?", help="a theorem or a mission; by default, any")
    parser.add_argument("--wait", type=float, default=5, help="seconds to wait for a free leaf before leaving")
    options = parser.parse_args()
    client = Client.connect(agent=f"portfolio-{os.urandom(3).hex()}")
    held: set[str] = set()
    try:
        while (leaf := client.next(options.root, wait=options.wait)).theorem_id:
            held.add(leaf.theorem_id)
            if tactic := attempt(client, leaf.theorem_id):
                held.remove(leaf.theorem_id)
                print(f"proved {leaf.theorem_name} by {tactic}", flush=True)
            else:
                # The claim is kept until the end, so that `next` moves on to another leaf.
                print(f"left {leaf.theorem_name}", flush=True)
        print(leaf.why)
    finally:
        for theorem in held:
            with suppress(Forbidden):  # it has expired, and another agent has the leaf
                client.unclaim(theorem)


if __name__ == "__main__":
    main()

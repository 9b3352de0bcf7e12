"""An agent for `lemmata work` that closes the demo's graph. In place of a model, it has the demo's files to draw on.

    lemmata init flt4 && cp -r Definitions Theorems flt4 && cd flt4 && lemmata sync
    lemmata work fermat_last_theorem_four --agents 3 -- python ../examples/tour_agent.py

It checks each of the files for its theorem, wrong ones too, and submits the first that gets anywhere.
"""

import os
import sys
import tomllib
from pathlib import Path

from lemmata import wire
from lemmata.client import Client

FILES = Path(__file__).with_name("flt4")


def main() -> int:
    client, theorem = Client.connect(), os.environ["LEMMATA_THEOREM"]
    for step in tomllib.loads((FILES / "tour.toml").read_text(encoding="utf-8"))["step"]:
        if step["theorem"] != theorem:
            continue
        file, intent = (FILES / step["file"]).read_bytes(), "disprove" if step.get("disprove") else "prove"
        verdict = client.check(theorem, file, intent)
        print(step["file"], verdict.status, flush=True)
        is_dead_end = any(client.theorem(child).status == "Disproved" for child in verdict.children)
        if verdict.status in wire.ACCEPTING and not is_dead_end:
            client.submit(theorem, file, intent)
            return 0
    return 1


if __name__ == "__main__":
    sys.exit(main())

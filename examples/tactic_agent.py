"""An agent for `lemmata work` that tries tactics on the starter's `sorry`, and submits the first that closes it.

    lemmata work --agents 4 --attempts 1 -- python examples/tactic_agent.py [TACTIC...]

It uses the `lemmata` command alone, as a coding agent with a shell would.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

TACTICS = ["omega", "simp", "decide", "grind"]


def main() -> int:
    theorem, file = os.environ["LEMMATA_THEOREM"], Path(os.environ["LEMMATA_FILE"])
    tactics = [f"(intros; {tactic})" for tactic in sys.argv[1:] or TACTICS]
    tried = subprocess.run(["lemmata", "try", theorem, file, *tactics, "--json"], stdout=subprocess.PIPE)
    for tactic, result in zip(tactics, json.loads(tried.stdout).get("results", []), strict=False):
        print(result["outcome"], tactic, flush=True)
        if result["outcome"] == "closed":
            before, _, after = file.read_text(encoding="utf-8").rpartition("sorry")
            proof = tactic if before.rstrip().endswith("by") else f"by {tactic}"
            file.write_text(before + proof + after, encoding="utf-8")
            return subprocess.run(["lemmata", "submit", theorem, file]).returncode
    return 1


if __name__ == "__main__":
    sys.exit(main())

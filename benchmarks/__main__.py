import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import audits, edits, headers, importing, library, queueing, scale, survey, tasks, upkeep, verdicts
from benchmarks.harness import HEADING

SUITES = {
    "latency": verdicts.latency,
    "headers": headers.headers,
    "lists": headers.lists,
    "edits": edits.edits,
    "tools": edits.tools,
    "throughput": verdicts.throughput,
    "large": verdicts.large_files,
    "memory": verdicts.memory,
    "library": library.library,
    "scale": scale.scale,
    "survey": survey.survey,
    "audit": audits.audits,
    "audit-engines": audits.engines,
    "audit-scale": audits.scale,
    "audit-memory": audits.memory,
    "release": audits.release,
    "imports": importing.imports,
    "commits": importing.commits,
    "tasks": tasks.tasks,
    "upkeep": upkeep.upkeep,
    "queue": queueing.queue,
    "faults": queueing.faults,
}
PARTS_OF_LEAN = [f"Lean.{name}" for name in ("Elab", "Meta", "Parser", "Compiler", "PrettyPrinter", "Server")]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time Lemmata beside its baselines.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; all by default")
parser.add_argument("--workspace", type=Path, help="use this workspace's library; the workspace is not changed")
parser.add_argument("--imports", nargs="*", default=["Lean"], metavar="MODULE", help="what every file imports")
parser.add_argument("--lists", nargs="+", default=PARTS_OF_LEAN, metavar="MODULE", help="modules within those imports")
parser.add_argument(
    "--files",
    nargs="*",
    type=Path,
    default=[],
    help="for `edits`: Lean files that the library can take; for `imports` and `commits`: paths in the project",
)
parser.add_argument("--project", type=Path, help="for `imports` and `commits`: a Lean project's folder")
parser.add_argument(
    "-D", dest="lean_options", action="append", default=[], type="-D{}".format, help="for `imports`: an option of it"
)
parser.add_argument("--repl", type=Path, help="the Lean REPL's executable")
parser.add_argument("--comparator", type=Path, help="comparator's executable")
parser.add_argument("--baseline", type=Path, help="for `queue`: another checkout of Lemmata, to time beside this one")
parser.add_argument("--fraction", type=float, default=1, help="shrink every size, for a quick look")
parser.add_argument("--cpu", action="store_true", help="for `survey` on a busy machine: CPU time, less that of Lean")
options = parser.parse_args()
if unknown := set(options.suites) - SUITES.keys():
    parser.error(f"no such suite: {', '.join(unknown)}")
options.size = lambda full: max(3, round(full * options.fraction))

# Probes would prove the statements behind our back, and take the cores.
os.environ["LEMMATA_PROBES"] = "false"
os.environ["LEMMATA_LOG_LEVEL"] = "warning"
os.environ.setdefault("LEMMATA_LEAN_SOURCE", "conda-forge")
# Backups and audits of scratch workspaces do not belong among the user's.
data = tempfile.TemporaryDirectory(prefix="lemmata-bench-data-")
os.environ["XDG_DATA_HOME"] = data.name
print(HEADING)
for suite in options.suites or SUITES:
    for row in SUITES[suite](options):
        print(row, flush=True)

"""The cost of the everyday calls as the graph grows. The graphs are written straight into the tables."""

import random
import statistics
import subprocess
import time
from contextlib import contextmanager

from benchmarks import material
from benchmarks.harness import Row, milliseconds, scratch
from benchmarks.synthetic import WORDS, fill
from lemmata.service.lock import read_lock

_RUNS = 31
_LEAVES, _SHOW = "First page of leaves", "`GET /theorems/:id`"


def _round(http, root, leaf, other, word):
    started = time.perf_counter()
    verdict = http.submit(f"t{leaf}", "".join(material.proof(leaf, [])))
    whole = 1000 * (time.perf_counter() - started)
    assert f"t{leaf}" in verdict.closed, verdict
    return {
        "A submission, less its time in Lean": whole - sum(verdict.timings_ms.values()),
        _LEAVES: milliseconds(http.leaves, root),
        "`next`": milliseconds(http.next, root),
        _SHOW: milliseconds(http.theorem, other),
        "Search": milliseconds(http.search, word),
    }


@contextmanager
def _grown(options, theorems):
    """A workspace, the statements in it that Lean knows, and the names of the rest."""
    with scratch(options) as bench:
        bench.header = ""
        leaves = material.state(bench, _RUNS)
        bench.sync()
        bench.cli("stop")
        yield bench, leaves, fill(bench.workspace, len(leaves), theorems)


def _costs(options, theorems):
    chance = random.Random(0)
    with _grown(options, theorems) as (bench, leaves, names), bench.served() as http:
        rounds = [_round(http, names[0], leaf, chance.choice(names), chance.choice(WORDS)) for leaf in leaves]
    return {call: statistics.median(costs[call] for costs in rounds) for call in rounds[0]}


def scale(options):
    few, many = options.size(5000), options.size(500_000)
    small, large = _costs(options, few), _costs(options, many)
    for call, cost in large.items():
        yield Row(f"{call}, {many:,} theorems", cost, f"the same at {few:,}", small[call], 0.5)
    flt = _costs(options, options.size(30_000))
    work = f"First page of leaves just after a verdict, {options.size(30_000):,} theorems under the root"
    yield Row(work, flt[_LEAVES], _SHOW, flt[_SHOW], 0.1)


def _command_costs(options, theorems):
    with _grown(options, theorems) as (bench, leaves, names):
        # The made-up statements share the text of the first that was registered.
        root, text = names[0], (bench.root / next(iter(read_lock(bench.workspace.lock_file)))).read_bytes()
        for name in names:
            (bench.root / f"Theorems/Thm_{name}.lean").write_bytes(text)
        for setting in (
            ["init", "--quiet"],
            ["config", "user.name", "Bench"],
            ["config", "user.email", "bench@example.org"],
        ):
            subprocess.run(["git", *setting], cwd=bench.root, check=True)
        costs = {"`show`, starting the server": milliseconds(bench.cli, "show", root)}
        lines = [
            *(f"{command} {root}" for command in ("show", "leaves", "next", "brief")),
            *(f"search {WORDS[0]}", f"note {root} hello", f"deprecate t{leaves[0]}"),
            *("status", "doctor", "sync", "snapshot", f"export {root} --format json --output graph.json"),
        ]
        for line in lines:
            costs[f"`{line.split()[0]}`"] = statistics.median(milliseconds(bench.cli, *line.split()) for _ in range(3))
    return costs


def commands(options):
    """Whole commands, so each time includes starting Python."""
    few, many = options.size(300), options.size(30_000)
    small, large = _command_costs(options, few), _command_costs(options, many)
    for command, cost in large.items():
        yield Row(f"{command}, {many:,} theorems", cost, f"the same at {few:,}", small[command], None)

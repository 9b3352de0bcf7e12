"""The cost of the everyday calls as the graph grows. The graphs are written straight into the tables."""

import random
import statistics
import time
from contextlib import contextmanager

from benchmarks import material
from benchmarks.harness import Row, milliseconds, scratch
from benchmarks.synthetic import WORDS, fill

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
        yield Row(f"{call}, {many:,} theorems", cost, f"the same at {few:,}", small[call])
    flt = _costs(options, options.size(30_000))
    work = f"First page of leaves just after a verdict, {options.size(30_000):,} theorems under the root"
    yield Row(work, flt[_LEAVES], _SHOW, flt[_SHOW])

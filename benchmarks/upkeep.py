"""Backup, restore, the move and `doctor` at two sizes, and the everyday calls on PostgreSQL as the graph grows."""

import random
import statistics
from contextlib import closing

from benchmarks import material, scale
from benchmarks.harness import Row, milliseconds, scratch
from benchmarks.history import History
from benchmarks.synthetic import WORDS
from tests.postgres import Postgres


def _upkeep_costs(options, postgres, theorems):
    with scratch(options) as bench:
        material.state(bench, 1)
        bench.sync()
        bench.cli("stop")
        History(bench.workspace, theorems)
        costs, file = {}, bench.root / "backup.zip"
        for name in ("SQLite", "PostgreSQL"):
            if name == "PostgreSQL":
                costs["`database move`"] = milliseconds(bench.cli, "database", "move", postgres.new_database())
            bench.cli("status")
            empty = bench.root / f".{name}", "--database", "sqlite" if name == "SQLite" else postgres.new_database()
            costs[f"`doctor`, {name}"] = milliseconds(bench.cli, "doctor")
            costs[f"`backup`, {name}"] = milliseconds(bench.cli, "backup", file)
            costs[f"`restore` into an empty folder, {name}"] = milliseconds(bench.cli, "restore", file, *empty)
            costs[f"`database rebuild`, {name}"] = milliseconds(bench.cli, "database", "rebuild")
            costs[f"`restore` in place, {name}"] = milliseconds(bench.cli, "restore", file)
        return costs | {"`database take-over`": milliseconds(bench.cli, "database", "take-over")}


def _call_costs(options, postgres, theorems):
    chance = random.Random(0)
    with scale._grown(options, theorems) as (bench, leaves, names):
        bench.cli("database", "move", postgres.new_database())
        with bench.served() as http:
            rounds = [scale._round(http, names[0], leaf, chance.choice(names), chance.choice(WORDS)) for leaf in leaves]
    return {f"{call}, PostgreSQL": statistics.median(costs[call] for costs in rounds) for call in rounds[0]}


def upkeep(options):
    with closing(Postgres(durable=True)) as postgres:
        for measure, sizes in ((_upkeep_costs, (300, 30_000)), (_call_costs, (5000, 100_000))):
            few, many = (max(options.size(size), 100) for size in sizes)
            small, large = (measure(options, postgres, size) for size in (few, many))
            for work, cost in large.items():
                yield Row(f"{work}, {many:,} theorems", cost, f"the same at {few:,}", small[work])

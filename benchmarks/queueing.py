"""What the queue and the database can carry, and the long storm of faults."""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil

from benchmarks import material
from benchmarks.harness import Row, milliseconds, scratch
from lemmata.client import Client
from tests.faults import storm
from tests.postgres import Postgres

_AGENTS = 16
_CPU_ROW = "The server's processor time for it"


@contextmanager
def _without_lean(module, *arguments):
    """Gives the process, and the line that it prints when it is up."""
    command = [sys.executable, "-m", "benchmarks.without_lean", module, *map(str, arguments), "--json"]
    environment = os.environ | {"LEMMATA_SERVER_JUDGES": "false", "LEMMATA_WORKERS": "4"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        try:
            yield psutil.Process(process.pid), json.loads(process.stdout.readline())
        finally:
            process.terminate()


def _cpu_ms(process):
    return 1000 * sum(process.cpu_times()[:2])


def _cost(options, database):
    """Milliseconds for each verdict: by the clock, and of the server's own processor time."""
    with scratch(options) as bench, ExitStack() as stack:
        bench.header = ""
        numbers = material.state(bench, options.size(300))
        bench.sync()
        key = bench.cli("key", "create", "bench")["api_key"]
        if database:
            bench.cli("database", "move", database)
        bench.cli("stop")
        server, said = stack.enter_context(_without_lean("lemmata.programs.server", bench.root, "127.0.0.1", 0))
        for _ in range(2 if database else 0):
            stack.enter_context(_without_lean("lemmata.programs.worker", bench.root))
        http, chance = Client.connect(said["url"], key), random.Random(0)

        def submit(serial):
            """One in twenty has no children, so that theorems close and parents follow."""
            index = chance.randrange(len(numbers))
            uses = chance.sample(numbers[:index], min(index, 3)) if serial % 20 else []
            text = "".join(material.proof(numbers[index], uses)) + f"-- {serial}\n"
            assert "ACCEPTED" in http.submit(f"t{numbers[index]}", text).status

        def run(serials):
            with ThreadPoolExecutor(_AGENTS) as agents:
                list(agents.map(submit, serials))

        run(range(-100, 0))
        count, before = options.size(3000), _cpu_ms(server)
        return milliseconds(run, range(count)) / count, (_cpu_ms(server) - before) / count


def _baseline_cpu(options):
    """Runs this suite in the other checkout, and returns its processor times for PostgreSQL and for SQLite."""
    checkout = options.baseline.resolve()
    own_python = checkout / ".venv/bin/python"
    python = own_python if own_python.exists() else sys.executable
    command = [python, "-m", "benchmarks", "queue", "--fraction", str(options.fraction)]
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    table = subprocess.run(command, cwd=checkout, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    [row] = [line for line in table.splitlines() if _CPU_ROW in line]
    return [float(figure.replace(",", "")) for figure in re.findall(r"([\d.,]+) ms", row)]


def queue(options):
    alone, alone_cpu = _cost(options, None)
    with closing(Postgres(durable=True)) as postgres:
        shared, shared_cpu = _cost(options, postgres.new_database())
    rates = f"{1000 / shared:.0f} a second", f"{1000 / alone:.0f} a second"
    yield Row(f"A verdict without Lean, through PostgreSQL: {rates[0]}", shared, f"SQLite: {rates[1]}", alone)
    yield Row(_CPU_ROW, shared_cpu, "SQLite", alone_cpu)
    if options.baseline:
        shared_before, alone_before = _baseline_cpu(options)
        yield Row("That time, on PostgreSQL", shared_cpu, "The baseline checkout", shared_before)
        yield Row("That time, on SQLite", alone_cpu, "The baseline checkout", alone_before)


def faults(options):
    """A test, not a measurement: it raises if anything is lost."""
    for database in ("sqlite", "postgresql"):
        seed, started = random.randrange(10**6), time.monotonic()
        with tempfile.TemporaryDirectory(prefix="lemmata-storm-") as folder:
            print(f"A storm on {database}, with seed {seed}", file=sys.stderr)
            summary = storm.run(database, options.size(12), seed, Path(folder))
        faults, verdicts = (sum(summary[key].values()) for key in ("faults", "verdicts"))
        minutes = (time.monotonic() - started) / 60
        yield f"| {faults} faults on {database} in {minutes:.0f} min | {verdicts:,} verdicts, all right | | | |"

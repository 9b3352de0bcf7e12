"""The audit and the release: how their time and memory grow, on each engine."""

import hashlib
import json
import os
import resource
import subprocess
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass

import psutil

from benchmarks import material
from benchmarks.harness import LEMMATA, Row, scratch, tree_memory_mb
from lemmata.sandbox.confinement import adopt_orphans
from lemmata.service.core import lockfile

_FIRST = 100_000
"""The number of the root. All numbers have as many digits."""
_ROOT = f"t{_FIRST}"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float

    def __str__(self):
        return f"{self.seconds:,.1f} s, {self.cpu_seconds:,.1f} s of CPU, {self.peak_mb:,.0f} MB"


def _grow_tree(bench, count, proof=material.proof):
    """Writes the files and the lock of a proved tree in which each theorem has three children.

    Only the root is registered. The terms of the other statements are the root's, with another number.
    """
    bench.write(f"Theorems/Thm_{_ROOT}.lean", f"theorem {_ROOT} {material.claim(_FIRST)} := by sorry\n")
    bench.sync()
    bench.cli("stop")
    bench.workspace.database.unlink()
    (terms,) = (file.read_bytes() for file in bench.workspace.state.glob("compiled/*/export"))

    def written(path, text):
        return path, lockfile.digest_of(bench.write(path, text).read_bytes()), lockfile.FORMAT

    numbers, lines = range(_FIRST, _FIRST + count), []
    for place, n in enumerate(numbers):
        meaning = hashlib.sha256(terms.replace(b"%d" % _FIRST, b"%d" % n)).hexdigest()
        file = written(f"Theorems/Thm_t{n}.lean", f"theorem t{n} {material.claim(n)} := by sorry\n")
        lines.append(lockfile.StatementLine(*file, str(uuid.uuid4()), f"t{n}", meaning))
        uses = numbers[3 * place + 1 : 3 * place + 4]
        file = written(f"Proofs/t{n}/proof.lean", "".join(proof(n, uses)))
        lines.append(lockfile.ProofLine(*file, f"Theorems.Thm_t{n}", place, tuple(f"Theorems.Thm_t{k}" for k in uses)))
    bench.workspace.lock_file.write_bytes(lockfile.encode(lines))


def _cpu_of_children():
    """Includes the Lean processes that were killed as their parent ended."""
    adopt_orphans()
    time.sleep(1)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _cost(command, folder, every=0.5, **variables):
    """Runs a command, and measures all of its processes together."""
    cpu, started, peak = _cpu_of_children(), time.perf_counter(), 0.0
    with subprocess.Popen(command, cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, tree_memory_mb(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(every)
    assert process.returncode == 0, command
    return Cost(time.perf_counter() - started, _cpu_of_children() - cpu, peak)


def _audit(bench, built, *options, every=0.5):
    cost = _cost([LEMMATA, "audit", _ROOT, "--json", *options], bench.root, every)
    certificate = json.loads((bench.workspace.state / "certificate.json").read_text())
    assert certificate["verified"] and certificate["proofs_built"] == built
    print(f"{built:,} proofs built: {cost}, {certificate['timings_ms']}", flush=True)
    return cost


def _audit_after_changes(bench, *options):
    """Changes one proof in a hundred, and audits again."""
    lines = [json.loads(line) for line in bench.workspace.lock_file.read_text().splitlines()]
    changed = [line for line in lines if line["kind"] == "proof"][::100]
    for line in changed:
        file = bench.root / line["path"]
        file.write_text(file.read_text() + "example : True := trivial\n")
        line["sha256"] = lockfile.digest_of(file.read_bytes())
    bench.workspace.lock_file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return _audit(bench, len(changed), *options)


def _in_core_lean(bench):
    bench.header = bench.header if bench.options.workspace else ""


def _lake(bench, folder, *arguments, every=0.5):
    programs = bench.lean.prefix / "bin"
    return _cost([programs / "lake", *arguments], folder, every, PATH=f"{programs}{os.pathsep}{os.environ['PATH']}")


def audits(options):
    few, many = options.size(100), options.size(1000)
    costs = {}
    for count in (few, many):
        with scratch(options) as bench:
            _in_core_lean(bench)
            _grow_tree(bench, count)
            costs[count] = _audit(bench, count)
            if count == many:
                second = _audit_after_changes(bench)
    work = f"Audit of {many:,} theorems after 1% of the proofs changed"
    yield Row(work, second.seconds, "the first audit", costs[many].seconds, unit="s")
    for what, field, unit in (("time", "seconds", "s"), ("peak memory", "peak_mb", "MB")):
        ours, linear = getattr(costs[many], field), getattr(costs[few], field) * many / few
        yield Row(
            f"First audit of {many:,} theorems, {what}", ours, f"{many // few} times that of {few}", linear, unit=unit
        )


def engines(options):
    """Lake's cost is linear, so it is measured on two small trees and extended."""
    count, few, more = options.size(1000), 3, max(4, options.size(23))
    costs = {}
    for engine, size in (("lake", few), ("lake", more), ("warm", count)):
        with scratch(options) as bench:
            _grow_tree(bench, size)
            costs[engine, size] = _audit(bench, size, "--engine", engine)
    for what, field in (("time", "seconds"), ("CPU time", "cpu_seconds")):
        small, large = (getattr(costs["lake", size], field) for size in (few, more))
        by_lake = small + (large - small) * (count - few) / (more - few)
        warm = getattr(costs["warm", count], field)
        yield Row(f"Warm audit of {count:,} theorems, {what}", warm, f"Lake, from {few} and {more}", by_lake, unit="s")


def scale(options):
    count = options.size(30_000)
    with scratch(options) as bench:
        _in_core_lean(bench)
        _grow_tree(bench, count, material.term_proof)
        first = _audit(bench, count, "--engine", "warm", every=2)
        second = _audit_after_changes(bench, "--engine", "warm")
    work = f"Warm audit of {count:,} theorems after 1% of the proofs changed"
    yield Row(work, second.seconds, "the first audit", first.seconds, unit="s")
    yield Row("Its peak memory", second.peak_mb, "the first audit", first.peak_mb, unit="MB")


def memory(options):
    few, many = options.size(4), options.size(40)
    peaks = {}
    for count in (few, many):
        with scratch(options) as bench:
            _in_core_lean(bench)
            _grow_tree(bench, count, material.large_proof)
            release = bench.workspace.state / "release"
            first = _audit(bench, count, "--engine", "warm", every=0.05)
            second = _audit(bench, 0, "--engine", "warm", every=0.05)
            bench.cli("release", _ROOT, release, "--engine", "warm")
            _lake(bench, release, "build", "Lemmata", "Library", "Challenge")
            built = _lake(bench, release, "build", every=0.05)
            print(f"Its release's `lake build`: {built}", flush=True)
            peaks[count] = first.peak_mb, second.peak_mb, built.peak_mb
    for place, work in enumerate(("First audit", "Second audit", "A release's `lake build`")):
        yield Row(f"{work}, {many} large proofs", peaks[many][place], f"{few} of them", peaks[few][place], unit="MB")


def release(options):
    count = options.size(1000)
    with scratch(options) as bench:
        _in_core_lean(bench)
        _grow_tree(bench, count, material.term_proof)
        audit, folder = _audit(bench, count, "--engine", "warm"), bench.workspace.state / "release"
        bench.cli("release", _ROOT, folder, "--engine", "warm")
        _lake(bench, folder, "build", "Lemmata", "Library", "Challenge")
        others = {"its release's `lake build`": _lake(bench, folder, "build")}
        if options.comparator:
            others["comparator"] = _lake(bench, folder, "env", options.comparator.resolve(), "comparator.json")
    for name, cost in others.items():
        print(f"{name}: {cost}", flush=True)
        yield Row(f"Warm audit of {count:,} theorems", audit.seconds, name, cost.seconds, unit="s")

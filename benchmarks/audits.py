"""The audit: how much a second one saves, and how the first one grows."""

import hashlib
import json
import subprocess
import time

from benchmarks import material
from benchmarks.harness import LEMMATA, Row, scratch, tree_memory_mb


def _grow_tree(bench, count):
    numbers = material.state(bench, count)
    for place, n in enumerate(numbers):
        bench.write(f"Solutions/Sol_t{n}.lean", "".join(material.proof(n, numbers[3 * place + 1 : 3 * place + 4])))
    bench.sync()
    bench.cli("stop")
    bench.workspace.database.unlink()
    return f"t{numbers[0]}"


def _audit(bench, root):
    """Seconds, the peak memory of all its processes, and the certificate."""
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen(
        [LEMMATA, "audit", root], cwd=bench.root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as audit:
        while True:
            peak = max(peak, tree_memory_mb(audit.pid))
            try:
                assert audit.wait(0.5) == 0
                break
            except subprocess.TimeoutExpired:
                continue
    return time.perf_counter() - started, peak, json.loads((bench.workspace.state / "certificate.json").read_text())


def _change_proofs(bench, every):
    lines = [json.loads(line) for line in bench.workspace.lock_file.read_text().splitlines()]
    for line in [line for line in lines if line["kind"] == "proof"][::every]:
        file = bench.root / line["path"]
        file.write_text(file.read_text().replace("  omega", "  have : a = a := rfl\n  omega"))
        line["sha256"] = hashlib.sha256(file.read_bytes()).hexdigest()
    bench.workspace.lock_file.write_text("".join(json.dumps(line) + "\n" for line in lines))


def audits(options):
    few, many = options.size(100), options.size(1000)
    results = {}
    for count in (few, many):
        with scratch(options) as bench:
            # The cost of an audit is one `lake build` for each file, whatever that imports.
            bench.header = bench.header if options.workspace else ""
            root = _grow_tree(bench, count)
            results[count] = _audit(bench, root)
            assert results[count][2]["proofs_built"] == count
            if count == many:
                _change_proofs(bench, every=100)
                second, _, certificate = _audit(bench, root)
                assert certificate["verified"] and certificate["proofs_built"] == -(-count // 100)
    yield Row(
        f"Audit of {many:,} theorems after 1% of the proofs changed",
        second,
        "the first audit",
        results[many][0],
        unit="s",
    )
    for what, index, unit in (("time", 0, "s"), ("peak memory", 1, "MB")):
        linear = results[few][index] * many / few
        yield Row(
            f"First audit of {many:,} theorems, {what}",
            results[many][index],
            f"{many // few} times that of {few}",
            linear,
            unit=unit,
        )

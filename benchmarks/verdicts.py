"""The time to a verdict, and to many."""

import itertools
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import material
from benchmarks.harness import Row, comparator, median_ms, milliseconds, repl, scratch, tree_memory_mb


def _submit(bench, client, job):
    n, (imports, body) = job
    verdict = client.submit(f"t{n}", bench.header + imports + body)
    assert "ACCEPTED" in verdict.status and not verdict.duplicate, verdict


def _lake_build(bench, job):
    n, (imports, body) = job
    bench.write(f"Solutions/Sol_t{n}.lean", imports + body)
    return milliseconds(bench.lake, "build", f"Solutions.Sol_t{n}")


def _new_repl(bench, job):
    """A server built on the REPL starts one for each header."""
    with repl(bench) as ask:
        ask(cmd=bench.header + "".join(job[1]))


def _jobs(bench, pool, count, proof=material.proof):
    return [
        (n, proof(n, uses))
        for n, uses in zip(material.state(bench, count), material.fresh_sets(pool, count), strict=True)
    ]


def latency(options):
    runs = options.size(30)
    with scratch(options) as bench, bench.served() as http:
        lemmas, definitions = material.lemmas(bench), material.definitions(bench)
        warm_up, by_http, by_cli = (_jobs(bench, lemmas, count) for count in (3, runs, runs))
        with_definitions = _jobs(bench, definitions, runs, material.proof_with_definitions)
        seen = [(n, material.proof(n, lemmas[:3])) for n in material.state(bench, runs)]
        bench.sync()
        bench.lake("build", "Definitions", *(f"Theorems.Thm_t{n}" for n in lemmas))

        def ours(jobs):
            return median_ms(lambda job: _submit(bench, http, job), jobs)

        def lake(jobs):
            return statistics.median(_lake_build(bench, job) for job in jobs[:10])

        ours(warm_up)
        new_header, built = ours(by_http), lake(by_http)
        yield Row("One proof over HTTP, new set of statements", new_header, "`lake build`", built)
        files = [(f"t{n}", bench.write(f"work/{n}.lean", imports + body)) for n, (imports, body) in by_cli]
        yield Row(
            "The same through the CLI",
            median_ms(lambda job: bench.cli("submit", *job), files),
            "`lake build`",
            built,
        )
        yield Row(
            "The same, new set of definition modules", ours(with_definitions), "`lake build`", lake(with_definitions)
        )
        if options.repl:
            cold = median_ms(lambda job: _new_repl(bench, job), by_http[:10])
            yield Row("One proof over HTTP, new set of statements", new_header, "REPL, new header", cold)
            with repl(bench) as ask:
                header = ask(cmd=bench.header + seen[0][1][0])
                ask(cmd=seen[0][1][1], env=header)
                warm = median_ms(lambda job: ask(cmd=job[1][1], env=header), seen)
            yield Row("The same, header seen before", ours(seen), "REPL, same header", warm)
        if options.comparator:
            n = by_http[0][0]
            bench.write("Solutions/Sol_direct.lean", f"theorem t{n} {material.claim(n)} := by omega\n")
            theirs = milliseconds(comparator, bench, f"Theorems.Thm_t{n}", "Solutions.Sol_direct", f"t{n}")
            yield Row("One proof over HTTP, new set of statements", new_header, "comparator, no children", theirs)


def throughput(options):
    with scratch(options) as bench, bench.served() as http:
        lemmas = material.lemmas(bench)
        bench.sync()
        bench.lake("build", "Theorems")
        numbers = material.state(bench, options.size(1000))
        ours = milliseconds(bench.cli, "sync") / 1000
        theirs = milliseconds(bench.lake, "build", "Theorems") / 1000
        yield Row(f"Registering {len(numbers):,} statements", ours, "one `lake build`", theirs, unit="s")

        count = options.size(500)
        jobs = [
            (n, material.proof(n, uses)) for n, uses in zip(numbers, material.fresh_sets(lemmas, count), strict=False)
        ]
        with ThreadPoolExecutor(16) as agents:
            ours = milliseconds(lambda: list(agents.map(lambda job: _submit(bench, http, job), jobs))) / 1000
        for n, (imports, body) in jobs:
            bench.write(f"Solutions/Sol_t{n}.lean", imports + body)
        theirs = milliseconds(bench.lake, "build", "Solutions") / 1000
        yield Row(f"{count} proofs on all cores", ours, "one `lake build`", theirs, unit="s")


def large_files(options):
    with scratch(options) as bench:
        first, slow, long = material.state(bench, 3)
        bench.sync()
        _submit(bench, bench.client, (first, material.proof(first, [])))
        trial = _lake_build(bench, (first, ("", material.hard(first, 100)))) - _lake_build(
            bench, (first, material.proof(first, []))
        )
        steps = int(100 * options.size(20_000) / trial)
        files = {
            "A proof that takes Lean about 20 s": (slow, material.hard(slow, steps)),
            "A 1 MB file": (long, material.many_lemmas(long, options.size(2**20))),
        }
        for work, (n, text) in files.items():
            ours = milliseconds(_submit, bench, bench.client, (n, ("", text)))
            theirs = _lake_build(bench, (n, ("", text))) + milliseconds(
                bench.lake, "env", "leanchecker", f"Solutions.Sol_t{n}"
            )
            yield Row(work, ours / 1000, "`lake build`, then `leanchecker`", theirs / 1000, unit="s")


def memory(options):
    with scratch(options) as bench:
        lemmas, (target,) = material.lemmas(bench), material.state(bench, 1)
        bench.sync()
        sets, total = itertools.cycle(material.fresh_sets(lemmas, 2000)), options.size(10_000)

        def check(serial):
            imports, body = material.proof(target, next(sets))
            assert (
                bench.client.check(f"t{target}", f"{bench.header}{imports}{body}-- {serial}\n").status
                == "SKETCH_ACCEPTED"
            )

        def after(serials):
            with ThreadPoolExecutor(4) as agents:
                list(agents.map(check, serials))
            time.sleep(2)
            return tree_memory_mb(bench.server_pid())

        early, late = after(range(100)), after(range(100, total))
        yield Row(f"Memory of all processes after {total:,} checks", late, "after 100", early, unit="MB")

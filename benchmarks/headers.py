"""Each kind of header, on the library that `--workspace` and `--imports` name.

`--imports` is the whole library, such as `Mathlib`. `--lists` are modules within it, for the headers that need one.
"""

import itertools
import statistics
import time
from collections import defaultdict
from contextlib import contextmanager

from benchmarks import material
from benchmarks.harness import Row, milliseconds, scratch, tree_memory_mb
from lemmata.client.transport.local import SocketTransport

_STATEMENTS = 8


def _lines(modules, modifier=""):
    return "".join(f"{modifier}import {module}\n" for module in modules)


def _kinds(options):
    whole, part = _lines(options.imports), _lines(options.lists[:1])
    public = "module\n" + _lines(options.imports, "public ")
    return {
        "The library": whole,
        "A list of its own": _lines(options.lists[:3]),
        "Only workspace files": "import Definitions.Def_Whole\n",
        "`module`": public + "public import Definitions.Def_Whole\n",
        "A definition before the library": "import Definitions.Def_Part\n" + whole,
        "The same in a `module`": "module\npublic import Definitions.Def_Part\n" + public.removeprefix("module\n"),
        "An initializer": "import Definitions.Def_Start\n",
        "`import Lean` after the library": whole + "import Definitions.Def_Whole\nimport Definitions.Def_Macro\n",
    }, {
        "Whole": public + "public structure Whole where n : Nat\npublic instance : Inhabited Whole := ⟨⟨0⟩⟩\n",
        "Part": "module\n"
        + part.replace("import", "public import")
        + "public structure Piece where n : Nat\npublic instance : Inhabited Piece := ⟨⟨0⟩⟩\n",
        "Start": whole + "initialize started : IO.Ref Nat ← IO.mkRef 0\n",
        "Macro": 'import Lean\nmacro "at_once" : tactic => `(tactic| assumption)\n',
    }


def _state(bench, header):
    """A statement that a `module` can import too."""
    n = material.new_number()
    bench.write(f"Theorems/Thm_t{n}.lean", f"module\n{header}public theorem t{n} {material.claim(n)} := by sorry\n")
    return n


def _beside_lake(bench, http, n, text):
    """The two are timed in turn, so that a change in the machine's speed falls on both."""
    started = time.perf_counter()
    verdict = http.submit(f"t{n}", text)
    ours = 1000 * (time.perf_counter() - started)
    assert "ACCEPTED" in verdict.status and verdict.engine == "warm" and not verdict.duplicate, verdict
    bench.write(f"Solutions/Sol_t{n}.lean", text)
    return ours, milliseconds(bench.lake, "build", f"Solutions.Sol_t{n}")


def _row(work, pairs):
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return Row(work, ours, "`lake build`", theirs)


def headers(options):
    """A header is new only once to a server, so each round has a server of its own."""
    rounds, (kinds, definitions) = options.size(5), _kinds(options)
    with scratch(options) as bench:
        bench.header = ""
        for name, text in definitions.items():
            bench.write(f"Definitions/Def_{name}.lean", text)
        lemmas = [_state(bench, "") for _ in range(_STATEMENTS)]
        goals = iter([_state(bench, "") for _ in range(rounds * (3 * len(kinds) + 2))])
        bench.sync()
        bench.lake("build", "Definitions", *(f"Theorems.Thm_t{n}" for n in lemmas))
        times = defaultdict(list)

        def measure(http, work, header, uses):
            n = next(goals)
            times[work].append(_beside_lake(bench, http, n, header + "".join(material.proof(n, uses))))

        @contextmanager
        def new_server():
            """It has never read a file of the library, nor asked Lake about one."""
            SocketTransport(bench.workspace).stop()
            for remembered in bench.workspace.state.glob("library.*"):
                remembered.unlink()
            with bench.served() as http:
                assert http.check(f"t{lemmas[0]}", material.proof(lemmas[0], [])[1]).status == "ACCEPTED"
                yield http

        for fresh in material.fresh_sets(lemmas[1:], rounds):
            with new_server() as http:
                measure(http, "The very first use of a few modules", _lines(options.lists[:3]), lemmas[:3])
            with new_server() as http:
                first = _lines([options.lists[-1], *options.imports])
                measure(http, "The very first use of the library", first, lemmas[:3])
                for kind, header in kinds.items():
                    measure(http, f"{kind}: never seen", header, lemmas[:3])
                    measure(http, f"{kind}: seen", header, lemmas[:3])
                    measure(http, f"{kind}: new set of statements", header, fresh)
        for work, pairs in times.items():
            yield _row(work, pairs)


def lists(options):
    """Twenty statements, each with library imports of its own, are registered and proved."""
    pairs = itertools.chain(itertools.combinations(options.lists, 1), itertools.combinations(options.lists, 2))
    with scratch(options) as bench:
        bench.header = ""
        headers = {material.new_number(): _lines(modules) for modules in itertools.islice(pairs, 20)}
        for n, header in headers.items():
            bench.write(f"Theorems/Thm_t{n}.lean", f"{header}theorem t{n} {material.claim(n)} := by sorry\n")
        bench.sync()
        for n, header in headers.items():
            verdict = bench.client.submit(f"t{n}", header + material.proof(n, [])[1])
            assert verdict.status == "ACCEPTED", verdict
        time.sleep(2)
        memory = tree_memory_mb(bench.server_pid())
        work = f"Memory of all processes, with {len(headers)} library lists"
        yield Row(work, memory, "`warm_memory_mb`", bench.settings.warm_memory_mb, unit="MB")

"""The agent's inner loop: checks of slow proofs, before and after an edit, and the tools beside them.

Each proof ends in a step that is edited. `--files` adds real files, each with a theorem appended for that step.
"""

import itertools
import json
import os
import random
import re
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec

from anyio.from_thread import start_blocking_portal
from mcp import Client as McpClient
from mcp import StdioServerParameters

from benchmarks.harness import LEMMATA, Row, milliseconds, scratch
from lemmata.client import Client

_END, _GOOD = "END", "exact Nat.add_comm a b"
_TAIL = f"\ntheorem edited (a b : Nat) : a + b = b + a := by\n  {_END}\n"
_SOLUTION = "theorem _root_.solution : True := trivial\n"
_HEADER = re.compile(r"(?s).*^(public )?import [^\n]*\n", re.M)
_serial = itertools.count()


def _long_block(imports, steps):
    """One theorem. With Mathlib half of its steps are `ring1` and `linarith`, whose terms are large."""
    chance, lines = random.Random(steps), []
    for place in range(steps):
        m, n, k = (chance.randint(2, 50) for _ in range(3))
        kinds = [
            f"(a + {m}) % {n} < {n + k} ∧ a / {m} ≤ a := by omega",
            f"([a, {m}] ++ l).length + {n} = l.length + {n + 2} := by simp <;> omega",
        ]
        if "Mathlib" in imports:
            kinds += [
                f"((a : ℝ) + {m}) ^ 2 - ({n} - b) * a = a ^ 2 + {2 * m} * a + {m * m} - {n} * a + a * b := by ring1",
                f"∀ x y : ℝ, 0 < x → 0 < y → 0 < {m} * x + {n} * y + {k} := by intro x y hx hy; linarith",
            ]
        lines.append(f"  have h : {kinds[place % len(kinds)]}\n  clear h\n")
    start = "set_option maxHeartbeats 0\ntheorem edited (a b : Nat) (l : List Nat) : a + b = b + a := by\n"
    return f"{imports}{start}{''.join(lines)}  {_END}\n"


def _proofs(options):
    imports = "".join(f"import {module}\n" for module in options.imports)
    table = "theorem table : ∀ a < 40, ∀ b < 40, ∀ c < 5, (a * b + c) % 7 = (c + b * a) % 7 := by decide +kernel\n"
    yield "One long tactic block", _long_block(imports, 100)
    yield "`decide +kernel`", imports + table + _TAIL
    for file in options.files:
        yield f"`{'/'.join(file.parts[-2:])}`", file.read_text() + _TAIL


def _plain(bench, text):
    """Of `lean`, less its imports: the milliseconds that it takes, and how many cores it keeps busy."""
    times = []
    for part in (text, found[0] if (found := _HEADER.match(text)) else ""):
        file, before = bench.write("plain.lean", part), sum(os.times()[2:4])
        times.append((milliseconds(bench.lake, "env", "lean", file.name), 1000 * (sum(os.times()[2:4]) - before)))
    clock, cpu = (whole - imports for whole, imports in zip(*times, strict=True))
    return clock, cpu / clock


def _first_check(bench, http, name, text, rounds):
    """The two are timed in turn. Each check is by a new agent, for whom nothing is kept."""
    samples = []
    for _ in range(rounds):
        agent = Client.connect(http.transport.url, bench.client.create_key(f"agent{next(_serial)}").api_key)
        ours = _timed(lambda text, agent=agent: agent.check("goal", text).status, text, "ACCEPTED")
        samples.append((ours, *_plain(bench, text)))
    ours, plain, cores = map(statistics.median, zip(*samples, strict=True))
    return Row(f"{name}: the first check", ours, f"`lean`, less its imports, on {cores:.1f} cores", plain)


def _slips(text, count):
    steps = itertools.cycle(["exact missing{}", "have h{} := a; sorry"])
    return [text.replace(_END, next(steps).format(next(_serial))) for _ in range(count)]


@contextmanager
def _interfaces(bench, http):
    """For each, a function that checks a text and returns its status."""

    def cli(text):
        command = [LEMMATA, "check", "goal", bench.write("work.lean", text), "--json"]
        return json.loads(subprocess.run(command, cwd=bench.root, capture_output=True).stdout)["status"]

    parameters = StdioServerParameters(command=str(LEMMATA), args=["mcp"], cwd=bench.root, env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(McpClient(parameters)) as tools:

        def mcp(text):
            return portal.call(tools.call_tool, "check", {"theorem": "goal", "content": text}).structured_content[
                "status"
            ]

        yield {"HTTP": lambda text: http.check("goal", text).status, "MCP": mcp, "the CLI": cli}


def _timed(check, text, *wanted):
    started = time.perf_counter()
    assert (status := check(text)) in wanted, status
    return 1000 * (time.perf_counter() - started)


def _language_server_ms(bench, text, count):
    """From an edit to its error."""
    from leanclient import LeanLSPClient

    file = bench.write("Edited.lean", text.replace(_END, _GOOD))
    with ExitStack() as stack:
        server = LeanLSPClient(str(bench.root), initial_build=False, prevent_cache_get=True)
        stack.callback(server.close)
        server.get_diagnostics(file.name, inactivity_timeout=120)

        def ask(name):
            server.update_file_content(file.name, text.replace(_END, f"exact {name}"))
            deadline = time.monotonic() + 20
            # The client may answer before the server has published anything for this version.
            while not any(name in each["message"] for each in server.get_diagnostics(file.name)):
                if time.monotonic() > deadline:
                    raise TimeoutError
                time.sleep(0.005)

        return statistics.median(milliseconds(ask, f"missing{next(_serial)}") for _ in range(count))


def _start(bench):
    bench.header = ""
    bench.write("Theorems/Thm_goal.lean", "theorem goal : True := by sorry\n")
    bench.sync()


def edits(options):
    with scratch(options) as bench:
        _start(bench)
        with bench.served() as http, _interfaces(bench, http) as interfaces:
            for name, text in _proofs(options):
                text += _SOLUTION
                good, header = text.replace(_END, _GOOD), found[0] if (found := _HEADER.match(text)) else ""
                http.check("goal", header + _SOLUTION)
                yield _first_check(bench, http, name, good, options.size(3))
                for interface, check in interfaces.items():
                    first = _timed(check, good, "ACCEPTED")
                    if interface == "HTTP":
                        submit = _timed(lambda text: http.submit("goal", text).status, good, "ACCEPTED")
                        yield Row(f"{name}: `submit` after it", submit, "The first check", first)
                    again = statistics.median(_timed(check, each, "CE", "SORRY") for each in _slips(text, 4))
                    yield Row(f"{name}: after an edit, through {interface}", again, "The first check", first)
                    if interface == "HTTP":
                        mended = _timed(check, text.replace(_END, f"skip; {_GOOD}"), "ACCEPTED")
                        yield Row(f"{name}: after an edit that passes", mended, "The first check", first)
                        if find_spec("leanclient"):
                            with suppress(TimeoutError):
                                errors = [text.replace(_END, f"exact missing{next(_serial)}") for _ in range(7)]
                                ours = statistics.median(_timed(check, each, "CE") for each in errors)
                                theirs = _language_server_ms(bench, text, len(errors))
                                yield Row(f"{name}: after an edit to an error", ours, "The language server", theirs)


def tools(options):
    imports = "".join(f"import {module}\n" for module in options.imports)
    with scratch(options) as bench:
        _start(bench)
        with bench.served() as http:

            def search():
                claim = f"(a b : List Nat) (h{next(_serial)} : True) : (a ++ b).reverse = b.reverse ++ a.reverse"
                return f"{imports}example {claim} := by exact?\n{_SOLUTION}"

            def check(text):
                return http.check("goal", text).status

            check(search())
            ours = statistics.median(_timed(check, search(), "ACCEPTED") for _ in range(5))
            yield Row("A check with `exact?`", ours, "`lean`, less its imports", _plain(bench, search())[0])

            text = _long_block(imports, 100) + _SOLUTION
            first = _timed(check, holed := text.replace(_END, "sorry"), "SORRY")
            line = holed.count("\n") - 1
            at = milliseconds(lambda: http.check("goal", holed, at=line))
            yield Row("`check --at` in the long block", at, "The first check", first)
            tactics = ["omega", "simp", "rfl", "grind", "decide", "exact?", "ac_rfl", "constructor", "simp_all", _GOOD]
            tried = statistics.median(milliseconds(http.try_tactics, "goal", holed, tactics) for _ in range(3))
            checks = sum(milliseconds(check, text.replace(_END, tactic)) for tactic in tactics)
            yield Row("`try` of ten tactics there", tried, "Ten checks after an edit", checks)

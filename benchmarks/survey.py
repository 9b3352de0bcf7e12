"""Every route, page, command and MCP tool, on a small input and a large one."""

import asyncio
import itertools
import os
import re
import resource
import statistics
import time
from collections import defaultdict
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from functools import partial
from http.cookiejar import CookieJar
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import mcp
import msgspec
import typer

from benchmarks import calls, material, tasks, workloads
from benchmarks.harness import LEMMATA, Row, scratch
from benchmarks.history import History
from benchmarks.synthetic import WORDS
from lemmata.cli.app import build
from lemmata.client.transport.base import Body
from lemmata.server.pages import app as pages
from lemmata.server.pages import forms
from lemmata.store.tables import PublishJob, Submission
from lemmata.store.team_tables import Milestone
from lemmata.wire import API

_ENOUGH_MS = 400
_SPARE = 36
"""Statements that Lean knows, for the calls that use one up."""


class Watch:
    """Times work in one workspace, by the clock or, with `--cpu`, by the CPU time of its clients and server."""

    def __init__(self, bench):
        self.bench, self._runs = bench, defaultdict(list)

    def _read(self):
        if not self.bench.options.cpu:
            return {"clock": time.perf_counter()}
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        used = {"clients": time.process_time() + children.ru_utime + children.ru_stime}
        if pid := self.bench.server_pid():
            with suppress(OSError):
                used[pid] = time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid gives it
        return used

    @contextmanager
    def timing(self, kind, label):
        before = self._read()
        yield
        spent = sum(used - before.get(key, 0) for key, used in self._read().items())
        self._runs[kind, label].append(1000 * spent)

    def repeat(self, kind, label, prepare, runs):
        """Fewer runs if they are slow. `prepare` gives the work for one."""
        costs = self._runs[kind, label]
        while len(costs) < runs and sum(costs[1:] if runs > 2 else costs) < _ENOUGH_MS:
            work = prepare()
            with self.timing(kind, label):
                work()

    def command(self, label, *arguments):
        """The label is the start of the command, and perhaps a remark in brackets."""
        with self.timing("command", label):
            self.bench.cli(*label.partition("(")[0].split(), *arguments)

    def costs(self):
        return {key: statistics.median_low(runs) for key, runs in self._runs.items()}


class _Facts(dict):
    """The words of one run. Each is made when it is first wanted, and may use the others."""

    def __init__(self, makers):
        self._makers = makers

    def __missing__(self, word):
        maker = self._makers[word]
        self[word] = maker(self) if callable(maker) else maker
        return self[word]

    def fill(self, value):
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.fill, value))
        return value.format_map(self) if isinstance(value, str) else value


def _task_facts(bench, count):
    """A tree of tasks that people review, all over one that a command checks."""
    client, tree, code = bench.client, range(count), bench.root / "code"
    code.mkdir()
    tasks.write_contract(bench, "base")
    for n in tree:
        depends = ["base", *(f"job{child}" for child in tree[4 * n + 1 : 4 * n + 5])]
        tasks.write_contract(bench, f"job{n}", depends, check=tasks.REVIEW)
    client.add_contracts(bench.root / "Tasks")
    client.submit_task("base", tasks.commit(code, "first"), code)
    return {
        "task": "base",
        "top_task": "job0",
        "revision": lambda facts: tasks.commit(code, str(facts["n"])),
        "sent": lambda facts: client.send_revision(facts["revision"], code),
        "reviewed": lambda facts: client.submit_task(f"job{tree[-1]}", facts["revision"], code).id,
    }


def _facts(bench, history, numbers, elsewhere):
    client, serial, spare, leaves = bench.client, itertools.count(), iter(numbers), itertools.cycle(history.leaves)
    target, judged = next(spare), next(spare)
    sketches = iter(history.uids(Submission, status="SKETCH_ACCEPTED")[::-1])
    makers = {role: row["name"] for role, row in history.named.items()}
    makers |= {f"{role}_id": row["uid"] for role, row in history.named.items()}
    makers |= _task_facts(bench, len(history.theorems) // 30)
    return partial(
        _Facts,
        makers
        | {
            "word": WORDS[0],
            "mission": "mission0",
            "definition": history.definitions[0]["name"],
            "submission": history.uids(Submission, theorem_id=history.named["wide"]["id"])[0],
            "job": history.uids(PublishJob)[0],
            "milestone": history.uids(Milestone)[0],
            "comment": client.comment("mission0", "hello").id,
            "judged": client.submit(f"t{judged}", "".join(material.proof(judged, []))).id,
            "api_key": client.create_key("survey").api_key,
            "open": f"t{target}",
            "n": lambda _: next(serial),
            "proof": lambda facts: "".join(material.proof(target, [])) + f"-- {facts['n']}\n",
            "hole": lambda facts: material.with_holes(target, [facts["n"]]),
            "proof_file": lambda facts: bench.write("work.lean", facts["proof"]),
            "elsewhere": lambda facts: elsewhere / str(facts["n"]),
            "unused": lambda _: f"t{next(spare)}",
            "leaf": lambda _: next(leaves)["name"],
            "sketch": lambda _: next(sketches),
            "key": lambda facts: client.create_key(f"key{facts['n']}").id,
            "spare_comment": lambda _: client.comment("mission0", "hello").id,
            "spare_mission": lambda facts: client.create_mission(f"goal{facts['n']}", facts["leaf"]).id,
            "spare_milestone": lambda _: client.add_milestone("mission0", "step").id,
            "login": lambda _: client.transport.call("POST", "/login-links", dict)["path"].partition("=")[2],
        },
    )


def _routes(watch, facts, transport):
    def send(line, body):
        with transport.exchange(*line.split(), body, {}, transport.headers()) as response:
            answer = response.body.read()
            assert response.status < 300, (line, answer)

    def prepare(line, body):
        line, body = facts().fill([line, body])
        if body and "file" in body:
            return partial(send, line, Body.form({"theorem_id": body["theorem_id"]}, body["file"].encode()))
        return partial(send, line, None if body is None else Body.json(body))

    for call in calls.ROUTES:
        line, body = (call, None) if isinstance(call, str) else call
        watch.repeat("route", line, partial(prepare, line, body), runs=5)
        while watch.bench.client.transport.call("GET", "/publish-jobs", dict, status="PENDING", wait=60)["total"]:
            pass


def _pages(watch, facts, url):
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))

    def prepare(line):
        address = url + facts().fill(line.split()[1])
        return lambda: browser.open(address).read()

    prepare("GET /login?token={login}")()
    for line in calls.PAGES:
        watch.repeat("page", line, partial(prepare, line), runs=5)


def _commands(watch, facts):
    bench = watch.bench

    def prepare(line, run):
        return partial(run, *facts().fill(line.split()))

    for line in calls.COMMANDS:
        watch.repeat("command", line, partial(prepare, line, bench.cli), runs=2)
    for line in calls.SHOWN:
        watch.repeat("command", f"{line} (for a person)", partial(prepare, line, bench.run), runs=2)


async def _tools(watch, facts):
    """Gives the names of all that there are."""
    loop = asyncio.get_running_loop()
    command = mcp.StdioServerParameters(command=str(LEMMATA), args=["mcp", str(watch.bench.root)], env=dict(os.environ))
    async with AsyncExitStack() as stack:
        with watch.timing("command", "mcp (to the list of tools)"):
            session = await stack.enter_async_context(mcp.Client(command))
            offered = await session.list_tools()

        def call(tool, arguments):
            result = asyncio.run_coroutine_threadsafe(session.call_tool(tool, arguments), loop).result()
            assert not result.is_error, result.content

        def prepare(tool, arguments):
            return partial(call, tool, facts().fill(arguments))

        for tool, arguments in calls.TOOLS:
            await asyncio.to_thread(watch.repeat, "tool", tool, partial(prepare, tool, arguments), runs=3)
    return [tool.name for tool in offered.tools]


def _command_names(group, prefix=""):
    for name, command in group.commands.items():
        yield from _command_names(command, f"{name} ") if hasattr(command, "commands") else [prefix + name]


def _offered(url, tools):
    schema = msgspec.json.decode(build_opener(ProxyHandler({})).open(f"{url}/openapi.json").read())
    for path, operations in schema["paths"].items():
        yield from (f"route {method.upper()} {path.removeprefix(API)}" for method in operations)
    for route in (*pages.router.routes, *forms.router.routes):
        yield from (f"page {method} {route.path}" for method in route.methods)
    yield from (f"command {name}" for name in _command_names(typer.main.get_command(build(""))))
    yield from (f"tool {name}" for name in tools)


def _untimed(offered, timed):
    def shape(text):
        return re.sub(r"\{[^}]*\}", "{}", text).partition("?")[0] + " "

    known = [shape(text) for text in [*calls.EXCUSED, *(f"{kind} {label}" for kind, label in timed)]]
    return [text for text in offered if not any(other.startswith(shape(text)) for other in known)]


def _with_history(options, theorems):
    """The costs, and all that could have been timed."""
    with scratch(options) as bench, ExitStack() as stack:
        bench.header, watch = "", Watch(bench)
        numbers = material.state(bench, _SPARE)
        bench.sync()
        bench.cli("stop")
        history = History(bench.workspace, theorems)
        bench.start_git()
        watch.command("show (starting the server)", history.named["hard"]["name"])
        watch.command("status (the first after a start)")
        watch.command("snapshot (the first)")
        watch.command("stop")
        with watch.timing("command", "serve (to its address, and a key)"):
            url = stack.enter_context(bench.served()).transport.url
        elsewhere = Path(stack.enter_context(TemporaryDirectory()))
        facts = _facts(bench, history, numbers, elsewhere)
        _routes(watch, facts, bench.client.transport)
        _pages(watch, facts, url)
        _commands(watch, facts)
        watch.command(
            "export --format site (of a tenth)", history.named["deep"]["name"], "--output", elsewhere / "site"
        )
        offered = list(_offered(url, asyncio.run(_tools(watch, facts))))
        pull = partial(bench.run, "pull", "--url", url, cwd=elsewhere, LEMMATA_API_KEY=facts()["api_key"])
        for label in ("pull (the first)", "pull (the same again)"):
            with watch.timing("command", label):
                pull()
    return watch.costs(), offered


def _with_lean(options, count):
    with scratch(options) as bench:
        bench.header = ""
        workloads.run(watch := Watch(bench), count)
    return watch.costs()


def _rows(small, large, few, many, noun):
    for (kind, label), cost in large.items():
        yield Row(f"{kind} `{label}`, {many:,} {noun}", cost, f"the same at {few:,}", small[kind, label])


def survey(options):
    few, many = 300, max(300, options.size(30_000))
    (small, _), (large, offered) = _with_history(options, few), _with_history(options, many)
    yield from _rows(small, large, few, many, "theorems")
    timed, few, many = list(large), 5, max(5, options.size(40))
    small, large = _with_lean(options, few), _with_lean(options, many)
    yield from _rows(small, large, few, many, "files or holes")
    if missing := _untimed(offered, [*timed, *large]):
        raise SystemExit(f"Neither timed nor excused in benchmarks/calls.py: {', '.join(missing)}")

"""Scratch workspaces, baselines and the report."""

import json
import os
import shutil
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import KW_ONLY, dataclass
from itertools import takewhile
from pathlib import Path

import psutil

from lemmata.client import Client
from lemmata.client.transport.local import SocketTransport
from lemmata.client.workspace.create import initialise, own_client
from lemmata.client.workspace.sync import Syncer
from lemmata.layout import LEAN_FOLDERS, PROOFS, Workspace
from lemmata.lean import toolchain
from lemmata.lean.library import CONFIGURATION
from lemmata.settings import Settings

LEMMATA = Path(sys.executable).with_name("lemmata")
_NOT_THE_LIBRARY = {*LEAN_FOLDERS, PROOFS, ".git", ".lake", ".lemmata", "lemmata.toml", "lemmata.lock", "SKILL.md"}


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    baseline: str
    theirs: float
    _: KW_ONLY
    unit: str = "ms"

    def __str__(self):
        ratio = self.theirs / self.ours
        ours, theirs = (f"{value:,.{1 if value < 100 else 0}f} {self.unit}" for value in (self.ours, self.theirs))
        return f"| {self.work} | {ours} | {self.baseline} | {theirs} | {ratio:.2f} |"


HEADING = "| Work | Lemmata | Baseline | Its cost | Ratio |\n|---|--:|---|--:|--:|"


def milliseconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - started)


def median_ms(work, inputs):
    return statistics.median(milliseconds(work, each) for each in inputs)


def tree_memory_mb(pid):
    """Anonymous memory, with each page that forks share counted once, and page tables."""
    root, total = psutil.Process(pid), 0
    for process in [root, *root.children(recursive=True)]:
        try:
            report = "".join(Path(f"/proc/{process.pid}/{name}").read_text() for name in ("smaps_rollup", "status"))
        except OSError:
            continue
        total += sum(int(line.split()[1]) for line in report.splitlines() if line.startswith(("Pss_Anon:", "VmPTE:")))
    return total / 1024


class Bench:
    """A scratch workspace whose files all start with `header`."""

    def __init__(self, root, options):
        self.root, self.options = root, options
        self.header = "".join(f"import {module}\n" for module in options.imports)
        self.workspace = Workspace(root)
        initialise(root)
        self.settings = Settings.load(self.workspace)
        self.lean = toolchain.obtain(toolchain.pinned_version(root))
        self.client = own_client(self.workspace)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.header + text)
        return path

    def sync(self):
        result = Syncer(self.client, self.root).sync()
        assert not result.refused, result.refused[0]
        assert all("ACCEPTED" in entry.submission.status for entry in result.judged)
        return result

    def lake(self, *arguments):
        return self.lean.lake(self.root, *arguments)

    def run(self, *arguments, cwd=None, **environment):
        command = [LEMMATA, *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd or self.root, env=os.environ | environment, capture_output=True)
        assert done.returncode == 0, done
        return done.stdout

    def cli(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def start_git(self):
        for line in ("init --quiet", "config user.name Bench", "config user.email bench@example.org"):
            subprocess.run(["git", *line.split()], cwd=self.root, check=True)

    @contextmanager
    def served(self):
        """A client of `lemmata serve`, over TCP with an agent's key."""
        with subprocess.Popen(
            [LEMMATA, "serve", "--port", "0", "--json"], cwd=self.root, stdout=subprocess.PIPE
        ) as server:
            try:
                yield Client.connect(
                    json.loads(server.stdout.readline())["url"], self.cli("key", "create", "bench")["api_key"]
                )
            finally:
                server.terminate()

    def server_pid(self):
        if not (connection := SocketTransport(self.workspace).dial()):
            return None
        with closing(connection):
            return struct.unpack("3i", connection.sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


def _borrow_library(base, root):
    for entry in base.iterdir():
        if entry.name in CONFIGURATION:
            shutil.copyfile(entry, root / entry.name)
        elif entry.name not in _NOT_THE_LIBRARY and not entry.name.startswith(".git"):
            (root / entry.name).symlink_to(entry)
    if (base / ".lake/packages").exists():
        (root / ".lake").mkdir()
        (root / ".lake/packages").symlink_to(base / ".lake/packages")


@contextmanager
def scratch(options):
    base = options.workspace.resolve() if options.workspace else None
    # Beside the base, so that a dependency given by a relative path is still found.
    with tempfile.TemporaryDirectory(prefix="lemmata-bench-", dir=base.parent if base else None) as folder:
        root = Path(folder).resolve()
        if base:
            _borrow_library(base, root)
        try:
            yield Bench(root, options)
        finally:
            SocketTransport(Workspace(root)).stop()


@contextmanager
def repl(bench):
    """Sends commands to the Lean REPL, as a server built on it does."""
    command = [bench.lean.prefix / "bin/lake", "env", bench.options.repl.resolve()]
    with subprocess.Popen(command, cwd=bench.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(**request):
            process.stdin.write(json.dumps(request) + "\n\n")
            process.stdin.flush()
            reply = json.loads("".join(takewhile(str.strip, process.stdout)))
            assert "env" in reply and all(m["severity"] != "error" for m in reply.get("messages", [])), reply
            return reply["env"]

        try:
            yield ask
        finally:
            process.stdin.close()


def comparator(bench, challenge, solution, theorem):
    """It finds landrun and lean4export as its README says."""
    config = bench.root / "comparator.json"
    axioms = ["propext", "Quot.sound", "Classical.choice"]
    modules = {"challenge_module": challenge, "solution_module": solution}
    config.write_text(
        json.dumps(modules | {"theorem_names": [theorem], "permitted_axioms": axioms, "enable_nanoda": False})
    )
    assert "okay" in bench.lake("env", os.fspath(bench.options.comparator.resolve()), config.name)

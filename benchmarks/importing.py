"""`import` and `patch` on a real project: `--project` is its folder, and `--files` are paths in it.

The workspace's library must have what those files import. For `commits`, `--project` is a git repository.
"""

import json
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import LEMMATA, scratch
from lemmata.layout import module_at

_THEOREM = re.compile(
    r"(?m)^(?:@\[[^\n]*\] )?(?:protected )?(?:theorem|lemma) (?:[^\n]|\n +)*? (:= by\b(?:[^\n]|\n +)*)"
)
_EVERY = 3


def _import(bench, folder):
    """Returns the answer of `lemmata import`, and how many seconds the command took."""
    started = time.perf_counter()
    done = subprocess.run([LEMMATA, "import", folder, "--json"], cwd=bench.root, capture_output=True)
    assert done.returncode in (0, 1), done
    return json.loads(done.stdout), time.perf_counter() - started


def _problems(answer):
    for item in answer["items"]:
        if item["reason"] and item["outcome"] != "omitted":
            message = " ".join(item["message"].split())[:300]
            yield f"  {item['file']}:{item['line']} {item['name']}: {item['outcome']}, {item['reason']}. {message}"


@contextmanager
def _project(options):
    """Yields a folder that has the project's lakefile and nothing else."""
    with tempfile.TemporaryDirectory(prefix="lemmata-bench-") as folder:
        if (lakefile := options.project / "lakefile.toml").exists():
            shutil.copy(lakefile, folder)
        yield Path(folder)


def _take_out_proofs(text):
    """Returns the text with every third tactic proof replaced by `sorry`, and those proofs by their theorems' lines."""
    proofs, new, position = {}, "", 0
    for found in list(_THEOREM.finditer(text))[::_EVERY]:
        new += text[position : found.start()]
        proofs[new.count("\n") + 1] = found[1]
        new += text[found.start() : found.start(1)] + ":= by sorry"
        position = found.end()
    return new + text[position:], proofs


def _prove(bench, theorems, file, line, proof):
    """Submits the author's proof as an agent would: in the starter file, with the earlier statements imported."""
    earlier = [item for item in theorems if item["file"] == file and item["line"] <= line]
    own = next(item for item in earlier if item["line"] == earlier[-1]["line"])
    if own["outcome"] != "leaf":
        return False
    imports = "".join(f"import {module_at(item['path'])}\n" for item in earlier if item["line"] < own["line"])
    starter = bench.client.starter(own["name"]).content
    if f"{own['name']}\n" not in starter:  # it calls the theorem `solution`, and so must a recursive proof
        proof = re.sub(rf"(?<![\w.]){re.escape(own['name'].rpartition('.')[2])}(?![\w'])", "solution", proof)
    starter = starter.replace(":= by sorry", proof)
    at = max((found.end() for found in re.finditer(r"(?m)^import .*\n", starter)), default=0)
    return bench.client.submit(own["name"], starter[:at] + imports + starter[at:]).status.endswith("ACCEPTED")


def imports(options):
    if not options.project:
        return
    with scratch(options) as bench, _project(options) as folder:
        gaps = {}
        for file in options.files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            text, gaps[str(file)] = _take_out_proofs((options.project / file).read_text())
            (folder / file).write_text(text)
        first, seconds = _import(bench, folder)
        again, seconds_again = _import(bench, folder)
        assert again["changes"] == [], again["changes"]
        theorems = [item for item in first["items"] if item["path"].startswith("Theorems/")]
        yield f"{len(theorems)} of {sum(first['theorems'].values())} theorems are statements: {first['theorems']}"
        yield from _problems(first)
        yield f"The first import took {seconds:.1f} s, and the second {seconds_again:.1f} s"
        tried = [_prove(bench, theorems, file, *gap) for file, proofs in gaps.items() for gap in proofs.items()]
        done = subprocess.run([LEMMATA, "patch", folder, "--json"], cwd=bench.root, capture_output=True)
        assert done.returncode in (0, 1), done
        patch = json.loads(done.stdout)
        yield f"{len(tried)} proofs taken out, {sum(tried)} accepted, {len(patch['proofs'])} in the patch"
        yield from (f"  {proof['theorem_name']}: {proof['message']}" for proof in patch["left_out"])
        subprocess.run(["git", "apply"], input=patch["diff"], text=True, cwd=folder, check=True)
        same = sum((folder / file).read_text() == (options.project / file).read_text() for file in options.files)
        for file in options.files:
            bench.lake("env", "lean", *options.lean_options, str(folder / file))
        yield f"`lean` takes all {len(options.files)} patched files, and {same} are the author's to the byte"


def _graph(bench):
    """Returns each theorem's status and children."""
    client, found = bench.client, {}
    for status in ("Open", "Proved"):
        offset, more = 0, True
        while more:
            page = client.search(status=status, limit=200, offset=offset)
            offset, more = offset + 200, page.more
            for theorem in page.theorems:
                sketches = [each for each in client.decompositions(theorem.theorem_id) if not each.stale]
                found[theorem.theorem_name] = status, {c.theorem_name for each in sketches for c in each.children}
    return found


def commits(options):
    """Follows the last 20 commits, and compares the graph with that of a fresh import."""
    if not options.project:
        return

    def git(*arguments):
        return subprocess.run(["git", *arguments], cwd=options.project, capture_output=True, check=True).stdout

    with scratch(options) as bench, _project(options) as folder:
        for commit in git("log", "--first-parent", "--reverse", "--format=%h", "-21").decode().split():
            for path in folder.rglob("*.lean"):
                path.unlink()
            for file in git("ls-tree", "-r", "--name-only", commit, "--", *options.files).decode().splitlines():
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / file).write_bytes(git("show", f"{commit}:{file}"))
            answer, seconds = _import(bench, folder)
            changes = dict(Counter(change["action"] for change in answer["changes"]))
            yield f"{commit}: {seconds:.1f} s, {changes}, {answer['theorems']}, {answer['problems']} problems"
        yield from _problems(answer)
        followed = _graph(bench)
        bench.cli("stop")
        with scratch(options) as fresh:
            _import(fresh, folder)
            due = _graph(fresh)
    differing = sorted(name for name in followed.keys() | due.keys() if followed.get(name) != due.get(name))
    yield f"Of {len(due)} theorems, {len(differing)} differ from a fresh import's: {differing}"

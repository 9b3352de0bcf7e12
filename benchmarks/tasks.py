"""The commands for tasks, among five of them and among many."""

import subprocess

from benchmarks.harness import Row, median_ms, milliseconds, scratch

_COMMAND = '[[checks]]\nname = "unit"\nlevel = "unit"\ncommand = "true"\n'
REVIEW = '[[checks]]\nname = "read"\nlevel = "review"\n'


def write_contract(bench, name, depends=(), version=1, check=_COMMAND):
    (path := bench.root / f"Tasks/{name}.toml").parent.mkdir(exist_ok=True)
    path.write_text(f'name = "{name}"\nversion = {version}\nproduces = "x"\ndepends = {list(depends)}\n{check}')
    return path


def commit(folder, text):
    (folder / "file").write_text(text)
    git = ["git", "-C", folder, "-c", "user.name=Bench", "-c", "user.email=bench@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", text], ["rev-parse", "HEAD"]):
        done = subprocess.run([*git, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def _measure(options, count):
    """A tree with four children to a parent. All depend on `base`, and the lower half is verified."""
    with scratch(options) as bench:
        client, tree, code = bench.client, range(count - 2), bench.root / "code"
        code.mkdir()
        write_contract(bench, "base")
        write_contract(bench, "leaf", ["base"])
        for n in tree:
            write_contract(
                bench, f"t{n}", ["base", *(f"t{child}" for child in tree[4 * n + 1 : 4 * n + 5])], check=REVIEW
            )
        times = {"`task add` of them all": milliseconds(client.add_contracts, bench.root / "Tasks")}
        first, *revisions = (commit(code, str(n)) for n in range(8))
        client.submit_task("base", first, code)
        for n in tree[: count // 2 - 1 : -1]:
            client.sign_off(client.submit_task(f"t{n}", first, code).id)
        bench.cli("stop")
        client.activity()
        times["The first read after a start"] = milliseconds(client.task, "leaf")
        for work, call in {
            "`show`": lambda _: client.task("leaf"),
            "`task list`": lambda _: client.tasks(),
            "`status`": lambda _: client.status(),
            "`next`": lambda agent: client.next("t0", agent=agent),
            "`task submit` of a leaf": lambda revision: client.submit_task("leaf", revision, code),
            "`task submit` of what all depend on": lambda revision: client.submit_task("base", revision, code),
        }.items():
            times[work] = median_ms(call, revisions)
        times["A new version of that"] = milliseconds(client.add_contracts, write_contract(bench, "base", version=2))
        return times


def tasks(options):
    count = max(options.size(2000), 5)
    few, many = _measure(options, 5), _measure(options, count)
    for work, cost in many.items():
        yield Row(f"{work}, {count:,} tasks", cost, "5 tasks", few[work])
